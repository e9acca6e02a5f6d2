"""Long sums that stay accurate in float32.

NumPy adds pairwise along an array's last dimension, but one row after another along any other.
There the error grows with the count: a total of 2^24 no longer notices a 1.
"""

import math

import numpy as np

from tinygrad_nlp.support.dtypes import Array, float16, float32

SHORT = 128  # so many terms may be added one after another
BLOCK = 16


def total(x: Array, dims: tuple[int, ...], keepdims: bool = False) -> Array:
    """`x.sum(dims, keepdims=keepdims)`, as accurate as PyTorch's."""
    if not _would_drift(x, dims):
        return x.sum(dims, keepdims=keepdims)
    # Sums of BLOCK terms are safe, and leave so few that float64 for the rest costs little.
    longest = max(dims, key=lambda dim: x.shape[dim])
    rows = x.swapaxes(0, longest)
    count = len(rows) // BLOCK if x.dtype == float32 else 0
    blocks = rows[: BLOCK * count].reshape(BLOCK, count, *rows.shape[1:]).sum(0)
    parts = np.concatenate([blocks, rows[BLOCK * count :]], dtype=np.float64).swapaxes(0, longest)
    return parts.sum(dims, keepdims=keepdims).astype(x.dtype)


def centred(x: Array, dims: tuple[int, ...]) -> Array:
    """x minus its mean. Where all the numbers are equal, it is exactly 0."""
    count = math.prod(x.shape[dim] for dim in dims)
    roughly = x - total(x, dims, keepdims=True) / count
    # The mean was rounded. Dividing by a small spread would blow that error up, so take it off too.
    return roughly - total(roughly, dims, keepdims=True) / count


def running_total(x: Array, dim: int) -> Array:
    """`np.cumsum(x, dim)`, which as in PyTorch keeps the total in float64."""
    wide = x.astype(np.float64) if x.dtype.kind == "f" else x
    return np.cumsum(wide, dim).astype(x.dtype)


def _would_drift(x: Array, dims: tuple[int, ...]) -> bool:
    if not dims or not isinstance(x, np.ndarray):  # a Recorder's sum is an op, and comes back here
        return False
    if x.dtype != float32 or x.size <= SHORT:
        return bool(x.dtype == float16)
    is_pairwise = x.flags.c_contiguous and min(dim % x.ndim for dim in dims) == x.ndim - len(dims)
    return not is_pairwise and math.prod(x.shape[dim] for dim in dims) > SHORT
