"""Higher-order gradients, for `create_graph=True`. They use the ordinary backward rules.

A backward rule is NumPy code. Here it gets `Recorder` objects instead of arrays, so each NumPy call
in it becomes one of our ops. The gradient that it returns then has a graph, like any other result.
"""

import copy
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from tinygrad_nlp.engine import edits, writes
from tinygrad_nlp.engine.grad_mode import enable_grad, mode
from tinygrad_nlp.engine.gradients import Gradient, Sent, fit_to_inputs
from tinygrad_nlp.engine.graph import Node, walk
from tinygrad_nlp.engine.recorder import Recorder, unwrapped
from tinygrad_nlp.engine.scattered import Scattered, as_dense
from tinygrad_nlp.engine.tensor import GRAD_LOCK, Tensor, wrap
from tinygrad_nlp.ops import Array, Op, Piece
from tinygrad_nlp.ops.catalog import EngineOp, is_built_in


def backward(output: Tensor, gradient: Tensor | None, retain_graph: bool | None) -> None:
    """`output.backward(gradient, retain_graph, create_graph=True)`."""
    root, ones = output._start_of_walk(gradient)
    with np.errstate(all="ignore"), enable_grad():
        seed = recorded(ones if gradient is None else gradient.to(output.dtype))
        for vertex, grad, _ in walk(root, seed, retain_graph in (None, True), record_rule):
            if vertex.keeps_grad and (tensor := vertex.tensor()) is not None:
                with GRAD_LOCK:
                    new = as_tensor(grad)
                    tensor.grad = new.clone() if tensor.grad is None else tensor.grad + new


def record_rule(node: Node, upstream: Gradient) -> Sent:
    """What `Node.run_rule` does, on tensors that stay in the graph."""
    saved = edits.checked(node)
    _check_differentiable(node.op, saved[1:])
    arguments = []
    for array, vertex in zip(saved, [node, *node.parents]):
        tensor = wrap(array)
        tensor._vertex = vertex
        arguments.append(recorded(tensor) if tensor.is_floating_point() else array)
    try:
        grads = node.op.backward(_recorded_gradient(upstream), *arguments)
    except (TypeError, AttributeError, ValueError) as error:
        raise RuntimeError(
            f"{type(node.op).__name__}.backward cannot be differentiated: {error}. Write it with "
            "operators and plain NumPy functions of its arguments, and no in-place edits."
        ) from error
    fitted = fit_to_inputs(grads, saved[1:], node.parents, node.op)
    sent = [None if grad is None else _recorded_gradient(grad) for grad in fitted]
    if mode.observer:
        mode.observer.rule_ran(node, upstream, sent)
    return sent


def recorded(value: Tensor | Array) -> Array:
    """A new Recorder. Its declared type is Array, because `walk` treats it as one."""
    return cast(Array, Recorder(unwrapped(value)))


def is_recorded(grad: object) -> bool:
    return isinstance(grad, Recorder | _RecordedScattered)


def as_tensor(grad: Gradient) -> Tensor:
    return unwrapped(as_dense(grad))


def _recorded_gradient(grad: Gradient) -> Gradient:
    if isinstance(grad, Scattered):
        return grad if is_recorded(grad) else _RecordedScattered(**vars(grad))
    return recorded(grad)


class _RecordedScattered(Scattered):
    """A Scattered whose sum is recorded. It adds in place, so a small piece is still cheap."""

    def _zeros(self) -> Array:
        return recorded(super()._zeros())

    def _copy(self, array: Array) -> Array:
        return recorded(unwrapped(array).clone())

    def _clear(self, buffer: Array, hole: tuple[Any, ...]) -> None:
        writes.assign(unwrapped(buffer), hole, wrap(np.zeros((), self.dtype)))

    def _add(self, buffer: Array, piece: Piece) -> None:
        writes.add_at(unwrapped(buffer), piece.where, unwrapped(piece.values))


def _check_differentiable(op: Op, inputs: list[Array]) -> None:
    """Raise an error if `forward` stored values on the op, which would count as constants."""
    refusal = f"{type(op).__name__} is first-order only, so it does not support create_graph=True"
    if op.first_order_only:
        raise RuntimeError(f"{refusal}. Compose it from simpler ops instead.")
    if is_built_in(op) or isinstance(op, EngineOp) or not (kept := _float_arrays(op)):
        return
    # Run `forward` on other inputs, to see which stored arrays depend on them. A setting stays the
    # same array. A mask holds only zeros and ones, and its derivative is 0. Both are harmless.
    twin = copy.copy(op)
    twin.forward(*(np.array(x * 0.9 + 0.01 if x.dtype.kind == "f" else x) for x in inputs))
    for (name, old), (_, new) in zip(kept, _float_arrays(twin)):
        if new is not old and not all(np.isin(array, (0, 1)).all() for array in (old, new)):
            raise RuntimeError(
                f"{refusal}: forward keeps self.{name}. "
                "Compute that again in backward, from the arguments."
            )


def _float_arrays(op: Op) -> list[tuple[str, Any]]:
    found = ((name, item) for name, value in vars(op).items() for item in contents(value))
    return [
        (n, x) for n, x in found if isinstance(x, np.ndarray | np.floating) and x.dtype.kind == "f"
    ]


def contents(value: object) -> Iterator[object]:
    """A value itself, or all that is nested in a list, tuple or dict."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from contents(item)
    else:
        yield value
