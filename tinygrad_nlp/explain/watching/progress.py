"""Why did the loss not fall? A large step or a dead unit is no fault in a run that learns."""

import math
from statistics import fmean, median

from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.labels import Labels, norm
from tinygrad_nlp.explain.units import norms_by_layer, stuck_units
from tinygrad_nlp.explain.watching.objectives import Objective
from tinygrad_nlp.explain.watching.places import Place
from tinygrad_nlp.explain.watching.step import Step, ids_of
from tinygrad_nlp.explain.watching.weights import Movement, sample
from tinygrad_nlp.ops import matrix

FEWEST_UPDATES = 20
PATIENCE = 200  # updates at chance, with no cause in sight
LARGE_STRIDE = 0.5  # of a matrix's size, in one update
SHORT_WAY = 0.05  # of a matrix's size, in the whole run
LARGE_INPUT = 30


class Progress:
    """The course of one loss: that of one call of backward() in the script."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.losses: list[float] = []
        self.rates: dict[int, float] = {}  # by the number of the pass
        self.chance: float | None = None  # the loss of a blind guess
        self.bad_start: list[Finding] = []
        self.symptoms: list[Finding] = []

    def inspect(self, step: Step, objectives: list[Objective], names: Labels) -> None:
        self.symptoms = _symptoms(step, names)
        if len(self.losses) == 1:
            self.bad_start = _large_inputs(step) + self.symptoms
            shares = [o.share_of_chance for o in objectives if o.share_of_chance is not None]
            if shares and step.loss > 0 and 0 < fmean(shares) < math.inf:
                self.chance = step.loss / fmean(shares)

    def not_finite(self) -> Finding:
        *before, _ = self.losses
        if len(before) > 1 and max(before[-3:]) > 20 * abs(before[0]):
            return self._too_high(f"the loss grew from {before[0]:.3g} until it overflowed")
        return self.place.finding(
            "not-finite",
            f"the loss is NaN or infinite in pass {len(self.losses)}. To see which op is the "
            "cause, run it under autograd.detect_anomaly().",
        )

    def verdict(self, movement: Movement, updates: int) -> Finding | None:
        if len(self.losses) < FEWEST_UPDATES or self.losses[0] <= 0:
            return None
        window = max(5, len(self.losses) // 5)
        first, early = self.losses[0], fmean(self.losses[:window])
        late = fmean(self.losses[-window:])
        level = late / (self.chance or first)
        course = f"the loss went from {first:.3g} to {late:.3g}"
        if level > 0.5 and movement.wasted > 3 * movement.updates > 0:
            return self.place.finding(
                "no-update",
                f"{movement.wasted} backward passes were cleared without changing any weight. Call "
                "step() before each zero_grad(), and check that no schedule takes the rate to 0.",
            )
        if level < 0.7 or updates < FEWEST_UPDATES:
            return None
        rates = [rate for number, rate in self.rates.items() if 4 * number > len(self.losses)]
        if len(rates) > 1 and max(rates) < 1e-3 * max(self.rates.values()):
            return self.place.finding(
                "rate-too-low",
                f"{course}, and the rate was down to {rates[0]:.2g} before half of the run. Is a "
                "schedule that counts epochs stepped after each batch?",
            )
        if self.bad_start:
            return self.bad_start[0]
        if self.chance and first > 10 * self.chance and level > 1.5:
            return self.place.finding(
                "large-scores",
                f"{course}, where a blind guess gives {self.chance:.3g}: the model starts out sure "
                "and wrong. Scale the starting weights or the inputs down.",
            )
        has_jumped = median(self.losses[1:6]) > 3 * max(first, self.chance or first)
        is_stuck = level > 0.9 and (self.chance is not None or level > 3)
        if movement.largest_stride > LARGE_STRIDE and (has_jumped or (is_stuck and level > 1.2)):
            return self._too_high(course)
        if not is_stuck:
            return None
        histories = [h for h in movement.histories.values() if h.distance is not None]
        if not histories:
            return None
        way = max(history.distance or 0 for history in histories)
        if way < SHORT_WAY and late > 0.95 * early:
            return self.place.finding(
                "rate-too-low",
                f"{course}, and in the whole run no layer moved by more than {way:.2g} of its "
                "size. Raise the learning rate, or check its schedule and any clipping.",
            )
        if median(norm(sample(h.weight.array)) / norm(h.first) for h in histories) < 0.2:
            return self.place.finding(
                "weights-shrink",
                f"{course}, while the weights shrank towards zero. Lower the weight decay.",
            )
        if movement.largest_stride > 2 * LARGE_STRIDE and (self.symptoms or way > 10):
            return self._too_high(course)
        if self.symptoms:
            return self.symptoms[0]
        if updates >= PATIENCE and 0.97 < level < 1.2:
            return self.place.finding(
                "not-learning",
                f"{course}, which is no better than guessing, though the weights move. Check that "
                "inputs and labels are shuffled together, and that the model can express the task.",
            )
        return None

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
