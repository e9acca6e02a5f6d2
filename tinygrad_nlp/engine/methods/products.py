"""Matrix products. Unlike `@`, those after the first insist on one rank."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tinygrad_nlp import engine
from tinygrad_nlp.engine.operands import check_same_dtype
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import matrix

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class Products:
    """Tensor's matrix products, such as `matmul` and `bmm`."""

    def matmul(self: Tensor, other: Tensor) -> Tensor:
        check_same_dtype("matmul", self, other)
        if self.ndim > 2 and other.ndim == 2:  # one large product instead of a batch of small ones
            return engine.apply(matrix.Linear(), self, other.t())
        return engine.apply(matrix.MatMul(), self, other)

    __matmul__ = matmul

    def dot(self: Tensor, tensor: Tensor) -> Tensor:
        return _product("dot", 1, self, tensor)

    def mm(self: Tensor, mat2: Tensor) -> Tensor:
        return _product("mm", 2, self, mat2)

    def bmm(self: Tensor, mat2: Tensor) -> Tensor:
        return _product("bmm", 3, self, mat2)

    def mv(self: Tensor, vec: Tensor) -> Tensor:
        return _product("mv", 2, self, vec[..., None])[:, 0]

    def outer(self: Tensor, vec2: Tensor) -> Tensor:
        if self.ndim != 1 or vec2.ndim != 1:
            raise ShapeError(
                f"outer cannot multiply shapes {self.shape} and {vec2.shape}: try matmul"
            )
        return self[:, None] * vec2


def _product(name: str, rank: int, a: Tensor, b: Tensor) -> Tensor:
    if a.ndim != rank or b.ndim != rank or a.shape[:-2] != b.shape[:-2]:
        raise ShapeError(f"{name} cannot multiply shapes {a.shape} and {b.shape}: try matmul")
    return a @ b
