"""Long sums that stay accurate in float32.

NumPy uses pairwise summation along an array's last dimension. Along any other dimension, it adds
one row after another, and the rounding error grows with the number of rows. For example, in float32
2^24 + 1 gives 2^24.
"""

import math

import numpy as np

from tinygrad_nlp.support.dtypes import Array, float16, float32

SHORT = 128  # up to this many terms, a plain sum is accurate enough
BLOCK = 16


def total(x: Array, dims: tuple[int, ...], keepdims: bool = False) -> Array:
    """`x.sum(dims, keepdims=keepdims)`, as accurate as PyTorch's."""
    if not _would_drift(x, dims):
        return x.sum(dims, keepdims=keepdims)
    # First add blocks of BLOCK terms in float32. Few terms are left, so float64 is cheap for those.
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
    # The mean has a rounding error. Dividing by a small deviation would enlarge it, so remove it.
    return roughly - total(roughly, dims, keepdims=True) / count


def running_total(x: Array, dim: int) -> Array:
    """`np.cumsum(x, dim)`, which as in PyTorch keeps the total in float64."""
    wide = x.astype(np.float64) if x.dtype.kind == "f" else x
    return np.cumsum(wide, dim).astype(x.dtype)


def _would_drift(x: Array, dims: tuple[int, ...]) -> bool:
    if not dims or not isinstance(x, np.ndarray):  # a Recorder's sum is an op that calls `total`
        return False
    if x.dtype != float32 or x.size <= SHORT:
        return bool(x.dtype == float16)
    is_pairwise = x.flags.c_contiguous and min(dim % x.ndim for dim in dims) == x.ndim - len(dims)
    return not is_pairwise and math.prod(x.shape[dim] for dim in dims) > SHORT
