"""Applying an optimizer's update rule to a large parameter in blocks, or to a sparse gradient."""

import copy
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.engine.sparse import SparseGrad
from tinygrad_nlp.support.dtypes import Array

Group: TypeAlias = dict[str, Any]
State: TypeAlias = dict[str, Any]
Rule: TypeAlias = Callable[[Array, Array, State, Group], None]
Method = TypeVar("Method")

SMALL = 16_384  # numbers. Up to this size, the tuned twins in tuned.py save too little time.

# An update rule reads its arrays about a dozen times. Blocks of this size stay in the CPU cache.
BLOCK_SIZE = 65_536

# If a word does not occur for a long time, its momentum decays into denormal floats, which many
# processors handle slowly. So every FLUSH_EVERY steps, a value below FLUSH_BELOW is set to zero.
FLUSH_EVERY = 64
FLUSH_BELOW = {np.float32: 1e-30, np.float64: 1e-300}
MOMENTA = ("momentum_buffer", "exp_avg")

# With an eps below this, even the tiniest numbers affect a step, so no shortcut is taken.
TINY_EPS = 1e-20


def elementwise(twin: Rule | None = None) -> Callable[[Method], Method]:
    """Mark an `_update` that treats each number separately, and changes its state only in place.

    Such an update rule can run block by block. On large arrays, its faster version `twin` runs
    instead. The method is not wrapped, so a debugger steps straight into it.
    """

    def mark(update: Method) -> Method:
        vars(update)["twin"] = twin
        return update

    return mark


def needs_detour(rule: Rule, parameter: Tensor, grad: Tensor) -> bool:
    """Whether the update needs `update_in_blocks`. If not, one call of `rule` is enough."""
    is_plain = hasattr(rule, "twin") and not grad.is_sparse
    return not (is_plain and grad.array.shape == parameter.array.shape and grad.array.size <= SMALL)


def update_in_blocks(
    rule: Rule, parameter: Tensor, grad: Tensor, state: State, group: Group
) -> None:
    """Call `rule(weight, grad, state, group)` on arrays that cover the parameter.

    With a row-sparse gradient, only its rows are updated. The other rows keep their weights and
    their state: neither weight decay nor momentum moves them.
    """
    if grad.shape != parameter.shape:
        raise RuntimeError(f"a parameter of shape {parameter.shape} has a grad of {grad.shape}")
    ids, values = grad.rows[:2] if isinstance(grad, SparseGrad) else (None, grad.array)
    weights = parameter.array
    arrays = {name: value.array for name, value in state.items() if isinstance(value, Tensor)}
    buffers = {name: array for name, array in arrays.items() if array.shape == weights.shape}
    is_elementwise = hasattr(rule, "twin")
    twin = getattr(rule, "twin", None)
    if twin and values.size > SMALL and _suits_a_twin(weights, group):
        rule = twin

    for block in _blocks(values) if is_elementwise else [...]:
        rows = block if ids is None else ids[block]
        weight = _pick(weights, rows)
        part = state | arrays | {name: _pick(buffer, rows) for name, buffer in buffers.items()}
        given = dict(part)
        rule(weight, values[block], part, group)
        if ids is not None:  # slices are views, but rows picked by id are copies
            if given["step"] % FLUSH_EVERY == 0:
                flush({name: given[name] for name in buffers}, group)
            weights[rows] = weight
            for name, buffer in buffers.items():
                buffer[rows] = given[name]
        if not is_elementwise:
            # Copies, since a new value may be another entry's buffer, which is about to change.
            rebound = {
                k: copy.copy(v) for k, v in part.items() if k not in given or v is not given[k]
            }
            for name, value in rebound.items():
                state[name] = _kept(value, weight, weights, buffers.get(name), rows)


def flush(buffers: dict[str, Array], group: Group) -> None:
    """Set each momentum that is almost 0 to exactly 0."""
    for name in buffers.keys() & MOMENTA:
        momentum = buffers[name]
        if momentum.dtype.type in FLUSH_BELOW and not _has_tiny_eps(group):
            momentum[np.abs(momentum) < FLUSH_BELOW[momentum.dtype.type]] = 0


def _suits_a_twin(weights: Array, group: Group) -> bool:
    """A twin scales eps and lr down. In float16, or with a tiny eps, that can round them to 0."""
    return weights.dtype.type is not np.float16 and not _has_tiny_eps(group)


def _has_tiny_eps(group: Group) -> bool:
    eps = group.get("eps")
    return isinstance(eps, (float, int, np.number)) and bool(eps < TINY_EPS)


def _kept(value: Any, weight: Array, weights: Array, buffer: Array | None, rows: Any) -> Any:
    """The value to store after a user's own update rule has assigned `state[name] = value`."""
    if not isinstance(value, np.ndarray | np.floating) or (np.isscalar(value) and weights.ndim):
        return value
    if value.shape != weight.shape:
        return wrap(np.array(value))
    buffer = np.zeros(weights.shape, value.dtype) if buffer is None else buffer
    buffer[rows] = value
    return wrap(buffer)


def _pick(array: Array, rows: Any) -> Array:
    return array.take(rows, 0) if isinstance(rows, np.ndarray) else array[rows]  # take is faster


def _blocks(array: Array) -> list[Any]:
    if array.size <= BLOCK_SIZE:
        return [...]
    rows = max(BLOCK_SIZE * len(array) // array.size, 1)
    return [slice(start, start + rows) for start in range(0, len(array), rows)]
