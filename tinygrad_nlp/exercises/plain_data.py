"""Inputs and results as JSON. Unlike a pickle, reading them back runs no code."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}


class Raised(Exception):
    """An error that was recorded. The grader compares errors by their `repr`."""

    def __repr__(self) -> str:
        return str(self)


def to_plain(value: Any) -> Any:
    """What JSON has no form for becomes [its kind, its content]."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcUO":
        kind = "array" if isinstance(value, np.ndarray) else "number"
        return [kind, [value.dtype.str, value.shape, to_plain(value.ravel().tolist())]]
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, Mapping):
        return ["Counter" if isinstance(value, Counter) else "dict", to_plain(list(value.items()))]
    for kind, collection in COLLECTIONS.items():
        if isinstance(value, collection):
            return [kind, [to_plain(item) for item in value]]
    if isinstance(value, complex):
        return ["complex", [value.real, value.imag]]
    if isinstance(value, bytes):
        return ["bytes", value.hex()]
    if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
        return ["rng", value.bit_generator.state]
    if isinstance(value, BaseException):
        return ["error", repr(value)]
    raise TypeError(f"a {type(value).__name__} cannot be written as data")


def from_plain(plain: Any) -> Any:
    match plain:
        case ["array" | "number" as kind, [dtype, shape, items]]:
            array = np.array(from_plain(items), dtype).reshape(shape)
            return array if kind == "array" else array[()]
        case ["dict", pairs]:
            return dict(from_plain(pairs))
        case ["Counter", pairs]:
            return Counter(dict(from_plain(pairs)))
        case ["complex", [real, imaginary]]:
            return complex(real, imaginary)
        case ["bytes", digits]:
            return bytes.fromhex(digits)
        case ["rng", state]:
            rng = np.random.default_rng()
            rng.bit_generator.state = state
            return rng
        case ["error", text]:
            return Raised(text)
        case [kind, items]:
            return COLLECTIONS[kind](map(from_plain, items))
    return plain
