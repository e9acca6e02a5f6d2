"""The ops and their backward rules, in one file for each family. `Op` and its types are public."""

from tinygrad_nlp.ops.base import Array, Grads, Op, Piece

__all__ = ["Array", "Grads", "Op", "Piece"]
