"""`autograd.grad`, which returns gradients and fills no `.grad`, and `autograd.backward`."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from tinygrad_nlp.engine import Tensor, apply, higher_order, wrap
from tinygrad_nlp.engine.grad_mode import enable_grad
from tinygrad_nlp.engine.gradients import Gradient, Sent
from tinygrad_nlp.engine.graph import Node, Rule, Vertex, newest_first, walk
from tinygrad_nlp.engine.hooks import as_tensor
from tinygrad_nlp.ops import Array, Grads, Op


def grad(
    outputs: Tensor | Iterable[Tensor],
    inputs: Tensor | Iterable[Tensor],
    grad_outputs: Tensor | Iterable[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    allow_unused: bool = False,
) -> tuple[Tensor, ...]:
    """The gradient of `outputs` with respect to each input, as a tuple. No input's `.grad` changes.

    Each gradient has its input's shape. An output with more than one number needs `grad_outputs` of
    its shape, and the result is then the gradient of sum(outputs * grad_outputs). With
    `create_graph`, the gradients have a graph of their own, and can be differentiated again.

    >>> x = torch.tensor(3.0, requires_grad=True)
    >>> (slope,) = torch.autograd.grad(x**3, x, create_graph=True)
    >>> slope.item()  # 3 x^2
    27.0
    >>> torch.autograd.grad(slope, x)  # 6 x
    (tensor(18.),)
    """
    keep = create_graph if retain_graph is None else retain_graph
    rule = higher_order.record_rule if create_graph else Node.run_rule
    found = gradients(as_tuple(outputs), as_tuple(inputs), grad_outputs, keep, rule)
    for position, gradient in enumerate(found):
        if gradient is None and not allow_unused:
            raise RuntimeError(
                f"input {position} was not used to compute the outputs: "
                "pass allow_unused=True to get None for it"
            )
    return cast(tuple[Tensor, ...], tuple(found))  # as in PyTorch, the type leaves out None


def backward(
    tensors: Tensor | Iterable[Tensor],
    grad_tensors: Tensor | Iterable[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
) -> None:
    """Run one backward pass from several tensors. Their graphs may share nodes."""
    outputs = as_tuple(tensors)
    if len(outputs) == 1 and grad_tensors is None:
        root = outputs[0]
    else:
        root = _single_root(outputs, grad_tensors)
    root.backward(retain_graph=retain_graph, create_graph=create_graph)


def gradients(
    outputs: Sequence[Tensor],
    inputs: Sequence[Tensor],
    grad_outputs: Tensor | Iterable[Tensor | None] | None,
    retain_graph: bool,
    run_rule: Rule,
) -> list[Tensor | None]:
    wanted = [tensor._vertex for tensor in inputs]
    if None in wanted:
        raise RuntimeError(f"input {wanted.index(None)} does not require grad")
    root, seed = _single_root(outputs, grad_outputs)._start_of_walk(None)
    found: dict[Vertex | None, Tensor | None] = dict.fromkeys(wanted)
    between = _leading_to(set(wanted), root)

    def run_if_needed(node: Node, upstream: Gradient) -> Sent:
        sent = run_rule(node, upstream) if node in between else ()
        return [g if p in between or p in found else None for p, g in zip(node.parents, sent)]

    with np.errstate(all="ignore"), enable_grad():
        for vertex, upstream, _ in walk(root, seed, retain_graph, run_if_needed):
            if vertex in found:
                found[vertex] = as_tensor(upstream)
    return [found[vertex] for vertex in wanted]


def as_tuple(values: Any) -> tuple[Any, ...]:
    return (values,) if isinstance(values, Tensor) else tuple(values)


class Seed(Op):
    """The single starting point of a backward pass. It sends each output its upstream gradient.

    Its inputs are the outputs and then those gradients. A weighted sum would do the same, but a
    check of one rule would then fail whenever the rule of Mul or Sum was wrong.
    """

    reads = ()

    def forward(self, *outputs_and_seeds: Array) -> Array:
        return np.zeros(())

    def backward(self, grad: Array, out: Array, *outputs_and_seeds: Array) -> Grads:
        count = len(outputs_and_seeds) // 2
        return (*outputs_and_seeds[count:], *[None] * count)


def _single_root(outputs: Sequence[Tensor], grad_outputs: Any) -> Tensor:
    given = (None,) * len(outputs) if grad_outputs is None else as_tuple(grad_outputs)
    with enable_grad():
        seeds = [_seed(y, seed) for y, seed in zip(outputs, given, strict=True)]
        return apply(Seed(), *outputs, *seeds)


def _seed(output: Tensor, given: Tensor | None) -> Tensor:
    _, checked = output._start_of_walk(given)
    return wrap(checked) if given is None else given.to(output.dtype).clone()


def _leading_to(wanted: set[Vertex | None], root: Vertex) -> set[Vertex]:
    """The nodes between the root and the wanted vertices. The rest of the graph is left alone."""
    between: set[Vertex] = set()
    oldest = min((vertex.made_at for vertex in wanted if vertex), default=0)
    for vertex in reversed(newest_first(root, since=oldest)):
        if any(parent in wanted or parent in between for parent in vertex.parents):
            between.add(vertex)
    return between
