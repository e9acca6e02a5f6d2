"""Running code that was written for PyTorch. Only `install` and `run` change `import torch`."""

from tinygrad_nlp.compat.aliases import install
from tinygrad_nlp.compat.launcher import run

__all__ = ["install", "run"]
