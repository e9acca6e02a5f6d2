"""`watch` and `Watcher`, which observe a training run and print the findings and the report."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Self

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import mode
from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.engine.observer import Observer
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.watching.checks import Check, note_failure
from tinygrad_nlp.explain.watching.modes import EvaluationMode
from tinygrad_nlp.explain.watching.places import users_place
from tinygrad_nlp.explain.watching.report import closing, lines_of, report_of
from tinygrad_nlp.explain.watching.run import Run
from tinygrad_nlp.explain.watching.step import Step, Trace
from tinygrad_nlp.explain.watching.unused import UnusedLosses
from tinygrad_nlp.nn import Parameter
from tinygrad_nlp.ops import Op, activations, arithmetic
from tinygrad_nlp.support.printing import counted

MOST_RUNS = 4  # models tracked at once. A hyperparameter search makes many, and each needs memory.
MOST_TRACED = 50_000  # ops recorded per forward pass, to limit memory in a loop without backward()
FREE_SECONDS = 2.0  # inspections may always take this long
SHARE_OF_TIME = 0.1  # they may also take this fraction of the run's time, and are then skipped


class Watcher(Observer):
    """The context manager that `watch()` returns. It checks the training code in its block.

    `findings` is the list of the `Finding` objects that it has printed so far.
    """

    def __init__(self) -> None:
        super().__init__()
        self.findings: list[Finding] = []
        self._is_open = False
        self._runs: list[Run] = []
        self._evaluation = EvaluationMode()
        self._unused = UnusedLosses()
        self._trace: Trace | None = Trace()
        self._began = self._spent = 0.0
        self._failures: dict[str, str] = {}  # the error of each check or task that raised one
        self._reports: list[tuple[int, list[str]]] = []  # of the longest runs, with their passes
        self._ended_runs = 0
        self._unseen_passes = 0

    def __enter__(self) -> Self:
        if self._is_open:
            raise RuntimeError("this watcher is already in use. Call watch() to get a new one.")
        self.previous = mode.observer
        mode.observer = self
        self._is_open, self._began = True, time.perf_counter()
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        self._is_open = False
        if mode.observer is self:  # or else set_detect_anomaly(True) is to stay on
            mode.observer = self.previous
        is_complete = kind is None or issubclass(kind, SystemExit | KeyboardInterrupt)
        if is_complete:
            self._guarded("the last checks", self._finish)
        for run in self._runs:
            if not is_complete:
                run.ledger.skip_the_rest("the run ended in an error")
            self._guarded("this report", partial(self._keep_report, run))
        with suppress(OSError, ValueError):  # the script may have closed standard error
            print(*self._report(kind), sep="\n", file=sys.stderr)
        self._runs, self._trace, self._unused = [], Trace(), UnusedLosses()
        self._failures, self._reports = {}, []
        self._ended_runs = self._unseen_passes = 0

    def op_ran(self, op: Op, inputs: Sequence[Tensor], output: Tensor) -> None:
        """Record the line that ran this op, and check whether dropout runs during evaluation."""
        super().op_ran(op, inputs, output)
        if not self._is_open:
            return
        if self._trace and output._vertex and len(self._trace.places) < MOST_TRACED:
            self._trace.places[output._vertex.made_at] = users_place()
            for tensor in inputs:
                if isinstance(tensor, Parameter) and tensor.requires_grad:
                    self._trace.weights.setdefault(tensor, output._vertex.made_at)
            if not (output.ndim or self._unused.is_settled):
                self._guarded(Check.REACH, partial(self._unused.scalar_made, self._trace))
        may_be_dropout = isinstance(op, arithmetic.Mul) and inputs[1].ndim and not inputs[1]._vertex
        if (may_be_dropout or isinstance(op, activations.Standardize)) and self._runs:
            try:
                self._evaluation.op_ran(inputs[0])
            except Exception as error:
                note_failure(self._failures, Check.MODES, error)

    def backward_began(self, root: Vertex) -> None:
        """Inspect the backward pass that is about to run, if it starts from a scalar loss."""
        super().backward_began(root)
        if not self._is_open:
            return
        if isinstance(root, Node) and root.saved and root.saved[0].size == 1:
            self._guarded("reading a pass", partial(self._begin_pass, root))
        else:
            self._unseen_passes += 1

    def _guarded(self, task: str, work: Callable[[], None]) -> None:
        """Run `work` hidden from all observers. An error in it must not stop the script."""
        observer, mode.observer, began = mode.observer, None, time.perf_counter()
        try:
            with np.errstate(all="ignore"):
                work()
        except Exception as error:
            note_failure(self._failures, task, error)
        finally:
            mode.observer = observer
            self._spent += time.perf_counter() - began

    def _begin_pass(self, root: Node) -> None:
        step = Step(root, users_place(), self._trace or Trace())
        self._trace = None
        self._unused.pass_began(step)
        run = self._run_of(step)
        evaluations = self._evaluation.settle(is_the_end=False)
        if run.passes > 1 and not run.has_rivals:  # a GAN also runs its generator under no_grad
            self._tell_new(evaluations, run)
        allowed = FREE_SECONDS + SHARE_OF_TIME * (time.perf_counter() - self._began)
        self._tell_new(run.see(step, can_afford=self._spent < allowed), run)
        if run.is_due(run.passes + 1):
            self._trace = Trace()

    def _run_of(self, step: Step) -> Run:
        for leaf in step.leaves():
            for run in self._runs:
                if leaf in run.movement.histories:
                    return run
        if len(self._runs) == MOST_RUNS:
            oldest = self._runs.pop(0)
            self._tell_new(oldest.finish(), oldest)
            self._keep_report(oldest)
        self._runs.append(Run(step.place, self._failures))
        self._runs[-1].movement.meet(step)
        return self._runs[-1]

    def _finish(self) -> None:
        if finding := self._unused.finding():
            self._tell(finding)
            for run in self._runs:
                run.ledger.skip_the_rest("fix the finding above first")
            return
        for run in self._runs:
            self._tell_new(run.finish(), run)
        if self._runs:
            self._tell_new(self._evaluation.settle(is_the_end=True), self._runs[-1])

    def _keep_report(self, run: Run) -> None:
        self._ended_runs += 1
        if len(self._reports) == MOST_RUNS:
            shortest = min(self._reports, key=lambda report: report[0])
            if run.passes <= shortest[0]:
                return
            self._reports.remove(shortest)
        self._reports.append((run.passes, report_of(run)))

    def _report(self, ending: type[BaseException] | None) -> list[str]:
        lines = [line for _, report in self._reports for line in report]
        if not lines:
            lines.append("The watcher's report")
        if not self._ended_runs:
            lines += lines_of("Passes", "none: backward() was not called on a loss in this thread")
            lines += lines_of("Skipped", "all checks of training (there was no backward pass)")
        if self._ended_runs > MOST_RUNS:
            others = counted(self._ended_runs - MOST_RUNS, "more model")
            lines += lines_of("Others", f"{others}: only the longest runs are shown")
        if self._unseen_passes:
            calls = counted(self._unseen_passes, "call")
            lines += lines_of("Unseen", f"{calls} of backward() not on a scalar loss")
        for task, error in self._failures.items():
            lines += lines_of("Failed", f"{task}, with an error in the watcher itself, {error}")
        if ending and not issubclass(ending, SystemExit):
            lines += lines_of("Stopped", f"early, by {ending.__name__}")
        return [*lines, closing(len(self.findings))]

    def _tell_new(self, findings: Iterable[Finding], run: Run) -> None:
        for finding in findings:
            if finding.kind not in run.kinds:
                run.kinds.add(finding.kind)
                self._tell(finding)

    def _tell(self, finding: Finding) -> None:
        told = {(old.kind, old.file, old.line) for old in self.findings}
        if (finding.kind, finding.file, finding.line) not in told:
            self.findings.append(finding)
            print(finding, file=sys.stderr)


def watch() -> Watcher:
    """Check a training run for common mistakes: put `with watch():` around the training code.

    Each likely mistake is printed once on standard error, and added to the watcher's `findings`.
    When the block ends, a report on the loss, the layers and the checks is printed there too.
    Watching changes no result, gradient or random number. It sees only the thread that entered the
    block.
    """
    return Watcher()
