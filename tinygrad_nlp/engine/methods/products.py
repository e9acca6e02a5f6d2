"""Matrix products. `matmul` takes any number of dimensions, and the other methods do not."""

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
        """The matrix product: out[i, j] = sum over k of self[i, k] * other[k, j].

        `a @ b` calls this. It takes (..., n, k) and (..., k, m), and gives (..., n, m). The
        leading dimensions are a batch, and they broadcast. A vector counts as a row on the left
        and as a column on the right. Both tensors must have the same dtype.

        >>> (torch.tensor([[1, 2], [3, 4]]) @ torch.tensor([10, 1])).tolist()
        [12, 34]
        >>> (torch.ones(8, 5, 3) @ torch.ones(3, 2)).shape
        (8, 5, 2)
        """
        check_same_dtype("matmul", self, other)
        if self.ndim > 2 and other.ndim == 2 and self.shape[-1] == len(other):
            # One large product is faster than a batch of small ones.
            return engine.apply(matrix.Linear(), self, other.t())
        return engine.apply(matrix.MatMul(), self, other)

    __matmul__ = matmul

    def dot(self: Tensor, tensor: Tensor) -> Tensor:
        """The dot product of two vectors of the same length: the sum of self[i] * tensor[i]."""
        return _product("dot", 1, self, tensor)

    def mm(self: Tensor, mat2: Tensor) -> Tensor:
        """The product of two matrices, (n, k) and (k, m). It gives (n, m)."""
        return _product("mm", 2, self, mat2)

    def bmm(self: Tensor, mat2: Tensor) -> Tensor:
        """A batch of matrix products: out[b] = self[b] @ mat2[b].

        It takes (batch, n, k) and (batch, k, m), and gives (batch, n, m). Unlike `matmul`, it
        does not broadcast. Here 5 queries are multiplied with 7 keys, in each of 2 sentences:

        >>> queries = torch.ones(2, 5, 16)
        >>> keys = torch.ones(2, 7, 16)
        >>> queries.bmm(keys.transpose(1, 2)).shape
        (2, 5, 7)
        """
        return _product("bmm", 3, self, mat2)

    def mv(self: Tensor, vec: Tensor) -> Tensor:
        """The product of a matrix (n, k) and a vector (k,). It gives (n,)."""
        return _product("mv", 2, self, vec[..., None])[:, 0]

    def outer(self: Tensor, vec2: Tensor) -> Tensor:
        """The outer product of two vectors: out[i, j] = self[i] * vec2[j]."""
        if self.ndim != 1 or vec2.ndim != 1:
            raise ShapeError(
                f"outer cannot multiply shapes {self.shape} and {vec2.shape}: try matmul"
            )
        return self[:, None] * vec2


def _product(name: str, rank: int, a: Tensor, b: Tensor) -> Tensor:
    if a.ndim != rank or b.ndim != rank or a.shape[:-2] != b.shape[:-2]:
        raise ShapeError(f"{name} cannot multiply shapes {a.shape} and {b.shape}: try matmul")
    return a @ b
