"""How a tensor's numbers are printed."""

import numpy as np

from tinygrad_nlp.dtypes import Array, bool_, float32, int64


def tensor_repr(array: Array, notes: list[str]) -> str:
    """`tensor([1., 2.], requires_grad=True)`, with whatever the numbers alone do not show."""
    parts = [format_numbers(array, prefix="tensor(")]
    if array.size == 0 and array.ndim != 1:
        parts.append(f"size={array.shape}")
    if array.dtype not in (float32, int64, bool_):
        parts.append(f"dtype={array.dtype}")
    return f"tensor({', '.join(parts + notes)})"


def format_numbers(array: Array, prefix: str = "") -> str:
    """Four decimals, or none if every number is whole. Long arrays lose their middle."""
    whole = array.dtype.kind != "f" or bool(np.all((array == np.round(array)) | np.isnan(array)))
    largest = float(np.max(np.abs(array[np.isfinite(array)]), initial=0))
    return np.array2string(
        array,
        separator=", ",
        prefix=prefix,
        precision=4,
        floatmode="maxprec" if whole else "fixed",
        suppress_small=largest >= 1e-3,
    )
