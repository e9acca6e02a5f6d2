"""`torch.nn.modules.loss`, from which courses import the base classes for their own losses.

This file also adds the old arguments `size_average` and `reduce` to the loss functions.
"""

import functools
from collections.abc import Callable
from typing import Any

from tinygrad_nlp import nn
from tinygrad_nlp.nn.loss_layers import _Loss, _WeightedLoss, old_reduction  # noqa: F401

OLD_FUNCTIONS = (
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "l1_loss",
    "mse_loss", "nll_loss",
)  # fmt: skip


def accept_old_reductions() -> None:
    """Let the loss functions take `size_average` and `reduce`, as the loss layers do."""
    for name in OLD_FUNCTIONS:
        setattr(nn.functional, name, _with_old_reductions(getattr(nn.functional, name)))


def _with_old_reductions(loss: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(loss)
    def function(
        *args: Any,
        size_average: bool | None = None,
        reduce: bool | None = None,
        reduction: str = "mean",
        **options: Any,
    ) -> Any:
        return loss(*args, reduction=old_reduction(size_average, reduce, reduction), **options)

    function.__module__ = nn.functional.__name__  # where a pickle finds it
    return function


def __getattr__(name: str) -> Any:
    if not name.endswith("Loss"):
        raise AttributeError(name)
    return getattr(nn, name)
