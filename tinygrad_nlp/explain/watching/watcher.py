"""The observer that hears of every op and rule, and hands each backward pass to its run."""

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
from tinygrad_nlp.explain.watching.account import account_of, closing, lines_of
from tinygrad_nlp.explain.watching.checks import Check, note_failure
from tinygrad_nlp.explain.watching.modes import EvaluationMode
from tinygrad_nlp.explain.watching.places import users_place
from tinygrad_nlp.explain.watching.run import Run
from tinygrad_nlp.explain.watching.step import Step, Trace
from tinygrad_nlp.explain.watching.unused import UnusedLosses
from tinygrad_nlp.nn import Parameter
from tinygrad_nlp.ops import Op, activations, arithmetic
from tinygrad_nlp.support.printing import counted

MOST_RUNS = 4  # at once. A search over settings makes many, and each holds on to its weights.
MOST_TRACED = 50_000  # ops of one forward pass, so that a loop with no backward pass stays small
FREE_SECONDS = 2.0  # for inspections: nobody minds so short a wait
SHARE_OF_TIME = 0.1  # of the run, beyond those seconds. Then inspections are left out.


class Watcher(Observer):
    """A `with` block around training code. `findings` has the findings printed so far."""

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
        self._accounts: list[tuple[int, list[str]]] = []  # of the longest runs, with their passes
        self._ended_runs = 0
        self._unseen_passes = 0

    def __enter__(self) -> Self:
        if self._is_open:
            raise RuntimeError("this watcher is already watching: call watch() for another")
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
            self._guarded("this account", partial(self._keep_account, run))
        with suppress(OSError, ValueError):  # the script may have closed standard error
            print(*self._account(kind), sep="\n", file=sys.stderr)
        self._runs, self._trace, self._unused = [], Trace(), UnusedLosses()
        self._failures, self._accounts = {}, []
        self._ended_runs = self._unseen_passes = 0

    def op_ran(self, op: Op, inputs: Sequence[Tensor], output: Tensor) -> None:
        """Note where the op came from, and whether dropout runs outside training."""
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
        """Inspect the pass that is about to run, if it starts from one number, as a loss is."""
        super().backward_began(root)
        if not self._is_open:
            return
        if isinstance(root, Node) and root.saved and root.saved[0].size == 1:
            self._guarded("reading a pass", partial(self._begin_pass, root))
        else:
            self._unseen_passes += 1

    def _guarded(self, task: str, work: Callable[[], None]) -> None:
        """No observer sees the watcher's own gradients, and no failure of its stops the script."""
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
        if run.passes > 1 and not run.has_rivals:  # a generator runs under no_grad to feed a critic
            self._report(evaluations, run)
        allowed = FREE_SECONDS + SHARE_OF_TIME * (time.perf_counter() - self._began)
        self._report(run.see(step, can_afford=self._spent < allowed), run)
        if run.is_due(run.passes + 1):
            self._trace = Trace()

    def _run_of(self, step: Step) -> Run:
        for leaf in step.leaves():
            for run in self._runs:
                if leaf in run.movement.histories:
                    return run
        if len(self._runs) == MOST_RUNS:
            oldest = self._runs.pop(0)
            self._report(oldest.finish(), oldest)
            self._keep_account(oldest)
        self._runs.append(Run(step.place, self._failures))
        self._runs[-1].movement.meet(step)
        return self._runs[-1]

    def _finish(self) -> None:
        if finding := self._unused.finding():
            self._tell(finding)
            for run in self._runs:
                run.ledger.skip_the_rest("a finding above comes first")
            return
        for run in self._runs:
            self._report(run.finish(), run)
        if self._runs:
            self._report(self._evaluation.settle(is_the_end=True), self._runs[-1])

    def _keep_account(self, run: Run) -> None:
        self._ended_runs += 1
        if len(self._accounts) == MOST_RUNS:
            shortest = min(self._accounts, key=lambda account: account[0])
            if run.passes <= shortest[0]:
                return
            self._accounts.remove(shortest)
        self._accounts.append((run.passes, account_of(run)))

    def _account(self, ending: type[BaseException] | None) -> list[str]:
        lines = [line for _, account in self._accounts for line in account]
        if not lines:
            lines.append("The watcher's account")
        if not self._ended_runs:
            lines += lines_of("Passes", "none: it saw no backward() of a loss in this thread")
            lines += lines_of("Skipped", "every check of training (there was no pass to look at)")
        if self._ended_runs > MOST_RUNS:
            others = counted(self._ended_runs - MOST_RUNS, "more model")
            lines += lines_of("Others", f"{others}, not shown: these are the longest runs")
        if self._unseen_passes:
            calls = counted(self._unseen_passes, "call")
            lines += lines_of("Unseen", f"{calls} of backward() that did not start from a loss")
        for task, error in self._failures.items():
            lines += lines_of("Failed", f"{task}, with an error in the watcher itself, {error}")
        if ending and not issubclass(ending, SystemExit):
            lines += lines_of("Stopped", f"early, by {ending.__name__}")
        return [*lines, closing(len(self.findings))]

    def _report(self, findings: Iterable[Finding], run: Run) -> None:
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
    """`with watch():` around training code prints each likely mistake on standard error, once.

    The block ends with an account of the run there: the loss, the layers and the checks.
    It changes no result, gradient or random draw. It sees the thread that entered the block.
    """
    return Watcher()
