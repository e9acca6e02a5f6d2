"""Gradients of gradients, from the same backward rules.

A rule is NumPy code. Hand it `Recorder`s in place of arrays, and each NumPy call in it becomes one
of our ops. The gradient that it returns then has a graph, like the result of any forward pass.
"""

import copy
from typing import Any

import numpy as np

from tinygrad_nlp.autograd.recorder import Recorder, unwrapped
from tinygrad_nlp.graph import Node
from tinygrad_nlp.ops import Array, Op, Piece, indexing
from tinygrad_nlp.tensor import Tensor, apply, wrap


def record_rule(node: Node, upstream: Tensor | Array) -> list[Tensor | None]:
    """What `Node.run_rule` does, on tensors that stay in the graph."""
    _check_differentiable(node.op, node.saved[1:])
    arguments = []
    for array, memory, vertex in zip(node.saved, node.memories, [node, *node.parents]):
        tensor = wrap(array)
        tensor._memory, tensor._vertex = memory, vertex
        arguments.append(Recorder(tensor) if tensor.is_floating_point() else array)
    try:
        grads = node.op.backward(Recorder(unwrapped(upstream)), *arguments)
    except (TypeError, AttributeError, ValueError) as error:
        raise RuntimeError(
            f"{type(node.op).__name__}.backward cannot be differentiated: {error}. Write it with "
            "operators and plain NumPy functions of its arguments, and no in-place edits."
        ) from error
    return [_as_tensor(grad, x) for grad, x in zip(node.fit_to_inputs(grads), node.saved[1:])]


def _as_tensor(grad: Any, value: Array) -> Tensor | None:
    if isinstance(grad, Piece):
        zeros = wrap(np.zeros(value.shape, value.dtype))
        return apply(indexing.IndexAdd(grad.where), zeros, unwrapped(grad.values))
    return None if grad is None else unwrapped(grad)


def _check_differentiable(op: Op, inputs: list[Array]) -> None:
    """What `forward` left on the op would pass for a constant, and give a wrong number."""
    refusal = f"{type(op).__name__} is first-order only, so create_graph=True cannot pass it"
    if op.first_order_only:
        raise RuntimeError(f"{refusal}. Compose it from simpler ops instead.")
    kept = {
        name: value
        for name, value in vars(op).items()
        if isinstance(value, np.ndarray | np.floating) and not np.isin(value, (0, 1)).all()
        if value.dtype.kind == "f"
    }
    if kept:
        twin = copy.copy(op)
        twin.forward(*(np.array(x) for x in inputs))
        if cached := [name for name, value in kept.items() if getattr(twin, name) is not value]:
            raise RuntimeError(
                f"{refusal}: forward keeps self.{cached[0]}. "
                "Compute that again in backward, from the arguments."
            )
