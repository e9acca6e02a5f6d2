"""The graph that the forward pass records, and the one walk that runs it backward."""

import inspect
import itertools
import threading
import weakref
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Protocol

from tinygrad_nlp.gradients import Pending, fit_to_input
from tinygrad_nlp.ops import Array, Grads, Op

# One clock orders the making of vertices and the in-place edits of memory.
_clock = itertools.count(1)


class Observer(Protocol):
    """Watches both passes, as `detect_anomaly` does."""

    def op_ran(self, op: Op, inputs: Sequence[Any], output: Any) -> None: ...

    def rule_ran(self, node: "Node", upstream: Array, sent: Grads) -> None: ...


class _Mode(threading.local):
    grad_enabled = True
    observer: Observer | None = None


mode = _Mode()


class Memory:
    """What a tensor and its views share besides their numbers."""

    edited_at = 0
    # The live tensors that look at this memory, by id. None until a view of it is made.
    views: "weakref.WeakValueDictionary[int, Any] | None" = None
    # The names that were given to arrays in this memory. Here they outlive their tensors.
    names: Sequence[tuple[Array, str | None]] = ()

    def mark_edited(self) -> None:
        self.edited_at = next(_clock)


class Vertex:
    """A tensor's place in the graph. A plain Vertex is a leaf, such as a weight."""

    parents: Sequence["Vertex | None"] = ()
    hooks: Sequence[Callable[[Any], Any]] = ()
    keeps_grad = True

    def __init__(self, tensor: Any) -> None:
        self.made_at = next(_clock)
        # The tensor owns its vertex. A strong link back would be a cycle, and leak the graph.
        self.tensor = weakref.ref(tensor)


class Node(Vertex):
    """The vertex of an op's output, with all that the op's backward rule needs: a `grad_fn`."""

    keeps_grad = False

    def __init__(self, op: Op, parents: Sequence[Vertex | None], tensors: Sequence[Any]) -> None:
        """`tensors` are the output and then the inputs: the order of `op.backward`'s arguments."""
        self.made_at = next(_clock)
        self.tensor = weakref.ref(tensors[0])
        self.op = op
        self.parents = parents
        op.needs_grad = list(map(bool, parents))
        self.saved: list[Array] = []
        self.memories: list[Memory] = []
        for tensor in tensors:
            self.saved.append(tensor.array)
            self.memories.append(tensor._memory)
        self.shape = self.saved[0].shape

    def run_rule(self, upstream: Array) -> Grads:
        grads = self.op.backward(upstream, *self.saved)
        return self.fit_to_inputs(grads)

    def fit_to_inputs(self, grads: Sequence[Any]) -> Grads:
        """The op's gradients, each in the shape of its input. A constant gets None."""
        if not isinstance(grads, (tuple, list)) or len(grads) != len(self.parents):
            raise TypeError(
                f"{type(self.op).__name__}.backward must return a tuple with one gradient for "
                f"each of its {len(self.parents)} inputs, such as (grad,) for one"
            )
        fitted = list(grads)
        for at, grad in enumerate(grads):
            is_wanted = grad is not None and self.parents[at] is not None
            fitted[at] = fit_to_input(grad, self.saved[at + 1], self.op) if is_wanted else None
        return fitted

    def name(self) -> str:
        return f"{type(self.op).__name__}Backward"

    def __repr__(self) -> str:
        return f"<{self.name()}>"


@dataclass(slots=True)
class Visit:
    """One step of the walk: the gradient that reached a vertex, and what it sent to its parents."""

    vertex: Vertex
    upstream: Any  # an array, or Rows at the leaf of a sparse embedding
    sent: Grads
    is_own_buffer: bool

    def keep_grad(self) -> None:
        """Add the gradient to the tensor's `grad`, if it is a leaf or asked to retain it."""
        if self.vertex.keeps_grad and (tensor := self.vertex.tensor()) is not None:
            tensor._accumulate_grad(self.upstream, self.is_own_buffer and not self.sent)


def walk(
    root: Vertex,
    seed: Array,
    retain_graph: bool,
    only: Container[Vertex] | None = None,
    run_rule: Callable[[Node, Any], Any] = Node.run_rule,
) -> Iterator[Visit]:
    """Backpropagation. `seed` is the gradient at `root`; `only` limits whose rules are run.

    A vertex is made after all that it depends on. So, going newest first, every user of a tensor
    has sent its gradient by the time we come to that tensor, and its total is final.
    """
    pending = Pending()
    pending.add(root, seed, seed)
    for vertex in newest_first(root):
        upstream, is_own_buffer = pending.pop(vertex, keep_sparse=not vertex.parents)
        if upstream is None:
            continue
        for hook in vertex.hooks:
            upstream, is_own_buffer = hook(upstream), False
        if not isinstance(vertex, Node) or (only is not None and vertex not in only):
            yield Visit(vertex, upstream, (), is_own_buffer)
            continue

        check_saved_arrays(vertex)
        sent = run_rule(vertex, upstream)
        if mode.observer:
            mode.observer.rule_ran(vertex, upstream, sent)
        for at, grad in enumerate(sent):
            if grad is not None:
                pending.add(vertex.parents[at], grad, vertex.saved[at + 1])

        yield Visit(vertex, upstream, sent, is_own_buffer)
        if not retain_graph:
            vertex.saved = []


def newest_first(root: Vertex) -> list[Vertex]:
    """Every vertex that the root depends on. A stack, since recursion would limit the depth."""
    found = {root}
    stack = [root]
    while stack:
        for parent in stack.pop().parents:
            if parent is not None and parent not in found:
                found.add(parent)
                stack.append(parent)
    return sorted(found, key=attrgetter("made_at"), reverse=True)


def check_saved_arrays(node: Node) -> None:
    """Refuse to run a rule whose arrays are gone, or no longer hold what the forward pass saw."""
    if not node.saved:
        raise RuntimeError(
            f"Trying to backward through the graph a second time, but {node.name()} has freed its "
            "saved arrays. Pass retain_graph=True the first time, or run the forward pass again."
        )
    for position, memory in enumerate(node.memories):
        if memory.edited_at > node.made_at and _rule_reads(node.op, position):
            which = f"input {position - 1}" if position else "output"
            raise RuntimeError(
                f"{node.name()} needs its {which} of shape {node.saved[position].shape}, which has "
                "been modified by an inplace operation since the forward pass. Write x = x + y "
                "instead of x += y, and call optimizer.step() only after backward()."
            )


def _rule_reads(op: Op, position: int) -> bool:
    if op.reads is None:
        return True
    _, *names = inspect.signature(op.backward).parameters
    read = " ".join(itertools.compress(op.reads, op.needs_grad)).split()
    return names[min(position, len(names) - 1)] in read
