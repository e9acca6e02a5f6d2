"""Ops that reshape, reorder or join arrays. Their backward rules do the reverse."""

from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.ops.base import Array, Grads, Op, Piece


@dataclass
class Reshape(Op):
    """The same numbers in the same order, under another shape."""

    shape: tuple[int, ...]
    reads = ()

    def forward(self, x: Array) -> Array:
        return x.reshape(self.shape)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad.reshape(x.shape),)


@dataclass
class Permute(Op):
    """Reorder the dimensions. The gradient is put back in the old order, which argsort finds."""

    dims: tuple[int, ...]
    reads = ()

    def forward(self, x: Array) -> Array:
        return np.transpose(x, self.dims)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (np.transpose(grad, np.argsort(self.dims).tolist()),)


@dataclass
class Expand(Op):
    """Broadcast to a larger shape. The engine sums the gradient over the copies, as for any op."""

    shape: tuple[int, ...]
    reads = ()

    def forward(self, x: Array) -> Array:
        copies = np.broadcast_to(x, self.shape)  # read-only, since the copies share their memory
        return x.reshape(self.shape) if copies.size == x.size else copies

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad,)


class Diagonal(Op):
    """y[..., i] = x[..., i, i], as a view. The gradient goes back to the diagonal."""

    reads = ()

    def forward(self, x: Array) -> Array:
        return np.einsum("...ii->...i", x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        places = np.arange(x.shape[-1])
        return (Piece((..., places, places), grad),)


@dataclass
class Cat(Op):
    """Join along an existing dimension. Each part gets its own section of the gradient."""

    dim: int
    reads = ()
    _layout = "C"

    def forward(self, *parts: Array) -> Array:
        return np.concatenate(parts, self.dim)

    def backward(self, grad: Array, out: Array, *parts: Array) -> Grads:
        ends = np.cumsum([part.shape[self.dim] for part in parts])
        return np.split(grad, ends[:-1], self.dim)


@dataclass
class Stack(Op):
    """Join along a new dimension. Each part gets its own slice of the gradient."""

    dim: int
    reads = ()
    _layout = "C"

    def forward(self, *parts: Array) -> Array:
        return np.stack(parts, self.dim)

    def backward(self, grad: Array, out: Array, *parts: Array) -> Grads:
        return list(np.moveaxis(grad, self.dim, 0))
