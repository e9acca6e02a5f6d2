"""`grad`: the same walk as `backward()`, but it returns the gradients and fills no `.grad`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tinygrad_nlp.autograd.higher_order import record_rule
from tinygrad_nlp.grad_mode import enable_grad
from tinygrad_nlp.graph import Node, Vertex, newest_first, walk
from tinygrad_nlp.ops import Array, Grads, Op
from tinygrad_nlp.tensor import Tensor, apply, as_gradient, wrap


def grad(
    outputs: Tensor | Iterable[Tensor],
    inputs: Tensor | Iterable[Tensor],
    grad_outputs: Tensor | Iterable[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    allow_unused: bool = False,
) -> tuple[Any, ...]:
    """The gradient of `outputs`, weighted by `grad_outputs`, with respect to each input.

    With `create_graph`, the gradients have a graph of their own, and can be differentiated again.
    """
    wanted = [tensor._vertex for tensor in as_tuple(inputs)]
    if None in wanted:
        raise RuntimeError(f"input {wanted.index(None)} does not require grad")
    root, seed = _single_root(as_tuple(outputs), grad_outputs)._start_of_walk(None)
    keep = create_graph if retain_graph is None else retain_graph
    run_rule = record_rule if create_graph else Node.run_rule
    found: dict[Vertex | None, Tensor | None] = dict.fromkeys(wanted)
    with np.errstate(all="ignore"), enable_grad():
        for visit in walk(root, seed, keep, _leading_to(set(wanted), root), run_rule):
            if visit.vertex in found:
                found[visit.vertex] = as_gradient(visit.upstream)
    for position, vertex in enumerate(wanted):
        if found[vertex] is None and not allow_unused:
            raise RuntimeError(
                f"input {position} was not used to compute the outputs: "
                "pass allow_unused=True to get None for it"
            )
    return tuple(found[vertex] for vertex in wanted)


def as_tuple(values: Any) -> tuple[Any, ...]:
    return (values,) if isinstance(values, Tensor) else tuple(values)


class Seed(Op):
    """Gives the walk a single root: it hands each output its upstream gradient.

    Its inputs are the outputs and then those gradients. A weighted sum would do the same, but a
    check of one rule would then fail whenever the rule of Mul or Sum was wrong.
    """

    reads = ()

    def forward(self, *outputs_and_seeds: Array) -> Array:
        return np.zeros(())

    def backward(self, grad: Array, out: Array, *outputs_and_seeds: Array) -> Grads:
        count = len(outputs_and_seeds) // 2
        return (*outputs_and_seeds[count:], *[None] * count)


def _single_root(outputs: tuple[Tensor, ...], grad_outputs: Any) -> Tensor:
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
    for vertex in reversed(newest_first(root)):
        if any(parent in wanted or parent in between for parent in vertex.parents):
            between.add(vertex)
    return between
