"""In-place edits. Outside the graph they simply write; inside it, see `_edit`."""

import weakref
from collections.abc import Callable
from typing import Any

from tinygrad_nlp.dtypes import KIND_RANK, Array
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.graph import Vertex, mode
from tinygrad_nlp.methods import T
from tinygrad_nlp.random import Generator, numpy_rng


class InPlace:
    _vertex: Vertex | None

    def add_(self: T, other: Any, *, alpha: float = 1) -> T:
        return self._edit(type(self).add, other if alpha == 1 else alpha * other, reads_self=False)

    def sub_(self: T, other: Any, *, alpha: float = 1) -> T:
        return self._edit(type(self).sub, other if alpha == 1 else alpha * other, reads_self=False)

    def mul_(self: T, other: Any) -> T:
        return self._edit(type(self).mul, other)

    def div_(self: T, other: Any) -> T:
        return self._edit(type(self).div, other)

    def pow_(self: T, exponent: Any) -> T:
        return self._edit(type(self).pow, exponent)

    __iadd__, __isub__, __imul__, __itruediv__, __ipow__ = add_, sub_, mul_, div_, pow_

    def clamp_(self: T, min: Any = None, max: Any = None) -> T:
        return self._edit(type(self).clamp, min, max)

    def masked_fill_(self: T, mask: T, value: Any) -> T:
        return self._edit(type(self).masked_fill, mask, value, reads_self=False)

    def copy_(self: T, source: Any) -> T:
        self[...] = source
        return self

    fill_ = copy_

    def zero_(self: T) -> T:
        return self.fill_(0)

    def uniform_(self: T, a: float = 0, b: float = 1, *, generator: Generator | None = None) -> T:
        return self.copy_(numpy_rng(generator).uniform(a, b, self.shape))

    def normal_(
        self: T, mean: float = 0, std: float = 1, *, generator: Generator | None = None
    ) -> T:
        return self.copy_(numpy_rng(generator).normal(mean, std, self.shape))

    def bernoulli_(self: T, p: float = 0.5, *, generator: Generator | None = None) -> T:
        return self.copy_(numpy_rng(generator).binomial(1, p, self.shape))

    def detach_(self: T) -> T:
        if self._vertex is not None:
            self._vertex.keeps_grad = False
        self._vertex = None
        return self

    def squeeze_(self: T, dim: int | None = None) -> T:
        return self._reshape_in_place(self.detach().squeeze(dim).shape)

    def unsqueeze_(self: T, dim: int) -> T:
        return self._reshape_in_place(self.detach().unsqueeze(dim).shape)

    def _reshape_in_place(self: T, shape: tuple[int, ...]) -> T:
        if self.requires_grad:
            raise RuntimeError("a tensor in the graph keeps its shape: write x = x.squeeze(dim)")
        self.array = self.array.reshape(shape)
        return self

    def _edit(self: T, compute: Callable[..., T], *others: Any, reads_self: bool = True) -> T:
        """Run the ordinary op, write its result here, and point this tensor at the new node."""
        needs_grad = self.requires_grad or any(getattr(t, "requires_grad", False) for t in others)
        if mode.grad_enabled and needs_grad:
            self._check_tracked_edit()
            before = self.clone() if reads_self else self  # the rule will want the old values
            result = compute(before, *(before if other is self else other for other in others))
        else:
            result = compute(self, *others)
        if result.shape != self.shape:
            raise ShapeError(f"cannot write shape {result.shape} in place into {self.shape}")
        if KIND_RANK[result.dtype.kind] > KIND_RANK[self.dtype.kind]:
            raise RuntimeError(f"cannot write {result.dtype} in place into {self.dtype}")
        result = result.to(self.dtype)
        self._write(..., result.array)
        if node := result.grad_fn:
            if old := self._vertex:
                node.keeps_grad, old.keeps_grad = old.keeps_grad, False
            node.tensor = weakref.ref(self)
            self._vertex = node
        return self

    def _check_tracked_edit(self: T) -> None:
        if self.requires_grad and self.is_leaf:
            raise RuntimeError(
                "a leaf tensor that requires grad cannot be edited in-place: "
                "update it under `with no_grad():`, or make a new tensor, as in y = x + v"
            )
        views = self._memory.views or ()
        if len(views) > 1 and id(self) in views:
            raise RuntimeError(
                "an in-place edit of a view, or of a tensor with live views, cannot be tracked: "
                "write x = x + v or x[i] = x[i] + v instead of +=, x[i, j] = v instead of "
                "x[i][j] = v, or edit a .clone()"
            )

    def _write(self: T, index: Any, values: Array) -> None:
        if not self.array.flags.writeable:
            raise RuntimeError("cannot edit an expanded or read-only tensor: .clone() it first")
        try:
            self.array[index] = values
        except ValueError as error:
            raise ShapeError(f"cannot assign into shape {self.shape}: {error}") from error
        self._memory.mark_edited()
