"""The local rules, one file for each family. Only `Op` and its types are public."""

from tinygrad_nlp.ops.base import Array, Grads, Op, Piece

__all__ = ["Array", "Grads", "Op", "Piece"]
