"""Data loading (`utils.data`) and TensorBoard logs (`utils.tensorboard`), as in PyTorch."""

from tinygrad_nlp.utils import data, tensorboard

__all__ = ["data", "tensorboard"]
