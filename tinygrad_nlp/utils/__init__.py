"""`utils.data`, as in PyTorch."""

from tinygrad_nlp.utils import data

__all__ = ["data"]
