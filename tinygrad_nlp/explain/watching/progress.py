"""Looks for the reason why the loss did not fall.

Symptoms such as large updates or dead units are reported only if the loss stays high.
"""

import math
from itertools import pairwise
from statistics import fmean, median

from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.labels import Labels, norm
from tinygrad_nlp.explain.units import norms_by_layer, stuck_units
from tinygrad_nlp.explain.watching.checks import CannotCheck
from tinygrad_nlp.explain.watching.places import Place
from tinygrad_nlp.explain.watching.step import Step, ids_of
from tinygrad_nlp.explain.watching.targets import Targets
from tinygrad_nlp.explain.watching.weights import Movement, sample
from tinygrad_nlp.ops import matrix

FEWEST_UPDATES = 20  # a correct run may need this many updates before its loss falls
PATIENCE = 200  # updates at the baseline before we report it: most plateaus end sooner
WINDOW_SHARE = 0.2  # the fraction of the passes that is averaged, since one batch's loss is noisy
SMALLEST_WINDOW = 5  # passes, for the same reason
END_SHARE = 0.1  # the final loss is the mean over this fraction of the passes

# The `level` is the final loss divided by the baseline: the loss of a model that ignores its input.
LEARNED = 0.5  # below this level, the run works, even if it wastes passes
LEARNING = 0.7  # below this level, any symptom has done little harm
STUCK = 0.9  # above this level, the model has learned almost nothing
AT_CHANCE = 0.97  # above this level, the improvement could be noise
WORSE = 1.2  # above this level, the model is clearly worse than the baseline
FAR_WORSE = 1.5  # above this level, the model never recovered from a bad initialization

BLOWN_UP = 3  # loss / first loss: no batch of a correct run is this much harder than the first
SURE_AND_WRONG = 10  # first loss / baseline: usual initial weights give 1 to 3
OVERFLOWING = 20  # loss / first loss before a NaN: training diverged, and no single op is at fault
LAST_BEFORE_NAN = 3  # passes to look at, since a diverging loss goes up and down
FLAT = 0.95  # final loss / early loss: above this, the loss falls too slowly
STILL_FALLING = 0.01  # fall in level between windows: noise does not cause it twice in a row
LAST_WINDOWS = 3  # three windows give those two falls

WASTED_PER_UPDATE = 3  # a script may skip some updates on purpose, but not most of them
EARLY_SHARE = 0.25  # two inspections follow this fraction of the run, the first in its first half
SPENT_RATE = 1e-3  # learning rate / its maximum: a schedule should reach this only at its end
LARGE_STRIDE = 0.5  # norm(one update) / norm(weights): a few hundredths is normal
HUGE_STRIDE = 1.0  # one update has replaced the weight matrix
SHORT_WAY = 0.05  # norm(total change) / norm(weights): below this, they are still almost random
LONG_WAY = 10  # the same ratio: only a learning rate that is too high goes this far
SHRUNK = 0.2  # final norm / initial norm: only weight decay makes most matrices this small
LARGE_INPUT = 30  # initial weights are made for inputs of about 1, and cope with 10


class Progress:
    """The history of one loss, which belongs to one line that calls `backward()`."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.losses: list[float] = []
        self.rates: dict[int, float] = {}  # by the number of the pass
        self.targets = Targets()
        self.bad_start: list[Finding] = []
        self.symptoms: list[Finding] = []

    def inspect(self, step: Step, names: Labels) -> list[Finding]:
        """The symptoms in this pass. They become findings only if the loss stays high."""
        symptoms = _symptoms(step, names)
        if len(self.losses) == 1:
            self.bad_start = _large_inputs(step) + symptoms
        return symptoms

    def not_finite(self) -> Finding:
        *before, _ = self.losses
        if len(before) > 1 and max(before[-LAST_BEFORE_NAN:]) > OVERFLOWING * abs(before[0]):
            return self._too_high(f"the loss grew from {before[0]:.3g} until it overflowed")
        return self.place.finding(
            "not-finite",
            f"the loss is NaN or infinite in backward pass {len(self.losses)}, so its gradients "
            "are useless. To find the op that causes it, run the training under "
            "torch.autograd.detect_anomaly().",
        )

    @property
    def last_losses(self) -> list[float]:
        return self.losses[-math.ceil(END_SHARE * len(self.losses)) :]

    @property
    def _window(self) -> int:
        return max(SMALLEST_WINDOW, int(WINDOW_SHARE * len(self.losses)))

    @property
    def _late(self) -> float:
        return fmean(self.losses[-self._window :])

    @property
    def _course(self) -> str:
        return f"the loss went from {self.losses[0]:.3g} to {fmean(self.last_losses):.3g}"

    def verdict(self, movement: Movement, updates: int) -> Finding | None:
        if len(self.losses) < FEWEST_UPDATES:
            raise CannotCheck(f"fewer than {FEWEST_UPDATES} updates seen")
        if self.losses[0] <= 0:
            raise CannotCheck("the first loss is not above 0")
        chance, _ = self.targets.guesses() or (None, None)
        level = self._late / (chance or self.losses[0])
        if level > LEARNED and movement.wasted > WASTED_PER_UPDATE * movement.updates > 0:
            return self.place.finding(
                "no-update",
                f"the gradients of {movement.wasted} backward passes were cleared before they "
                "changed any weight. Call optimizer.step() before each zero_grad(), and check that "
                "no scheduler sets the learning rate to 0.",
            )
        if updates < FEWEST_UPDATES:
            raise CannotCheck(f"fewer than {FEWEST_UPDATES} updates seen")
        if level >= LEARNING and (cause := self._early_cause(movement, chance, level)):
            return cause
        is_stuck = level > (BLOWN_UP if chance is None else STUCK)
        if is_stuck and (cause := self._cause_in_weights(movement)):
            return cause
        if updates >= PATIENCE and self._is_guessing(level):
            return self.symptoms[0] if self.symptoms else self._not_learning()
        return None

    def _early_cause(
        self, movement: Movement, chance: float | None, level: float
    ) -> Finding | None:
        """Looks for a cause in the schedule, the initialization or the first updates."""
        first = self.losses[0]
        rates = [rate for at, rate in self.rates.items() if at > EARLY_SHARE * len(self.losses)]
        if len(rates) > 1 and max(rates) < SPENT_RATE * max(self.rates.values()):
            return self.place.finding(
                "rate-too-low",
                f"{self._course}, and the learning rate had fallen to {rates[0]:.2g} in the first "
                "half of the run. If your scheduler counts epochs, call scheduler.step() once per "
                "epoch, not after each batch.",
            )
        if self.bad_start:
            return self.bad_start[0]
        if chance and first > SURE_AND_WRONG * chance and level > FAR_WORSE:
            return self.place.finding(
                "large-scores",
                f"{self._course}, but a uniform guess would give {chance:.3g}. The initial logits "
                "are too large, so the model starts with confident wrong predictions. Use smaller "
                "initial weights, or normalize the inputs.",
            )
        next_losses = self.losses[1 : 1 + SMALLEST_WINDOW]
        has_jumped = median(next_losses) > BLOWN_UP * max(first, chance or first)
        is_worse = level > (BLOWN_UP if chance is None else WORSE)
        if movement.largest_stride > LARGE_STRIDE and (has_jumped or is_worse):
            return self._too_high(self._course)
        return None

    def _cause_in_weights(self, movement: Movement) -> Finding | None:
        histories = [h for h in movement.histories.values() if h.distance is not None]
        if not histories:
            return None
        way = max(history.distance or 0 for history in histories)
        if way < SHORT_WAY and self._late > FLAT * fmean(self.losses[: self._window]):
            return self.place.finding(
                "rate-too-low",
                f"{self._course}, and no weight matrix changed by more than {100 * way:.2g}% in "
                "the whole run. The updates are too small. Raise the learning rate, or check its "
                "scheduler and any gradient clipping.",
            )
        if median(norm(sample(h.weight.array)) / norm(h.first) for h in histories) < SHRUNK:
            return self.place.finding(
                "weights-shrink",
                f"{self._course}, and the weights shrank towards zero, so the model cannot fit the "
                "data. Lower the optimizer's weight_decay.",
            )
        if movement.largest_stride > HUGE_STRIDE and (self.symptoms or way > LONG_WAY):
            return self._too_high(self._course)
        return self.symptoms[0] if self.symptoms else None

    def _is_guessing(self, level: float) -> bool:
        """Whether the model has learned nothing but the class frequencies."""
        end, window = len(self.losses), self._window
        ends = [end - back * window for back in reversed(range(LAST_WINDOWS))]
        found = [self.targets.against_guess(until - window, until) for until in ends]
        levels = [one for one in found if one is not None]
        if len(levels) < LAST_WINDOWS or levels[-1] <= AT_CHANCE:
            return False
        if AT_CHANCE < level < WORSE:
            return True
        # A correct run passes this level on its way down.
        is_falling = all(before - after > STILL_FALLING for before, after in pairwise(levels))
        return self.targets.knows_frequencies and not is_falling and levels[-1] < WORSE

    def _not_learning(self) -> Finding:
        return self.place.finding(
            "not-learning",
            f"{self._course}, which is no better than a model that ignores its input, although the "
            "weights change. Check that inputs and labels are shuffled together, and that the "
            "model is powerful enough for the task.",
        )

    def _too_high(self, course: str) -> Finding:
        advice = "The updates are too large. Divide the learning rate by 10 or more."
        return self.place.finding("rate-too-high", f"{course}. {advice}")


def _symptoms(step: Step, names: Labels) -> list[Finding]:
    found = [step.finding(f.kind, f.message, node) for node, f in stuck_units(step.nodes, names)]
    layers = {
        names.of(leaf): (weight, step.gradients[leaf])
        for leaf, weight in step.weights.items()
        if leaf in step.gradients
    }
    return found + [step.place.finding(f.kind, f.message) for f in norms_by_layer(layers)]


def _large_inputs(step: Step) -> list[Finding]:
    for entry in step.entries:
        if ids_of(entry) is None and not isinstance(entry.op, matrix.Pool):
            inputs = entry.saved[1]
            if (size := norm(inputs) / math.sqrt(inputs.size)) > LARGE_INPUT:
                message = (
                    f"the inputs of this layer have a typical size of {size:.3g}, but its initial "
                    "weights are made for inputs of about 1. This makes training unstable. "
                    "Standardize each feature: subtract its mean, and divide by its standard "
                    "deviation."
                )
                return [step.finding("unscaled-input", message, entry)]
    return []
