"""`torch.nn.modules.loss`, from which courses take the base classes of their own losses."""

from typing import Any

from tinygrad_nlp import nn
from tinygrad_nlp.nn.loss_layers import _Loss, _WeightedLoss  # noqa: F401


def __getattr__(name: str) -> Any:
    if not name.endswith("Loss"):
        raise AttributeError(name)
    return getattr(nn, name)
