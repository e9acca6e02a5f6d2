"""Printing a tensor in PyTorch's format, so that you can compare it with a book's output."""

import math
from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.support.dtypes import Array, bool_, float32, int64

OPENING = "tensor("
PROFILES = {"default": (4, 1000, 3), "short": (2, 1000, 2), "full": (4, math.inf, 3)}


@dataclass
class _Options:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Set how tensors are printed. `precision` is the number of digits after the decimal point.

    A tensor of more than `threshold` numbers shows only `edgeitems` items at each end of a
    dimension. `sci_mode` switches scientific notation on or off. By default, the values decide.
    """
    if profile is not None:
        if profile not in PROFILES:
            raise ValueError(f"profile must be one of {', '.join(PROFILES)}, got {profile!r}")
        set_printoptions(*PROFILES[profile], linewidth=80)
    given = {
        "precision": precision,
        "threshold": threshold,
        "edgeitems": edgeitems,
        "linewidth": linewidth,
    }
    for name, value in given.items():
        if value is not None:
            setattr(_options, name, value)
    _options.sci_mode = sci_mode


def tensor_repr(array: Array, notes: list[str]) -> str:
    """`tensor([1., 2.], requires_grad=True)`, with whatever the numbers alone do not show."""
    is_empty = array.size == 0
    if array.dtype not in ([float32] if is_empty else [float32, int64, bool_]):
        notes = [f"dtype=torch.{array.dtype}", *notes]
    if is_empty and array.ndim != 1:
        notes = [f"size={array.shape}", *notes]
    text = OPENING + ("[]" if is_empty else _numbers(array))
    used = len(text.rpartition("\n")[2]) + 2
    for note in notes:
        used += len(note) + 2
        if used > _options.linewidth:
            text += ",\n" + " " * len(OPENING) + note
            used = len(OPENING) + len(note)
        else:
            text += ", " + note
    return text + ")"


def _numbers(array: Array) -> str:
    """A large array shows only both ends of each long dimension."""
    ends = _options.edgeitems
    is_large = array.size > _options.threshold
    is_cut = [is_large and size > 2 * ends for size in array.shape]
    for dim in np.flatnonzero(is_cut):
        array = array.take([*range(ends), *range(-ends, 0)], dim)
    style, width = _style(array)

    def nested(part: Array, depth: int) -> str:
        if part.ndim == 0:
            return format(part.item(), style).rjust(width)
        indent = len(OPENING) + depth
        items = [nested(inner, depth + 1) for inner in part]
        if is_cut[depth]:
            items.insert(ends, " ..." if part.ndim == 1 and ends else "...")
        if part.ndim == 1:
            count = max(1, (_options.linewidth - indent) // (width + 2))
            items = [", ".join(items[at : at + count]) for at in range(0, len(items), count)]
        between = "," + "\n" * max(1, part.ndim - 1) + " " * (indent + 1)
        return f"[{between.join(items)}]"

    return nested(array, 0)


def _style(array: Array) -> tuple[str, int]:
    """The format that all the numbers share, and the width of a column."""
    if array.dtype.kind != "f":
        return "", max((len(str(x)) for x in array.flat), default=1)
    whole = "#.0f"  # as in "2."
    values = array[np.isfinite(array) & (array != 0)].astype(np.float64)
    if values.size == 0:
        return whole, 1
    is_scientific = _options.sci_mode
    if is_scientific is None:  # a fixed point would hide the small numbers, or need many digits
        smallest = float(np.abs(values).min())
        largest = float(np.abs(values).max())
        is_scientific = smallest < 1e-4 or largest > 1e8 or largest / smallest > 1000
    if is_scientific:
        style = f".{_options.precision}e"
    else:
        style = whole if (values == values.round()).all() else f".{_options.precision}f"
    return style, max(len(format(x, style)) for x in values)
