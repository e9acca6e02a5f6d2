"""A few runs with different seeds give a few different scores. What can we conclude from them?"""

import math
import statistics
from collections.abc import Sequence

from tinygrad_nlp.support.browser import importing_for


def confidence_interval(scores: Sequence[float], level: float = 0.95) -> tuple[float, float] | None:
    """Student's interval for the mean over seeds. One score says nothing about the spread."""
    with importing_for("a confidence interval"):
        from scipy.special import stdtrit

    if len(scores) < 2:
        return None
    margin = float(stdtrit(len(scores) - 1, (1 + level) / 2)) * math.sqrt(_mean_variance(scores))
    return statistics.mean(scores) - margin, statistics.mean(scores) + margin


def welch_p_value(a: Sequence[float], b: Sequence[float]) -> float | None:
    """The chance of a gap this large between the means, if only the seeds made the difference.

    This is Welch's two-sided t-test. It is unpaired, since one seed starts two different models
    from unrelated weights.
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
