"""Tensor hooks: functions that get a tensor's gradient in the backward pass, and may change it."""

import weakref
from collections.abc import Callable

from tinygrad_nlp.engine import higher_order, sparse
from tinygrad_nlp.engine.grad_mode import set_grad_enabled
from tinygrad_nlp.engine.gradients import Gradient
from tinygrad_nlp.engine.graph import Vertex
from tinygrad_nlp.engine.tensor import Tensor
from tinygrad_nlp.errors import ShapeError


class Hook:
    """What `register_hook` returns. `walk` calls it with the gradient, until you call `remove`."""

    def __init__(self, vertex: Vertex, function: Callable[[Tensor], Tensor | None]) -> None:
        self._function = function
        self._vertex = weakref.ref(vertex)
        vertex.hooks = [*vertex.hooks, self]

    def __call__(self, grad: Gradient) -> Gradient:
        given = as_tensor(grad)
        with set_grad_enabled(higher_order.is_recorded(grad)):
            returned = self._function(given)
        result = given if returned is None else returned
        if not isinstance(result, Tensor) or result.shape != given.shape:
            raise ShapeError(f"a hook must return None or a tensor of shape {given.shape}")
        if higher_order.is_recorded(grad):
            return higher_order.recorded(result.to(grad.dtype))
        if isinstance(result, sparse.SparseGrad) and given.is_sparse:
            return result._as_scattered()
        return result.array.astype(grad.dtype)  # a copy: the hook may keep its tensor, and edit it

    def remove(self) -> None:
        if vertex := self._vertex():
            vertex.hooks = [hook for hook in vertex.hooks if hook is not self]


def as_tensor(grad: Gradient) -> Tensor:
    """Convert a gradient from `walk` to a Tensor, with or without `create_graph`."""
    return (
        higher_order.as_tensor(grad) if higher_order.is_recorded(grad) else sparse.as_tensor(grad)
    )
