"""The one-cycle scheduler, which changes the momentum as well as the learning rate."""

from collections.abc import Sequence
from typing import Any

from tinygrad_nlp.optim.blocks import Group
from tinygrad_nlp.optim.optimizer import Optimizer
from tinygrad_nlp.optim.scheduler import LRScheduler, half_cosine, records_last_lr


class OneCycleLR(LRScheduler):
    """The learning rate rises to `max_lr` and falls to almost 0. The momentum does the opposite.

    `pct_start` is the fraction of the steps in which the learning rate rises. Call `step` after
    every batch.

    As in PyTorch, the highest and lowest values are stored in the optimizer's parameter groups. The
    scheduler's own state only says with which of those values each phase begins and ends.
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
        if self.total_steps < 1:
            raise ValueError(
                "OneCycleLR needs its number of steps: pass total_steps, or both epochs and "
                "steps_per_epoch"
            )
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', got {anneal_strategy!r}")
        self._schedule_phases = _rise_and_fall(pct_start * self.total_steps - 1, self.total_steps)
        self._anneal_func_type = anneal_strategy
        self.cycle_momentum = cycle_momentum
        peaks = max_lr if isinstance(max_lr, Sequence) else [max_lr] * len(optimizer.param_groups)
        for group, peak in zip(optimizer.param_groups, peaks, strict=True):
            first = peak / div_factor
            group.update(initial_lr=first, max_lr=peak, min_lr=first / final_div_factor)
            if cycle_momentum:
                group.update(max_momentum=max_momentum, base_momentum=base_momentum)
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        """The learning rates at this step. After `total_steps` steps, it raises an error."""
        if self.last_epoch > self.total_steps:
            raise ValueError(
                f"OneCycleLR was made for {self.total_steps} steps, but step() was called more "
                "often: pass a larger total_steps"
            )
        self._convert_old_state()  # if `__setstate__` could not
        return [self._now("lr", group) for group in self._groups()]

    @records_last_lr
    def step(self) -> None:
        """Set the next learning rate, and with `cycle_momentum` the momentum (Adam's beta1)."""
        super().step()
        for group in self._groups() if self.cycle_momentum else ():
            if "betas" in group:
                group["betas"] = (self._now("momentum", group), *group["betas"][1:])
            else:
                group["momentum"] = self._now("momentum", group)

    def state_dict(self) -> dict[str, Any]:
        """The phases and the progress. To resume, you need the optimizer's state too."""
        return {**super().state_dict(), "use_beta1": "betas" in self.optimizer.param_groups[0]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume from a `state_dict()`. Load the optimizer's state too, before or after."""
        super().load_state_dict(state_dict)
        self._convert_old_state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # An optimizer that refers to its scheduler is not completely unpickled yet.
        if hasattr(self.optimizer, "param_groups"):
            self._convert_old_state()

    def _groups(self) -> list[Group]:
        """The parameter groups that existed at the start. A later group keeps its learning rate."""
        return self.optimizer.param_groups[: len(self.base_lrs)]

    def _now(self, setting: str, group: Group) -> float:
        """The group's "lr" or "momentum" at this step."""
        start_step = 0
        for phase in self._schedule_phases:
            if self.last_epoch <= phase["end_step"] or phase is self._schedule_phases[-1]:
                break
            start_step = phase["end_step"]
        done = (self.last_epoch - start_step) / (phase["end_step"] - start_step)
        left = half_cosine(done) if self._anneal_func_type == "cos" else 1 - done
        start: float = group[phase[f"start_{setting}"]]
        end: float = group[phase[f"end_{setting}"]]
        return left * start + (1 - left) * end

    def _convert_old_state(self) -> None:
        """Convert an older checkpoint, whose scheduler held the start, peak and end values."""
        state = vars(self)
        if not state.keys() >= {"peak", "is_cosine", "factors", "momenta"}:
            return
        self._schedule_phases = _rise_and_fall(state.pop("peak"), self.total_steps)
        self._anneal_func_type = "cos" if state.pop("is_cosine") else "linear"
        factors = state.pop("factors")
        momenta = state.pop("momenta")
        self.cycle_momentum = bool(momenta)
        for group, first in zip(self.optimizer.param_groups, self.base_lrs):
            group.update(initial_lr=first, max_lr=first * factors[1], min_lr=first * factors[2])
            if momenta:
                group.update(max_momentum=momenta[0], base_momentum=momenta[1])


def _rise_and_fall(peak_step: float, total_steps: int) -> list[dict[str, Any]]:
    """The two phases. Each names the entries of a parameter group that it moves between."""
    rise = {
        "end_step": float(peak_step),
        "start_lr": "initial_lr",
        "end_lr": "max_lr",
        "start_momentum": "max_momentum",
        "end_momentum": "base_momentum",
    }
    fall = {
        "end_step": total_steps - 1,
        "start_lr": "max_lr",
        "end_lr": "min_lr",
        "start_momentum": "base_momentum",
        "end_momentum": "max_momentum",
    }
    return [rise, fall]
