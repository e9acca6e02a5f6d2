"""Running code that was written for PyTorch. Nothing is aliased until `install` is called."""

from tinygrad_nlp.compat.aliases import install
from tinygrad_nlp.compat.launcher import run

__all__ = ["install", "run"]
