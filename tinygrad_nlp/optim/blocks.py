"""Running an update rule over a parameter: in blocks, or on a sparse gradient's rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_nlp.dtypes import Array
from tinygrad_nlp.tensor import SparseGrad, Tensor

# A rule passes over its arrays a dozen times. Blocks of this many numbers stay in the cache.
BLOCK_SIZE = 65_536

# The momentum of a word that stays unseen decays into denormal floats, which many processors
# handle slowly. Every so many steps, what is about to get there is set to zero.
FLUSH_EVERY = 64
FLUSH_BELOW = 1e-30
MOMENTA = ("momentum_buffer", "exp_avg")


def update_in_blocks(
    rule: Callable[..., None], parameter: Tensor, state: dict[str, Any], group: dict[str, Any]
) -> None:
    """Call `rule(weight, grad, state, group)` on arrays that cover the parameter.

    With a row-sparse gradient, only its rows come up. The others keep their weights and their
    state: no decay, and no coasting on momentum.
    """
    grad = parameter.grad
    assert grad is not None
    if grad.shape != parameter.shape:
        raise RuntimeError(f"a parameter of shape {parameter.shape} has a grad of {grad.shape}")
    ids, values = grad.rows[:2] if isinstance(grad, SparseGrad) else (None, grad.array)
    weights = parameter.array
    buffers = {name: value.array for name, value in state.items() if isinstance(value, Tensor)}

    for block in _blocks(values):
        rows = block if ids is None else ids[block]
        weight = _pick(weights, rows)
        part = {name: _pick(buffer, rows) for name, buffer in buffers.items()}
        rule(weight, values[block], {**state, **part}, group)
        if state["step"] % FLUSH_EVERY == 0:
            for name in part.keys() & MOMENTA:
                part[name][np.abs(part[name]) < FLUSH_BELOW] = 0
        if ids is not None:  # slices are views, but rows picked by id are copies
            weights[rows] = weight
            for name, buffer in buffers.items():
                buffer[rows] = part[name]


def _pick(array: Array, rows: Any) -> Array:
    return array.take(rows, 0) if isinstance(rows, np.ndarray) else array[rows]  # take is faster


def _blocks(array: Array) -> list[Any]:
    if array.size <= BLOCK_SIZE:
        return [...]
    rows = max(BLOCK_SIZE * len(array) // array.size, 1)
    return [slice(start, start + rows) for start in range(0, len(array), rows)]
