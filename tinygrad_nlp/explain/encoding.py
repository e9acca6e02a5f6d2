"""Encodes numbers, arrays and words for the JSON data in the HTML page."""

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
    """The word as printable text. A word that is only spaces is shown as a visible space sign."""
    return printable(word) if word.strip(" ") else "\u2423"
