"""Learning rate schedulers, which change an optimizer's learning rate during training.

Call `scheduler.step()` after each `optimizer.step()`, or once after each epoch.
"""

import bisect
import math
from collections import Counter, deque
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, SupportsFloat

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.optim.one_cycle import OneCycleLR
from tinygrad_nlp.optim.optimizer import Optimizer
from tinygrad_nlp.optim.scheduler import (
    LRScheduler,
    half_cosine,
    rates_of,
    records_last_lr,
    set_rates,
)

__all__ = [
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "OneCycleLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
    "WarmupDecayLR",
]


_LRScheduler = LRScheduler  # its old name, which many courses subclass


class LambdaLR(LRScheduler):
    """Multiplies the initial learning rate by `lr_lambda(t)`, after t calls of `step`.

    `lr_lambda` may also be a list, with one function for each parameter group.

    >>> optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    >>> warm_up = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda t: min((t + 1) / 4, 1.0))
    >>> for _ in range(5):
    ...     print(warm_up.get_last_lr(), end=" ")
    ...     optimizer.step()
    ...     warm_up.step()
    [0.25] [0.5] [0.75] [1.0] [1.0]
    """

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        groups = len(optimizer.param_groups)
        self.lr_lambdas = (
            list(lr_lambda) if isinstance(lr_lambda, Sequence) else [lr_lambda] * groups
        )
        if len(self.lr_lambdas) != groups:
            raise ValueError(f"expected {groups} lr_lambdas, got {len(self.lr_lambdas)}")
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        """Each group's initial learning rate, times its `lr_lambda(last_epoch)`."""
        return [lr * factor(self.last_epoch) for lr, factor in zip(self.base_lrs, self.lr_lambdas)]

    def state_dict(self) -> dict[str, Any]:
        """The progress, for a checkpoint. If `lr_lambda` is an object, its data is saved too."""
        attributes = [_attributes_to_save(factor) for factor in self.lr_lambdas]
        return {**super().state_dict(), "lr_lambdas": attributes}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume from a `state_dict()`. First create the scheduler with the same `lr_lambda`."""
        super().load_state_dict(state_dict)
        for factor, attributes in zip(self.lr_lambdas, state_dict.get("lr_lambdas", ())):
            if attributes:
                vars(factor).update(attributes)


class WarmupDecayLR(LambdaLR):
    """Learning rate warm-up: a linear rise for `warmup_steps` steps, followed by a decay.

    `decay="linear"` and `decay="cosine"` lower the learning rate to 0 at `total_steps`.
    `decay="constant"` keeps it. The warm-up avoids large steps while Adam's running averages are
    still poor estimates. PyTorch does not have this class.
    """

    def __init__(
        self, optimizer: Optimizer, warmup_steps: int, total_steps: int, decay: str = "linear"
    ) -> None:
        if decay not in ("constant", "linear", "cosine"):
            raise ValueError(f"decay must be 'constant', 'linear' or 'cosine', got {decay!r}")

        def factor(step: int) -> float:
            if step < warmup_steps:
                return (step + 1) / warmup_steps
            done = min((step - warmup_steps) / max(total_steps - warmup_steps, 1), 1)
            return {"constant": 1, "linear": 1 - done, "cosine": half_cosine(done)}[decay]

        super().__init__(optimizer, factor)


# The next five schedulers scale the current learning rate, not the initial one. So several of them
# can work on one optimizer at the same time.


class StepLR(LRScheduler):
    """Multiplies the learning rate by `gamma` every `step_size` steps.

    After t calls of `step`, the learning rate is `initial_lr * gamma^(t // step_size)`.

    >>> optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    >>> scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=2, gamma=0.5)
    >>> for epoch in range(5):
    ...     print(scheduler.get_last_lr(), end=" ")
    ...     optimizer.step()
    ...     scheduler.step()
    [1.0] [1.0] [0.5] [0.5] [0.25]
    """

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size = step_size
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        """The current learning rates, times `gamma` if another `step_size` steps have passed."""
        is_due = self.last_epoch > 0 and self.last_epoch % self.step_size == 0
        return [lr * self.gamma if is_due else lr for lr in rates_of(self.optimizer)]


class MultiStepLR(LRScheduler):
    """Multiplies the learning rate by `gamma` at each step that is listed in `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones = list(milestones)
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        """The current learning rates, times `gamma` if this step is a milestone."""
        factor = self.gamma ** self.milestones.count(self.last_epoch)
        return [lr * factor for lr in rates_of(self.optimizer)]

    def state_dict(self) -> dict[str, Any]:
        """The settings and progress. As in PyTorch's, the milestones are a `Counter`."""
        return {**super().state_dict(), "milestones": Counter(self.milestones)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume from a `state_dict()`, whose milestones may be a `Counter` or a list."""
        super().load_state_dict(state_dict)
        self.milestones = list(Counter(self.milestones).elements())


class ExponentialLR(StepLR):
    """Multiplies the learning rate by `gamma` at every step."""

    def __init__(self, optimizer: Optimizer, gamma: float) -> None:
        super().__init__(optimizer, 1, gamma)


class LinearLR(LRScheduler):
    """Multiplies the learning rate by a factor that changes linearly, for a warm-up or a decay.

    The factor goes from `start_factor` to `end_factor` in `total_iters` steps, and then stays at
    `end_factor`.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
    ) -> None:
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ValueError(
                f"start_factor must be in (0, 1], and end_factor in [0, 1], got {start_factor} and "
                f"{end_factor}"
            )
        self.start_factor = start_factor
        self.end_factor = end_factor
        self.total_iters = total_iters
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        """The current learning rates, times this step's factor, divided by the previous factor."""
        step = self.last_epoch
        if step > self.total_iters:
            return rates_of(self.optimizer)
        change = self._factor(step) / self._factor(step - 1) if step else self.start_factor
        return [lr * change for lr in rates_of(self.optimizer)]

    def _factor(self, step: int) -> float:
        done = step / self.total_iters
        return (1 - done) * self.start_factor + done * self.end_factor  # exact at both ends


class CosineAnnealingLR(LRScheduler):
    """Lowers the learning rate to `eta_min` along half a cosine wave of `T_max` steps.

    After t calls of `step`:

        lr = eta_min + (initial_lr - eta_min) (1 + cos(pi t / T_max)) / 2

    After `T_max` steps, the learning rate rises again.

    >>> optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    >>> scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=4)
    >>> for epoch in range(5):
    ...     print(round(scheduler.get_last_lr()[0], 2), end=" ")
    ...     optimizer.step()
    ...     scheduler.step()
    1.0 0.85 0.5 0.15 0.0
    """

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max = T_max
        self.eta_min = eta_min
        rates = rates_of(optimizer)
        super().__init__(optimizer, last_epoch)
        set_rates(optimizer, rates)  # as in PyTorch, resuming keeps the saved learning rates
        self._last_lr = rates

    def get_lr(self) -> list[float]:
        """The current learning rates, moved one step along the cosine wave."""
        step = self.last_epoch
        lowest = self.eta_min
        rates = rates_of(self.optimizer)
        if step == 0:
            return rates
        now = half_cosine(step / self.T_max)
        before = half_cosine((step - 1) / self.T_max)
        if (step - 1) % (2 * self.T_max) == self.T_max:  # `before` is 0: avoid dividing by it
            return [lr + (base - lowest) * now for lr, base in zip(rates, self.base_lrs)]
        return [lowest + (lr - lowest) * now / before for lr in rates]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Cosine annealing that restarts from the initial learning rate at the end of each cycle.

    In each cycle, the learning rate falls towards `eta_min` along half a cosine wave. The first
    cycle has `T_0` steps. Each later cycle has `T_mult` times as many steps as the one before.
    """

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0
    ) -> None:
        if min(T_0, T_mult) < 1:
            raise ValueError(f"T_0 and T_mult must be at least 1, got {T_0} and {T_mult}")
        self.T_0 = T_0
        self.T_mult = T_mult
        self.eta_min = eta_min
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        """`eta_min + (initial_lr - eta_min) (1 + cos(pi t / T)) / 2`, at step t of a cycle of T."""
        step, length = self._place_in_wave()
        height = half_cosine(step / length)
        return [self.eta_min + (lr - self.eta_min) * height for lr in self.base_lrs]

    def state_dict(self) -> dict[str, Any]:
        """The settings and progress. PyTorch resumes at step `T_cur` of a cycle of `T_i` steps."""
        step, length = self._place_in_wave()
        return {**super().state_dict(), "T_cur": step, "T_i": length}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume from a `state_dict()`. The position in the cycle is computed from `last_epoch`."""
        if state_dict.get("T_cur", 0) % 1:
            raise ValueError(
                "this state was saved after step(epoch) with a fraction of an epoch, "
                "which is not supported by tinygrad_nlp"
            )
        super().load_state_dict({k: v for k, v in state_dict.items() if k not in ("T_cur", "T_i")})

    def _place_in_wave(self) -> tuple[int, int]:
        """The number of steps taken in the current cycle, and the length of that cycle."""
        step = max(self.last_epoch, 0)  # it is -1 while it waits in PyTorch's SequentialLR
        length = self.T_0
        while step >= length:
            step -= length
            length *= self.T_mult
        return step, length


class SequentialLR(LRScheduler):
    """Runs several schedulers one after another, such as a warm-up and then a decay.

    `milestones` lists the steps at which the next scheduler takes over. Each scheduler starts from
    the initial learning rate.
    """

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int]
    ) -> None:
        if len(milestones) != len(schedulers) - 1:
            raise ValueError("SequentialLR needs one milestone fewer than it has schedulers")
        self._schedulers = list(schedulers)
        self._milestones = list(milestones)
        super().__init__(optimizer)

    @records_last_lr
    def step(self) -> None:
        """Take a step of the current scheduler. At a milestone, start the next scheduler."""
        self.last_epoch += 1
        current = self._schedulers[bisect.bisect_right(self._milestones, self.last_epoch)]
        if self.last_epoch in (0, *self._milestones):
            # PyTorch's state has `base_lrs` only for the schedules inside, so theirs are used.
            first_rates = getattr(current, "base_lrs", self.base_lrs)
            set_rates(self.optimizer, first_rates if self.last_epoch else self.base_lrs)
            current.last_epoch = -1
        current.step()
        self._last_lr = rates_of(self.optimizer)

    def state_dict(self) -> dict[str, Any]:
        """The progress of this scheduler and of each scheduler inside it, for a checkpoint."""
        return {**super().state_dict(), "_schedulers": [s.state_dict() for s in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume from a `state_dict()`, and restore each scheduler inside this one too."""
        for scheduler, state in zip(self._schedulers, state_dict["_schedulers"], strict=True):
            scheduler.load_state_dict(state)
        super().load_state_dict({**state_dict, "_schedulers": self._schedulers})


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the learning rate by `factor` when a metric stops improving.

    Call `step(metric)` after each epoch, for example with the validation loss. The learning rate is
    lowered after more than `patience` calls in a row without a new best value. Use `mode="min"` for
    a loss, and `mode="max"` for an accuracy.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float | Sequence[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        if mode not in ("min", "max") or threshold_mode not in ("rel", "abs") or factor >= 1:
            raise ValueError(
                "mode must be 'min' or 'max', threshold_mode 'rel' or 'abs', and factor below 1, "
                f"got {mode!r}, {threshold_mode!r} and {factor}"
            )
        self.optimizer = optimizer
        self.mode = mode
        self.factor = factor
        self.patience = patience
        self.threshold = threshold
        self.threshold_mode = threshold_mode
        self.cooldown = cooldown
        self.eps = eps
        self.min_lrs = (
            list(min_lr) if isinstance(min_lr, Sequence) else [min_lr] * len(optimizer.param_groups)
        )
        self.best = math.inf if mode == "min" else -math.inf
        self.last_epoch = self.num_bad_epochs = self.cooldown_counter = 0
        self._last_lr = rates_of(optimizer)

    @records_last_lr
    def step(self, metrics: SupportsFloat) -> None:  # type: ignore[override]
        """Record a metric, such as the validation loss, and lower the learning rate if needed."""
        self.last_epoch += 1
        self._last_lr = rates_of(self.optimizer)
        sign = -1 if self.mode == "min" else 1
        margin = sign * self.threshold
        needed = self.best * (1 + margin) if self.threshold_mode == "rel" else self.best + margin
        self.num_bad_epochs += 1
        if sign * float(metrics) > sign * needed:
            self.best = float(metrics)
            self.num_bad_epochs = 0
        if self.cooldown_counter:
            self.cooldown_counter -= 1
            self.num_bad_epochs = 0
        if self.num_bad_epochs > self.patience:
            self.cooldown_counter = self.cooldown
            self.num_bad_epochs = 0
            set_rates(self.optimizer, self.get_lr())
            self._last_lr = rates_of(self.optimizer)

    def get_lr(self) -> list[float]:
        """The learning rates after one more reduction: times `factor`, but at least `min_lr`."""
        rates = rates_of(self.optimizer)
        lowered = [max(lr * self.factor, low) for lr, low in zip(rates, self.min_lrs, strict=True)]
        return [new if old - new > self.eps else old for old, new in zip(rates, lowered)]


def _attributes_to_save(factor: Callable[[int], float]) -> dict[str, Any] | None:
    """None for a function. A callable object may have state, so its data attributes are saved."""
    if isinstance(factor, FunctionType) or not hasattr(factor, "__dict__"):
        return None
    return {name: value for name, value in vars(factor).items() if _is_data(value)}


def _is_data(value: Any) -> bool:
    """True for numbers, text, tensors and containers of them. False for a model or a function."""
    if isinstance(value, dict):
        return _is_data(list(value.items()))
    if isinstance(value, list | tuple | set | deque):
        return all(map(_is_data, value))
    return isinstance(value, int | float | str | Tensor | np.ndarray | np.generic | None)
