"""The computation graph, and `walk`, which is the backward pass through it.

Each tensor that needs a gradient has a vertex in the graph. The vertex of an op's output is called
a node. A node holds the op, the arrays that the op's backward rule needs, and the vertices of the
op's inputs, which are its parents.

Backpropagation visits the vertices newest first. At each node, the backward rule turns the gradient
of the output into the gradients of the inputs. Those gradients are sent to the parents.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Sequence
from heapq import heappop, heappush
from typing import TYPE_CHECKING, TypeAlias

from tinygrad_nlp.engine import edits, forgetting, long_chains, names
from tinygrad_nlp.engine.grad_mode import mode
from tinygrad_nlp.engine.gradients import Gradient, Sent, fit_to_inputs
from tinygrad_nlp.engine.scattered import Scattered, settled
from tinygrad_nlp.ops import Array, Op
from tinygrad_nlp.support.browser import IN_BROWSER
from tinygrad_nlp.support.dtypes import DType

if TYPE_CHECKING:
    from tinygrad_nlp.engine.tensor import Tensor


class Vertex:
    """A tensor's place in the graph. A plain Vertex is a leaf, such as a weight."""

    parents: Sequence[Vertex | None] = ()
    saved: Sequence[Array] = ()
    hooks: Sequence[Callable[[Gradient], Gradient]] = ()
    keeps_grad = True

    def __init__(self, tensor: Tensor) -> None:
        # The tensor refers to its vertex. A normal reference back would make a reference cycle,
        # which Python frees only late. So this one is a weak reference.
        self.tensor = weakref.ref(tensor)
        self.made_at = next(edits.clock)  # a timestamp: 1, 2, 3 and so on


class Node(Vertex):
    """The vertex of an op's output: its `grad_fn`. It holds all that the backward rule needs."""

    saved: list[Array]
    keeps_grad = False
    forgotten: Sequence[int] = ()  # see forgetting.py
    outlines: Sequence[tuple[tuple[int, ...], DType]] = ()  # shapes and dtypes: see `free`

    def __init__(
        self, tensor: Tensor, op: Op, parents: Sequence[Vertex | None], saved: list[Array]
    ) -> None:
        """`saved` has the output and then the inputs: the order of `op.backward`'s arguments."""
        Vertex.__init__(self, tensor)
        self.op = op
        self.parents = parents
        self.saved = saved
        self.shape = saved[0].shape
        op.needs_grad = [parent is not None for parent in parents]
        if saved[0].size > forgetting.LARGE:
            forgetting.forget_unread(self)

    def run_rule(self, grad: Gradient) -> Sent:
        """Run the op's backward rule. It returns the gradient of each input that needs one."""
        saved = self.saved
        if not saved or edits.latest > self.made_at:  # the arrays were freed, or maybe edited
            saved = edits.checked(self)
        grads = self.op.backward(grad, *saved)
        sent = fit_to_inputs(grads, saved[1:], self.parents, self.op)
        if mode.observer:
            mode.observer.rule_ran(self, grad, sent)
        return sent

    def free(self) -> None:
        """Free the saved arrays, after the backward rule has run."""
        if self.op.reads != ():
            # The op may hold arrays too. Replace it with an empty op, which `name` still needs.
            self.op = object.__new__(type(self.op))
        elif self.saved:
            # A backward rule that reads no values, such as Add's, can run again from the shapes.
            self.outlines = [(array.shape, array.dtype) for array in self.saved]
        self.saved = []

    def name(self) -> str:
        """The name of the op's class with "Backward" added, such as "MulBackward"."""
        return f"{type(self.op).__name__}Backward"

    def __repr__(self) -> str:
        return f"<{self.name()}>"

    next_functions = property(names.next_functions)  # PyTorch's name for `parents`

    if IN_BROWSER:
        __del__ = long_chains.free_in_a_loop


Rule: TypeAlias = Callable[[Node, Gradient], Sent]


def walk(
    root: Vertex, root_grad: Gradient, retain_graph: bool, run_rule: Rule = Node.run_rule
) -> Iterator[tuple[Vertex, Gradient, Sent]]:
    """The backward pass. It yields each vertex, its gradient, and what it sent to its parents.

    Every op that used a tensor is newer than that tensor. We take the newest vertex first. So when
    we reach a tensor, all those ops have already sent their gradients, and the sum is complete.
    """
    pending = {root: root_grad}  # the sum of the gradients that each vertex has got so far
    queue = [(-root.made_at, root)]  # a heap gives its smallest item, so we negate the time
    while queue:
        _, vertex = heappop(queue)
        grad = pending.pop(vertex)
        if vertex.hooks or isinstance(grad, Scattered):
            grad = settled(grad, vertex)
        if isinstance(vertex, Node):
            sent = run_rule(vertex, grad)
            for parent, part in zip(vertex.parents, sent):
                if parent is None or part is None:
                    continue
                if parent in pending:
                    pending[parent] = pending[parent] + part  # the chain rule sums over all uses
                else:
                    pending[parent] = part
                    heappush(queue, (-parent.made_at, parent))
            yield vertex, grad, sent
            if sent and not retain_graph:  # `sent` is empty if `autograd.grad` skipped the node
                vertex.free()
        else:
            yield vertex, grad, ()


def newest_first(root: Vertex, since: int = 0) -> list[Vertex]:
    """Every vertex that the root depends on, but none that was made before the time `since`."""
    found = {root}
    stack = [root]  # not recursion, because a graph can be deeper than Python's recursion limit
    while stack:
        for parent in stack.pop().parents:
            if parent is not None and parent not in found and parent.made_at >= since:
                found.add(parent)
                stack.append(parent)
    return sorted(found, key=lambda vertex: vertex.made_at, reverse=True)
