"""Counts the targets of a loss, and computes its baselines.

A baseline, or "guess", is the loss of a model that ignores its input. The blind guess gives every
class the same probability. The informed guess uses the class frequencies.
"""

import math
from statistics import fmean
from typing import NamedTuple

import numpy as np

from tinygrad_nlp.explain.watching.objectives import Form, Objective
from tinygrad_nlp.ops import Array

SUREST = 1e-6  # the smallest probability in a guess, which keeps its loss finite
UNTRAINED = 0.5  # loss / baseline. Below this, a penalty term could be most of the script's loss.
FEWEST_OF_A_CLASS = 10  # with fewer targets per class on average, the frequencies overfit


class Tally(NamedTuple):
    """One pass. The last three are sums over the targets that counted."""

    number: int
    loss: float  # as the script has it: it may be a mean or a sum, and have other terms
    own: float  # the model's loss
    blind: float  # the loss of predicting equal probabilities for all classes
    informed: float  # the loss of predicting the class frequencies, or the targets' mean


class Targets:
    def __init__(self) -> None:
        self.tallies: list[Tally] = []
        self.passes = 0
        self.total = 0
        self.counted = 0
        self.frequencies: dict[int, Array] = {}  # of each class, by the number of classes
        self._sums: dict[Form, tuple[float, int]] = {}  # of the other targets, and their number

    def add(self, number: int, loss: float, objectives: list[Objective]) -> None:
        self.passes += 1
        own = blind = informed = 0.0
        for objective in objectives:
            if objective.targets is None or objective.losses is None:
                continue
            targets, losses = objective.targets.reshape(-1), objective.losses.reshape(-1)
            self.total += len(targets)
            if objective.counts is not None:
                targets, losses = targets[objective.counts], losses[objective.counts]
            self.counted += len(targets)
            if len(targets):
                guesses = self._guesses(objective, targets)
                own += float(losses.sum(dtype=np.float64))
                blind += guesses[0]
                informed += guesses[1]
        if 0 < own < math.inf and blind > 0:
            self.tallies.append(Tally(number, loss, own, blind, informed))

    def _guesses(self, objective: Objective, targets: Array) -> tuple[float, float]:
        """The blind and the informed guess, on the same targets as the model's loss."""
        if objective.form is Form.CLASSES:
            classes = objective.scores.shape[1]
            seen = self.frequencies.get(classes, 0) + np.bincount(targets, minlength=classes)
            self.frequencies[classes] = seen
            surprise = -np.log(seen[targets] / seen.sum())
            return len(targets) * math.log(classes), float(surprise.sum())
        batch_sum = float(targets.sum(dtype=np.float64))
        total, count = self._sums.get(objective.form, (0.0, 0))
        self._sums[objective.form] = total + batch_sum, count + len(targets)
        mean = (total + batch_sum) / (count + len(targets))
        if objective.form is Form.YES_OR_NO:
            yes = min(max(mean, SUREST), 1 - SUREST)
            surprise = -batch_sum * math.log(yes) - (len(targets) - batch_sum) * math.log(1 - yes)
            return len(targets) * math.log(2), surprise
        power = 2 if objective.form is Form.SQUARED_ERROR else 1
        error = float((np.abs(targets - mean) ** power).sum(dtype=np.float64))
        return error, error

    @property
    def knows_frequencies(self) -> bool:
        return all(
            seen.sum() >= FEWEST_OF_A_CLASS * np.count_nonzero(seen)
            for seen in self.frequencies.values()
        )

    def against_guess(self, after: int, until: int) -> float | None:
        """The model's loss divided by that of the informed guess, in these passes."""
        tallies = [tally for tally in self.tallies if after < tally.number <= until]
        informed = sum(tally.informed for tally in tallies)
        return sum(tally.own for tally in tallies) / informed if informed > 0 else None

    def guesses(self) -> tuple[float, float] | None:
        """The losses of the blind and of the informed guess, on the scale of the script's loss."""
        if not self.tallies or self.tallies[0].loss <= 0:
            return None
        early = [t for t in self.tallies if t.own >= UNTRAINED * t.blind] or self.tallies[:1]
        blind = fmean(tally.blind * tally.loss / tally.own for tally in early)
        later = self.tallies[len(self.tallies) // 2 :]  # when the frequencies are known
        return blind, blind * sum(t.informed for t in later) / sum(t.blind for t in later)
