"""Confidence intervals and Welch's t-test, for the scores of runs with different seeds."""

import math
import statistics
from collections.abc import Sequence

from tinygrad_nlp.support.browser import importing_for


def confidence_interval(scores: Sequence[float], level: float = 0.95) -> tuple[float, float] | None:
    """Student's t confidence interval for the mean of `scores`. None for fewer than two."""
    with importing_for("a confidence interval"):
        from scipy.special import stdtrit

    if len(scores) < 2:
        return None
    margin = float(stdtrit(len(scores) - 1, (1 + level) / 2)) * math.sqrt(_mean_variance(scores))
    return statistics.mean(scores) - margin, statistics.mean(scores) + margin


def welch_p_value(a: Sequence[float], b: Sequence[float]) -> float | None:
    """The p-value of Welch's two-sided t-test for two lists of scores.

    It is the probability of a gap at least this large between the means, if only the random seeds
    made the difference. The result is None if a list has fewer than two scores.

    The test is unpaired, because one seed gives two different models unrelated initial weights.
    """
    with importing_for("Welch's test"):
        from scipy.special import stdtr

    if min(len(a), len(b)) < 2:
        return None
    gap = abs(statistics.mean(a) - statistics.mean(b))
    noise_a, noise_b = _mean_variance(a), _mean_variance(b)
    if noise_a + noise_b == 0:
        return 0.0 if gap else 1.0
    freedom = (noise_a + noise_b) ** 2 / (noise_a**2 / (len(a) - 1) + noise_b**2 / (len(b) - 1))
    return float(2 * stdtr(freedom, -gap / math.sqrt(noise_a + noise_b)))


def _mean_variance(scores: Sequence[float]) -> float:
    return statistics.variance(scores) / len(scores)
