"""Learning-rate schedules. Call `scheduler.step()` after `optimizer.step()`, or after an epoch."""

import bisect
import math
from collections.abc import Callable, Sequence
from typing import Any, SupportsFloat

from tinygrad_nlp.optim.optimizer import Optimizer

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


class LRScheduler:
    """Changes an optimizer's learning rates during training. A subclass gives `get_lr`.

    `last_epoch` counts your calls of `step`, and `base_lrs` has each group's first learning rate.
    """

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        """To resume, load the optimizer's state first, and pass the `last_epoch` that was done."""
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

    def step(self) -> None:
        """Count one more step, and set each group's learning rate to what `get_lr` gives."""
        self.last_epoch += 1
        _set_rates(self.optimizer, self.get_lr())

    def get_last_lr(self) -> list[float]:
        """The current learning rate of each parameter group."""
        return [group["lr"] for group in self.optimizer.param_groups]

    def state_dict(self) -> dict[str, Any]:
        """The settings and progress, for a checkpoint. It has no optimizer and no functions."""
        return {k: v for k, v in vars(self).items() if k not in ("optimizer", "lr_lambdas")}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Continue from a `state_dict()`. The learning rates are in the optimizer's own state."""
        # PyTorch saves None in place of each function.
        vars(self).update({k: v for k, v in state_dict.items() if k != "lr_lambdas"})


_LRScheduler = LRScheduler  # its old name, which many courses subclass


class LambdaLR(LRScheduler):
    """lr = the first lr * lr_lambda(t), after t calls of `step`.

    A list of functions gives each parameter group its own.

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
        """Each group's first learning rate, times its `lr_lambda(last_epoch)`."""
        return [lr * factor(self.last_epoch) for lr, factor in zip(self.base_lrs, self.lr_lambdas)]


class WarmupDecayLR(LambdaLR):
    """Raises the learning rate linearly for `warmup_steps`, and then follows `decay`.

    "linear" and "cosine" lower it to 0 at `total_steps`, and "constant" keeps it. The warm-up
    avoids large steps while Adam's running means are still poor estimates.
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
            return {"constant": 1, "linear": 1 - done, "cosine": _half_cosine(done)}[decay]

        super().__init__(optimizer, factor)


# The next five scale the current learning rate, not the first one, so schedules can be combined.


class StepLR(LRScheduler):
    """Multiplies the learning rate by `gamma` every `step_size` steps.

    After t calls of `step`, lr = the first lr * gamma^(t // step_size).

    >>> optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    >>> scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=2, gamma=0.5)
    >>> for epoch in range(5):
    ...     print(scheduler.get_last_lr(), end=" ")
    ...     optimizer.step()
    ...     scheduler.step()
    [1.0] [1.0] [0.5] [0.5] [0.25]
    """

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        """The current learning rates, times `gamma` if another `step_size` steps have passed."""
        is_due = self.last_epoch > 0 and self.last_epoch % self.step_size == 0
        return [lr * self.gamma if is_due else lr for lr in self.get_last_lr()]


class MultiStepLR(LRScheduler):
    """Multiplies the learning rate by `gamma` at each step that is listed in `milestones`."""

    def __init__(self, optimizer: Optimizer, milestones: Sequence[int], gamma: float = 0.1) -> None:
        self.milestones, self.gamma = list(milestones), gamma
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        """The current learning rates, times `gamma` if this step is a milestone."""
        factor = self.gamma ** self.milestones.count(self.last_epoch)
        return [lr * factor for lr in self.get_last_lr()]


class ExponentialLR(StepLR):
    """Multiplies the learning rate by `gamma` at every step."""

    def __init__(self, optimizer: Optimizer, gamma: float) -> None:
        super().__init__(optimizer, 1, gamma)


class LinearLR(LRScheduler):
    """Scales the learning rate by a factor that changes linearly: a warm-up, or a decay.

    The factor goes from `start_factor` to `end_factor` in `total_iters` steps, and stays there.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
    ) -> None:
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ValueError("start_factor must be in (0, 1], and end_factor in [0, 1]")
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        """The current learning rates, times this step's factor, divided by the last step's."""
        step = self.last_epoch
        if step > self.total_iters:
            return self.get_last_lr()
        change = self._factor(step) / self._factor(step - 1) if step else self.start_factor
        return [lr * change for lr in self.get_last_lr()]

    def _factor(self, step: int) -> float:
        done = step / self.total_iters
        return (1 - done) * self.start_factor + done * self.end_factor  # exact at both ends


class CosineAnnealingLR(LRScheduler):
    """Lowers the learning rate to `eta_min` along half a cosine wave of `T_max` steps.

    After t calls of `step`, lr = eta_min + (the first lr - eta_min) (1 + cos(pi t / T_max)) / 2.
    After `T_max` steps, it rises again.

    >>> optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0)
    >>> scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=4)
    >>> for epoch in range(5):
    ...     print(round(scheduler.get_last_lr()[0], 2), end=" ")
    ...     optimizer.step()
    ...     scheduler.step()
    1.0 0.85 0.5 0.15 0.0
    """

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        """The current learning rates, moved one step along the cosine wave."""
        step, floor, rates = self.last_epoch, self.eta_min, self.get_last_lr()
        if step == 0:
            return rates
        now, before = _half_cosine(step / self.T_max), _half_cosine((step - 1) / self.T_max)
        if (step - 1) % (2 * self.T_max) == self.T_max:  # at the floor, no ratio leads back up
            return [lr + (base - floor) * now for lr, base in zip(rates, self.base_lrs)]
        return [floor + (lr - floor) * now / before for lr in rates]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Lowers the learning rate towards `eta_min` along half a cosine wave, and then starts again.

    The first wave takes `T_0` steps, and each later one `T_mult` times as many as the one before.
    """

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0
    ) -> None:
        if min(T_0, T_mult) < 1:
            raise ValueError(f"T_0 and T_mult must be at least 1, got {T_0} and {T_mult}")
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        """eta_min + (the first lr - eta_min) (1 + cos(pi t / T)) / 2, at step t of a wave of T."""
        step, length = self.last_epoch, self.T_0
        while step >= length:
            step, length = step - length, length * self.T_mult
        height = _half_cosine(step / length)
        return [self.eta_min + (lr - self.eta_min) * height for lr in self.base_lrs]


class OneCycleLR(LRScheduler):
    """The learning rate rises to `max_lr` and falls to almost 0. The momentum does the opposite.

    The rise takes the share `pct_start` of the steps. Call `step` after every batch.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float = 0.85,
        max_momentum: float = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
    ) -> None:
        self.total_steps = total_steps or (epochs or 0) * (steps_per_epoch or 0)
        if self.total_steps < 1 or anneal_strategy not in ("cos", "linear"):
            raise ValueError("OneCycleLR needs its number of steps, and 'cos' or 'linear'")
        self.peak, self.is_cosine = pct_start * self.total_steps - 1, anneal_strategy == "cos"
        self.factors = [1, div_factor, 1 / final_div_factor]  # at the start, the peak and the end
        self.momenta = [max_momentum, base_momentum, max_momentum] * cycle_momentum
        peaks = max_lr if isinstance(max_lr, Sequence) else [max_lr] * len(optimizer.param_groups)
        for group, peak in zip(optimizer.param_groups, peaks, strict=True):
            group["initial_lr"] = peak / div_factor
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        """The learning rates at this point of the cycle. Past `total_steps`, it is an error."""
        if self.last_epoch > self.total_steps:
            raise ValueError(f"OneCycleLR was made for {self.total_steps} steps, and got more")
        return [lr * self._now(self.factors) for lr in self.base_lrs]

    def step(self) -> None:
        """Set the next learning rate, and with `cycle_momentum` the momentum (Adam's beta1)."""
        super().step()
        for group in self.optimizer.param_groups if self.momenta else ():
            if "betas" in group:
                group["betas"] = (self._now(self.momenta), group["betas"][1])
            else:
                group["momentum"] = self._now(self.momenta)

    def _now(self, values: list[float]) -> float:
        falls = self.last_epoch > self.peak
        start, end = (self.peak, self.total_steps - 1) if falls else (0, self.peak)
        done = (self.last_epoch - start) / (end - start)
        left = _half_cosine(done) if self.is_cosine else 1 - done
        return left * values[falls] + (1 - left) * values[falls + 1]


class SequentialLR(LRScheduler):
    """One schedule after another. Each begins at its milestone, from the first learning rate."""

    def __init__(
        self, optimizer: Optimizer, schedulers: Sequence[LRScheduler], milestones: Sequence[int]
    ) -> None:
        if len(milestones) != len(schedulers) - 1:
            raise ValueError("SequentialLR needs one milestone fewer than it has schedulers")
        self._schedulers, self._milestones = list(schedulers), list(milestones)
        super().__init__(optimizer)

    def step(self) -> None:
        """Take a step of the current schedule, or at a milestone begin the next one."""
        self.last_epoch += 1
        current = self._schedulers[bisect.bisect_right(self._milestones, self.last_epoch)]
        if self.last_epoch in (0, *self._milestones):
            _set_rates(self.optimizer, self.base_lrs)
            current.last_epoch = -1
        current.step()

    def state_dict(self) -> dict[str, Any]:
        """Its own progress and that of each schedule, for a checkpoint."""
        return {**super().state_dict(), "_schedulers": [s.state_dict() for s in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Continue from a `state_dict()`, and restore each schedule too."""
        for scheduler, state in zip(self._schedulers, state_dict["_schedulers"], strict=True):
            scheduler.load_state_dict(state)
        super().load_state_dict({**state_dict, "_schedulers": self._schedulers})


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the learning rate by `factor` when a metric stops improving.

    That is after more than `patience` calls of `step(metric)` in a row with no new best value.
    Use `mode="min"` for a loss, and `mode="max"` for an accuracy.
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
                "mode must be 'min' or 'max', threshold_mode 'rel' or 'abs', and factor below 1"
            )
        self.optimizer, self.mode, self.factor, self.patience = optimizer, mode, factor, patience
        self.threshold, self.threshold_mode, self.cooldown, self.eps = (
            threshold,
            threshold_mode,
            cooldown,
            eps,
        )
        self.min_lrs = (
            list(min_lr) if isinstance(min_lr, Sequence) else [min_lr] * len(optimizer.param_groups)
        )
        self.best = math.inf if mode == "min" else -math.inf
        self.last_epoch = self.num_bad_epochs = self.cooldown_counter = 0

    def step(self, metrics: SupportsFloat) -> None:  # type: ignore[override]
        """Record a value, such as the validation loss, and lower the learning rate if it is due."""
        self.last_epoch += 1
        sign = -1 if self.mode == "min" else 1
        margin = sign * self.threshold
        needed = self.best * (1 + margin) if self.threshold_mode == "rel" else self.best + margin
        self.num_bad_epochs += 1
        if sign * float(metrics) > sign * needed:
            self.best, self.num_bad_epochs = float(metrics), 0
        if self.cooldown_counter:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            _set_rates(self.optimizer, self.get_lr())

    def get_lr(self) -> list[float]:
        """The learning rates after one more reduction: times `factor`, but at least `min_lr`."""
        rates = self.get_last_lr()
        lowered = [max(lr * self.factor, low) for lr, low in zip(rates, self.min_lrs, strict=True)]
        return [new if old - new > self.eps else old for old, new in zip(rates, lowered)]


def _half_cosine(done: float) -> float:
    return (1 + math.cos(math.pi * done)) / 2


def _set_rates(optimizer: Optimizer, rates: list[float]) -> None:
    for group, lr in zip(optimizer.param_groups, rates):
        group["lr"] = lr
