"""`Observer`, the base class with which `detect_anomaly` and `explain` follow a running program.

If `mode.observer` is set, the engine calls it after every op and after every backward rule.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tinygrad_nlp.engine.gradients import Gradient, Sent
    from tinygrad_nlp.engine.graph import Node, Vertex
    from tinygrad_nlp.engine.tensor import Tensor
    from tinygrad_nlp.ops import Op


class Observer:
    """Several observers can be active. Each one passes every call on to the `previous` one."""

    def __init__(self, previous: Observer | None = None) -> None:
        self.previous = previous

    def op_ran(self, op: Op, inputs: Sequence[Tensor], output: Tensor) -> None:
        """Called after an op's `forward`."""
        if self.previous:
            self.previous.op_ran(op, inputs, output)

    def is_recording(self) -> bool:
        """Whether the stepper is recording this pass. Layers ask through nn/recorded.py."""
        return self.previous is not None and self.previous.is_recording()

    def part_began(self, name: str) -> None:
        """Called when a layer begins a part of its work, such as one step in time."""
        if self.previous:
            self.previous.part_began(name)

    def backward_began(self, root: Vertex) -> None:
        """Called when `backward()` starts. `autograd.grad` and the stepper do not call it."""
        if self.previous:
            self.previous.backward_began(root)

    def rule_ran(self, node: Node, upstream: Gradient, sent: Sent) -> None:
        """Called after an op's backward rule."""
        if self.previous:
            self.previous.rule_ran(node, upstream, sent)
