"""LRScheduler, the base class of all learning rate schedulers, and its helper functions."""

import math
from typing import Any, TypeVar

from tinygrad_nlp.optim.optimizer import Optimizer

Step = TypeVar("Step")
_RECORDING_STEPS: set[object] = set()


def records_last_lr(step: Step) -> Step:
    """Mark a `step` method that stores the learning rates for `get_last_lr`."""
    _RECORDING_STEPS.add(step)
    return step


class LRScheduler:
    """The base class of learning rate schedulers. A subclass defines `get_lr`.

    A scheduler changes an optimizer's learning rates during training. The attribute `last_epoch`
    counts your calls of `step`. The attribute `base_lrs` holds the initial learning rate of each
    parameter group.
    """

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        """To resume, load the optimizer's state first, and pass the last finished `last_epoch`."""
        self.optimizer = optimizer
        for group in optimizer.param_groups:
            if last_epoch != -1 and "initial_lr" not in group:
                raise KeyError("to resume at last_epoch, first load the optimizer's state_dict")
            group.setdefault("initial_lr", group["lr"])
        self.base_lrs: list[float] = [group["initial_lr"] for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self.step()

    def get_lr(self) -> list[float]:
        """Compute each group's learning rate for this step. To read them, use `get_last_lr`."""
        raise NotImplementedError(f"{type(self).__name__} has no get_lr method")

    @records_last_lr
    def step(self) -> None:
        """Count one more step, and set each group's learning rate to what `get_lr` gives."""
        self.last_epoch += 1
        # A `get_lr` that builds on `get_last_lr` must see changes that other code has made.
        self._last_lr = rates_of(self.optimizer)
        set_rates(self.optimizer, self.get_lr())
        self._last_lr = rates_of(self.optimizer)

    def get_last_lr(self) -> list[float]:
        """The learning rate of each parameter group, as this scheduler's last step set it.

        If other code has changed a learning rate since then, `optimizer.param_groups` has the value
        in use.
        """
        # A user's own `step` may not store `_last_lr`, and an old checkpoint does not have it.
        if type(self).step not in _RECORDING_STEPS or not hasattr(self, "_last_lr"):
            return rates_of(self.optimizer)
        return list(self._last_lr)

    def state_dict(self) -> dict[str, Any]:
        """The settings and progress, for a checkpoint. The optimizer and functions are left out."""
        return {k: v for k, v in vars(self).items() if k not in ("optimizer", "lr_lambdas")}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume from a `state_dict()`. The learning rates are in the optimizer's own state."""
        vars(self).pop("_last_lr", None)  # if the state has none, ours would be out of date
        vars(self).update({k: v for k, v in state_dict.items() if k != "lr_lambdas"})


def rates_of(optimizer: Optimizer) -> list[float]:
    """The learning rate that each parameter group has at this moment."""
    return [group["lr"] for group in optimizer.param_groups]


def set_rates(optimizer: Optimizer, rates: list[float]) -> None:
    """Give each parameter group its learning rate."""
    for group, lr in zip(optimizer.param_groups, rates):
        group["lr"] = lr


def half_cosine(done: float) -> float:
    """Falls smoothly from 1 to 0, as `done` goes from 0 to 1."""
    return (1 + math.cos(math.pi * done)) / 2
