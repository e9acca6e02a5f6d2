"""Less common elementwise ops. They would lose precision if they were built from other ops."""

import numpy as np

from tinygrad_nlp.ops.base import Array, Grads, Op


class Log1p(Op):
    """y = log(1 + x), exact even where 1 + x rounds to 1. dy/dx = 1 / (1 + x)."""

    reads = ("x",)

    def forward(self, x: Array) -> Array:
        return np.log1p(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad / (1 + x),)


class Expm1(Op):
    """y = e^x - 1, exact even where e^x rounds to 1. dy/dx = y + 1."""

    reads = ("out",)

    def forward(self, x: Array) -> Array:
        return np.expm1(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad * (out + 1),)


class Atan(Op):
    """y = arctan x, so dy/dx = 1 / (1 + x^2)."""

    reads = ("x",)

    def forward(self, x: Array) -> Array:
        return np.arctan(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad / (1 + x * x),)


class Asin(Op):
    """y = arcsin x, so dy/dx = 1 / sqrt(1 - x^2)."""

    reads = ("x",)

    def forward(self, x: Array) -> Array:
        return np.arcsin(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad / np.sqrt(1 - x * x),)


class Acos(Op):
    """y = arccos x = pi / 2 - arcsin x."""

    reads = ("x",)

    def forward(self, x: Array) -> Array:
        return np.arccos(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (-grad / np.sqrt(1 - x * x),)
