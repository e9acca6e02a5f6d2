"""How numbers and users' text are shown."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tinygrad_nlp.support.dtypes import Array, bool_, float32, int64

# Control codes, text-direction overrides, line separators, and what no encoding can write.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


_options: dict[str, Any] = {"precision": 4, "sci_mode": None}


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """How tensors print from now on. A tensor of more than `threshold` numbers loses its middle."""
    if profile is not None:
        profiles = {"default": (4, 1000, 3), "short": (2, 1000, 2), "full": (4, math.inf, 3)}
        if profile not in profiles:
            raise ValueError(f"profile must be one of {', '.join(profiles)}, got {profile!r}")
        set_printoptions(*profiles[profile], linewidth=80)
    given = {"precision": precision, "threshold": threshold, "edgeitems": edgeitems}
    given["max_line_width"] = linewidth
    _options.update({name: v for name, v in given.items() if v is not None}, sci_mode=sci_mode)


def tensor_repr(array: Array, notes: list[str]) -> str:
    """`tensor([1., 2.], requires_grad=True)`, with whatever the numbers alone do not show."""
    parts = [format_numbers(array, prefix="tensor(")]
    if array.size == 0 and array.ndim != 1:
        parts.append(f"size={array.shape}")
    if array.dtype not in (float32, int64, bool_):
        parts.append(f"dtype={array.dtype}")
    return f"tensor({', '.join(parts + notes)})"


def format_numbers(array: Array, prefix: str = "") -> str:
    """By default four decimals, or none if every number is whole. Long arrays lose their middle."""
    whole = array.dtype.kind != "f" or bool(np.all((array == np.round(array)) | np.isnan(array)))
    largest = float(np.max(np.abs(array[np.isfinite(array)]), initial=0))
    options = dict(_options)
    sci_mode, digits = options.pop("sci_mode"), options["precision"]
    if sci_mode is not None and array.dtype.kind == "f" and (sci_mode or not whole):
        style = f".{digits}{'e' if sci_mode else 'f'}"
        width = max(len(format(x, style)) for x in (largest, float(np.min(array, initial=0))))
        options["formatter"] = {"float_kind": lambda x: format(x, style).rjust(width)}
    return np.array2string(
        array,
        separator=", ",
        prefix=prefix,
        floatmode="maxprec" if whole else "fixed",
        suppress_small=largest >= 1e-3,
        **options,
    )


def printable(text: str, keep: str = "") -> str:
    """Users' text with its control characters spelled out, so that it cannot steer a terminal."""
    return _CONTROLS.sub(
        lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """Plain text in columns. The first `left` are words, aligned left; the rest are numbers."""
    from rich.cells import cell_len  # a Chinese character takes two cells of a terminal

    lines = [[printable(str(cell)) for cell in row] for row in [header, *rows]]
    for at in range(len(header)):
        width = max(cell_len(line[at]) for line in lines)
        for line in lines:
            padding = " " * (width - cell_len(line[at]))
            line[at] = line[at] + padding if at < left else padding + line[at]
    return "\n".join("  ".join(line).rstrip() for line in lines)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"
