"""Handing a costly value from an op's forward rule to its backward rule."""

from collections.abc import Callable

from tinygrad_nlp.ops.base import Array, Op


class ReusingOp(Op):
    """For speed only: `reuse(x, compute)` always equals `compute(x)`, and is the rule's to edit.

    It does compute in a second backward pass, and for a second derivative, which has to see how
    the value comes from x.
    """

    _kept: tuple[Array, Array] | None = None

    def keep(self, x: Array, value: Array) -> Array:
        self._kept = x, value
        return value

    def reuse(self, x: Array, compute: Callable[[Array], Array]) -> Array:
        kept, self._kept = self._kept, None
        return kept[1] if kept and kept[0] is x else compute(x)
