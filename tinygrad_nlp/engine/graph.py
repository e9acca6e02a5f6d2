"""The graph that the forward pass records, and the one walk that runs it backward.

Each tensor that needs a gradient has a vertex. The vertex of an op's output is a node: it holds the
op, the arrays that its rule will want, and the vertices of its inputs, its parents. Backpropagation
visits the vertices newest first. At each node, the op's rule turns the gradient of the output into
gradients of the inputs, and those are sent on to the parents.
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
        # The tensor owns its vertex. A strong link back would be a cycle, and leak the graph.
        self.tensor = weakref.ref(tensor)
        self.made_at = next(edits.clock)  # 1, 2, 3 and so on


class Node(Vertex):
    """The vertex of an op's output, with all that the op's backward rule needs: a `grad_fn`."""

    saved: list[Array]
    keeps_grad = False
    forgotten: Sequence[int] = ()  # see forgetting.py
    outlines: Sequence[tuple[tuple[int, ...], DType]] = ()  # see `free`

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
        """From the gradient of the op's output, the gradient of each input that wants one."""
        saved = self.saved
        if not saved or edits.latest > self.made_at:  # its arrays are freed, or may be edited
            saved = edits.checked(self)
        grads = self.op.backward(grad, *saved)
        sent = fit_to_inputs(grads, saved[1:], self.parents, self.op)
        if mode.observer:
            mode.observer.rule_ran(self, grad, sent)
        return sent

    def free(self) -> None:
        """Let go of the arrays, once the rule has run."""
        if self.op.reads != ():
            # The op may hold arrays too. An empty one of its class stays, to give the name.
            self.op = object.__new__(type(self.op))
        elif self.saved:
            # A rule that reads no values, such as Add's, can run again on the shapes alone.
            self.outlines = [(array.shape, array.dtype) for array in self.saved]
        self.saved = []

    def name(self) -> str:
        """Such as "MulBackward"."""
        return f"{type(self.op).__name__}Backward"

    def __repr__(self) -> str:
        return f"<{self.name()}>"

    next_functions = property(names.next_functions)  # PyTorch's spelling of `parents`

    if IN_BROWSER:
        __del__ = long_chains.free_in_a_loop


Rule: TypeAlias = Callable[[Node, Gradient], Sent]


def walk(
    root: Vertex, root_grad: Gradient, retain_graph: bool, run_rule: Rule = Node.run_rule
) -> Iterator[tuple[Vertex, Gradient, Sent]]:
    """Backpropagation. Yields each vertex, its gradient, and what it sent to its parents.

    A vertex is made after all that it depends on. So, going newest first, every user of a tensor
    has sent its gradient by the time we come to that tensor, and its total is final.
    """
    pending = {root: root_grad}  # what each vertex has been sent so far
    queue = [(-root.made_at, root)]  # a heap gives its smallest item first, hence the minus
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
            if sent and not retain_graph:  # `autograd.grad` skips some rules, which send nothing
                vertex.free()
        else:
            yield vertex, grad, ()


def newest_first(root: Vertex, since: int = 0) -> list[Vertex]:
    """Every vertex that the root depends on, but none that was made before the time `since`."""
    found = {root}
    stack = [root]  # recursion would limit the depth
    while stack:
        for parent in stack.pop().parents:
            if parent is not None and parent not in found and parent.made_at >= since:
                found.add(parent)
                stack.append(parent)
    return sorted(found, key=lambda vertex: vertex.made_at, reverse=True)
