"""PyTorch's `assert_close`, with which courses check their exercises."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tinygrad_nlp.engine import Tensor

TOLERANCES = {"float16": (1e-3, 1e-5), "float32": (1.3e-6, 1e-5), "float64": (1e-7, 1e-7)}


def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_dtype: bool = True,
    check_device: bool = True,
    msg: str | None = None,
) -> None:
    """Raise an AssertionError unless `|actual - expected| <= atol + rtol * |expected|` everywhere.

    It takes tensors, arrays, numbers, and lists or dicts of them. The shapes must be equal. The
    default tolerances depend on the dtype.
    """
    if (rtol is None) != (atol is None):
        raise ValueError("give both rtol and atol, or neither")
    for found, wanted in _pairs(actual, expected):
        a, b = (x.array if isinstance(x, Tensor) else np.asarray(x) for x in (found, wanted))
        usual = TOLERANCES.get(np.result_type(a, b).name, (0, 0))
        bounds = usual if rtol is None or atol is None else (rtol, atol)
        if a.shape != b.shape or (check_dtype and a.dtype != b.dtype and isinstance(found, Tensor)):
            raise AssertionError(
                msg or f"expected {b.dtype} of shape {b.shape}, got {a.dtype} of shape {a.shape}"
            )
        if (wrong := ~np.isclose(a, b, *bounds, equal_nan)).any():
            gap = np.abs(a[wrong].astype(float) - b[wrong]).max()
            raise AssertionError(
                msg or f"{wrong.sum()} of {wrong.size} elements are not close, by up to {gap:g}"
            )


def _pairs(actual: Any, expected: Any) -> list[tuple[Any, Any]]:
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if actual.keys() != expected.keys():
            raise AssertionError(f"the keys differ: {set(actual) ^ set(expected)}")
        return [pair for key in actual for pair in _pairs(actual[key], expected[key])]
    if isinstance(actual, list | tuple) and isinstance(expected, Sequence):
        if len(actual) != len(expected):
            raise AssertionError(f"the lengths differ: {len(actual)} and {len(expected)}")
        return [pair for both in zip(actual, expected) for pair in _pairs(*both)]
    return [(actual, expected)]
