"""Early stopping: when training ends, and which epoch is kept."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

History: TypeAlias = Sequence[Mapping[str, float]]

# Counted in steps, since an epoch of 200 rows is only three of them.
FEWEST_STEPS, PATIENT_STEPS, SCHEDULED_STEPS = 90, 100, 500
MOST_EPOCHS = 200
SMALLEST_GAIN = 0.002


@dataclass(frozen=True)
class Stopping:
    """Train for `epochs`, or until `patience` epochs bring no gain in the validation `score`."""

    epochs: int
    score: str = "loss"
    patience: int | None = None
    earliest: int = 1  # the first epoch that may be kept: an earlier one may score well by luck

    @classmethod
    def automatic(cls, steps_per_epoch: int, score: str, has_schedule: bool) -> Self:
        def epochs_for(steps: int, fewest: int, most: int) -> int:
            return min(max(math.ceil(steps / steps_per_epoch), fewest), most)

        earliest = epochs_for(FEWEST_STEPS, 1, 10)
        if has_schedule:  # a learning rate schedule needs a fixed number of steps
            return cls(epochs_for(SCHEDULED_STEPS, 6, MOST_EPOCHS), score, None, earliest)
        return cls(MOST_EPOCHS, score, epochs_for(PATIENT_STEPS, 2, 20), earliest)

    def best_epoch(self, history: History) -> int:
        """Of equal scores, the lower loss wins."""
        eligible = history[self.earliest - 1 :] or history[-1:]
        best = max(eligible, key=lambda record: (self._merit(record), -record["validation_loss"]))
        return int(best["epoch"])

    def is_over(self, history: History) -> bool:
        return len(history) >= self.epochs or self._has_stalled(history)

    def was_cut_short(self, history: History) -> bool:
        """Whether the last epoch was the best, and more epochs could still improve on it."""
        is_perfect = 1 in (history[-1].get(f"validation_{s}") for s in ("accuracy", "micro_f1"))
        is_rising = self.best_epoch(history) == len(history) and not self._has_stalled(history)
        return is_rising and not is_perfect

    def _has_stalled(self, history: History) -> bool:
        merits = [self._merit(record) for record in history[self.earliest - 1 :]]
        if self.patience is None or len(merits) <= self.patience:
            return False
        return max(merits[-self.patience :]) < max(merits[: -self.patience]) + SMALLEST_GAIN

    def _merit(self, record: Mapping[str, float]) -> float:
        return record[f"validation_{self.score}"] * (-1 if self.score == "loss" else 1)
