"""Why did the loss not fall? A large step or a dead unit is no fault in a run that learns."""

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

FEWEST_UPDATES = 20  # a sound run may need so many before its loss falls
PATIENCE = 200  # updates at chance, with no cause in sight: most plateaus end sooner
WINDOW_SHARE = 0.2  # of the passes are averaged, since one batch's loss is noisy
SMALLEST_WINDOW = 5  # passes, for the same reason
END_SHARE = 0.1  # of the passes, whose mean is shown as the loss at the end

# A loss's level is its size at the end, over that of a guess.
LEARNED = 0.5  # below it, the run works, even if it wastes passes
LEARNING = 0.7  # below it, whatever looks odd has done little harm
STUCK = 0.9  # above it, the model has learned next to nothing
AT_CHANCE = 0.97  # above it, what is gained could be noise
WORSE = 1.2  # above it, the model is worse than a guess, and not just noisy
FAR_WORSE = 1.5  # above it, a bad start was never made good
BLOWN_UP = 3  # times the first loss: no batch of a sound run is so much harder than the first
SURE_AND_WRONG = 10  # times a guess, at the start: usual starting weights give 1 to 3
OVERFLOWING = 20  # times the first loss, just before a NaN: it grew, and was no accident of one op
LAST_BEFORE_NAN = 3  # passes, since a loss that overshoots swings up and down
FLAT = 0.95  # of the early loss is left at the end: too slow a fall to wait for
STILL_FALLING = 0.01  # in level, from each window to the next: noise does not do it twice in a row
LAST_WINDOWS = 3  # which gives those two falls

WASTED_PER_UPDATE = 3  # passes: a script may skip some updates on purpose, but not most
EARLY_SHARE = 0.25  # of the run. Two inspections come after it, the first by half of the run.
SPENT_RATE = 1e-3  # of the largest rate: schedules end there, and should not be there early
LARGE_STRIDE = 0.5  # of a matrix's size, in one update: a sound one is a few hundredths
HUGE_STRIDE = 1.0  # one update has replaced the matrix
SHORT_WAY = 0.05  # of a matrix's size, in the whole run: it is still its random start
LONG_WAY = 10  # times a matrix's size: training does not take it so far, but overshooting does
SHRUNK = 0.2  # of the starting size: only weight decay pulls most matrices so low
LARGE_INPUT = 30  # layers start out made for inputs of about 1, and cope with 10


class Progress:
    """The course of one loss: that of one call of backward() in the script."""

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
            f"the loss is NaN or infinite in pass {len(self.losses)}. To see which op is the "
            "cause, run it under autograd.detect_anomaly().",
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
            raise CannotCheck(f"under {FEWEST_UPDATES} updates seen")
        if self.losses[0] <= 0:
            raise CannotCheck("the first loss is not above 0")
        chance, _ = self.targets.guesses() or (None, None)
        level = self._late / (chance or self.losses[0])
        if level > LEARNED and movement.wasted > WASTED_PER_UPDATE * movement.updates > 0:
            return self.place.finding(
                "no-update",
                f"{movement.wasted} backward passes were cleared without changing any weight. Call "
                "step() before each zero_grad(), and check that no schedule takes the rate to 0.",
            )
        if updates < FEWEST_UPDATES:
            raise CannotCheck(f"under {FEWEST_UPDATES} updates seen")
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
        """A schedule, a start or first updates that a run with a high loss did not get over."""
        first = self.losses[0]
        rates = [rate for at, rate in self.rates.items() if at > EARLY_SHARE * len(self.losses)]
        if len(rates) > 1 and max(rates) < SPENT_RATE * max(self.rates.values()):
            return self.place.finding(
                "rate-too-low",
                f"{self._course}, and the rate was down to {rates[0]:.2g} before half of the run. "
                "Is a schedule that counts epochs stepped after each batch?",
            )
        if self.bad_start:
            return self.bad_start[0]
        if chance and first > SURE_AND_WRONG * chance and level > FAR_WORSE:
            return self.place.finding(
                "large-scores",
                f"{self._course}, where a blind guess gives {chance:.3g}: the model starts out "
                "sure and wrong. Scale the starting weights or the inputs down.",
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
                f"{self._course}, and in the whole run no layer moved by more than {way:.2g} of "
                "its size. Raise the learning rate, or check its schedule and any clipping.",
            )
        if median(norm(sample(h.weight.array)) / norm(h.first) for h in histories) < SHRUNK:
            return self.place.finding(
                "weights-shrink",
                f"{self._course}, while the weights shrank towards zero. Lower the weight decay.",
            )
        if movement.largest_stride > HUGE_STRIDE and (self.symptoms or way > LONG_WAY):
            return self._too_high(self._course)
        return self.symptoms[0] if self.symptoms else None

    def _is_guessing(self, level: float) -> bool:
        """A model that ignores its input still learns how common each label is. Has it no more?"""
        end, window = len(self.losses), self._window
        ends = [end - back * window for back in reversed(range(LAST_WINDOWS))]
        found = [self.targets.against_guess(until - window, until) for until in ends]
        levels = [one for one in found if one is not None]
        if len(levels) < LAST_WINDOWS or levels[-1] <= AT_CHANCE:
            return False
        if AT_CHANCE < level < WORSE:
            return True
        # A sound run passes this level on its way down.
        is_falling = all(before - after > STILL_FALLING for before, after in pairwise(levels))
        return self.targets.knows_frequencies and not is_falling and levels[-1] < WORSE

    def _not_learning(self) -> Finding:
        return self.place.finding(
            "not-learning",
            f"{self._course}, which is no better than a guess that ignores the input, though the "
            "weights move. Check that inputs and labels are shuffled together, and that the "
            "model can express the task.",
        )

    def _too_high(self, course: str) -> Finding:
        advice = "the updates overshoot. Divide the learning rate by 10 or more."
        return self.place.finding("rate-too-high", f"{course}: {advice}")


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
                    f"this layer's inputs have a typical size of {size:.3g}, and its weights "
                    "expect about 1. Standardize each feature."
                )
                return [step.finding("unscaled-input", message, entry)]
    return []
