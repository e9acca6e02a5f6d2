"""The observer that hears of every op and rule, and hands each backward pass to its run."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Self

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import mode
from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.engine.observer import Observer
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.watching.modes import EvaluationMode
from tinygrad_nlp.explain.watching.places import users_place
from tinygrad_nlp.explain.watching.run import Run
from tinygrad_nlp.explain.watching.step import Step, Trace
from tinygrad_nlp.explain.watching.unused import UnusedLosses
from tinygrad_nlp.nn import Parameter
from tinygrad_nlp.ops import Op, activations, arithmetic

log = logging.getLogger(__name__)

MOST_RUNS = 4  # at once. A search over settings makes many, and each holds on to its weights.
MOST_TRACED = 50_000  # ops of one forward pass
FREE_SECONDS, SHARE_OF_TIME = 2.0, 0.1  # beyond these, inspections are skipped


class Watcher(Observer):
    """A `with` block around training code. `findings` has what it has printed so far."""

    def __init__(self) -> None:
        super().__init__()
        self.findings: list[Finding] = []
        self._is_open = False
        self._runs: list[Run] = []
        self._evaluation = EvaluationMode()
        self._unused = UnusedLosses()
        self._trace: Trace | None = Trace()
        self._began = self._spent = 0.0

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
        if kind is None or issubclass(kind, SystemExit | KeyboardInterrupt):
            self._guarded(self._finish)
        self._runs, self._trace, self._unused = [], Trace(), UnusedLosses()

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
                self._guarded(partial(self._unused.scalar_made, self._trace))
        may_be_dropout = isinstance(op, arithmetic.Mul) and inputs[1].ndim and not inputs[1]._vertex
        if (may_be_dropout or isinstance(op, activations.Standardize)) and self._runs:
            try:
                self._evaluation.op_ran(inputs[0])
            except Exception:
                log.debug("A check failed.", exc_info=True)

    def backward_began(self, root: Vertex) -> None:
        """Inspect the pass that is about to run, if it starts from one number, as a loss is."""
        super().backward_began(root)
        if self._is_open and isinstance(root, Node) and root.saved and root.saved[0].size == 1:
            self._guarded(partial(self._begin_pass, root))

    def _guarded(self, work: Callable[[], None]) -> None:
        """No observer sees the watcher's own gradients, and no failure of its stops the script."""
        observer, mode.observer, began = mode.observer, None, time.perf_counter()
        try:
            with np.errstate(all="ignore"):
                work()
        except Exception:
            log.debug("A check failed.", exc_info=True)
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
        self._runs.append(Run(step.place))
        self._runs[-1].movement.meet(step)
        return self._runs[-1]

    def _finish(self) -> None:
        if finding := self._unused.finding():
            self._tell(finding)
            return
        for run in self._runs:
            self._report(run.finish(), run)
        if self._runs:
            self._report(self._evaluation.settle(is_the_end=True), self._runs[-1])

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

    It changes no result, gradient or random draw. It sees the thread that entered the block.
    """
    return Watcher()
