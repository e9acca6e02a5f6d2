"""Numbers and words, as the page's JSON holds them."""

import base64
import json
import math
from typing import Any

import numpy as np

from tinygrad_nlp.ops import Array
from tinygrad_nlp.support.printing import printable

Json = dict[str, Any]


def as_number(value: float | None) -> float | str | None:
    """JSON has no NaN and no infinity, so these go as the text that JavaScript reads as them."""
    return value if value is None or math.isfinite(value) else json.dumps(value)


def as_bytes(array: Array) -> str:
    """As float32, in base64."""
    with np.errstate(over="ignore"):
        return base64.b64encode(np.asarray(array, "<f4").tobytes()).decode()


def as_word(word: str) -> str:
    """A space would not be seen, so it gets a sign."""
    return printable(word) if word.strip(" ") else "\u2423"
