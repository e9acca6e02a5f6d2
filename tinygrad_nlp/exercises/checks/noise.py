"""Grading dropout by what all ways of drawing its mask have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_nlp.ops import Array
from tinygrad_nlp.testing import samplers as s

# The share of zeros is rounded to tenths. Among this many numbers, a right answer would have to be
# more than 6 standard deviations from p to be rounded to another tenth.
DRAWS = 4000


def described_mask(mask_from: Callable[[s.Rng], Array]) -> dict[str, Any]:
    """`mask_from(rng)` runs the answer, and gives what each number was multiplied by."""
    rng = np.random.default_rng(0)
    mask = mask_from(rng).round(4)
    is_dropped = mask == 0
    if 0 < is_dropped.mean() < 1:
        is_varied = all(np.diff(is_dropped, axis=axis).any() for axis in range(mask.ndim))
        assert is_varied, "Whole rows or columns share one draw.\nHint: Draw anew for each number."
        assert np.any(is_dropped != (mask_from(rng).round(4) == 0)), (
            "A second call drops the same numbers.\nHint: Draw anew in each call, from `rng`."
        )
        assert np.all(is_dropped == (mask_from(np.random.default_rng(0)).round(4) == 0)), (
            "The same seed gives another mask.\nHint: Draw from the `rng` that is given."
        )
    return {
        "The share of the numbers that is dropped": round(float(is_dropped.mean()), 1),
        "The others are multiplied by": np.unique(mask[~is_dropped])[:5],
    }
