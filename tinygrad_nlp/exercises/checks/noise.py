"""Grading dropout by the statistics of its mask, so that an answer may draw it in any way."""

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
        assert is_varied, (
            "Whole rows or columns are dropped together.\n"
            "Hint: Draw a random number for each element."
        )
        assert np.any(is_dropped != (mask_from(rng).round(4) == 0)), (
            "A second call drops the same elements.\nHint: Draw from `rng` in each call."
        )
        assert np.all(is_dropped == (mask_from(np.random.default_rng(0)).round(4) == 0)), (
            "The same seed gives a different mask.\nHint: Draw from the `rng` that is given."
        )
    return {
        "The fraction of the elements that is dropped": round(float(is_dropped.mean()), 1),
        "The others are multiplied by": np.unique(mask[~is_dropped])[:5],
    }
