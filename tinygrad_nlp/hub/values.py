"""Checking the types and ranges of the settings in a repository's JSON files."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tinygrad_nlp.errors import InputError


class Kind(NamedTuple):
    """A kind of value: its name in error messages, and a function that tests a value."""

    name: str
    fits: Callable[[Any], bool]


def check_values(settings: Mapping[str, Any], kinds: Mapping[str, Kind], source: str) -> None:
    """Raise for a setting that is not of its kind. A setting may be absent."""
    for key, kind in kinds.items():
        if key in settings and not kind.fits(settings[key]):
            raise InputError(
                f"{source}: its {key:.60} is {settings[key]!r:.60}, but must be {kind.name}."
            )


def whole(low: int, high: int) -> Kind:
    return Kind(
        f"a whole number from {low:,} to {high:,}",
        lambda value: type(value) is int and low <= value <= high,
    )


def number(low: float, high: float) -> Kind:
    return Kind(
        f"a number from {low:g} to {high:g}",
        lambda value: type(value) in (int, float) and low <= value <= high,
    )


def one_of(*allowed: str) -> Kind:
    return Kind(" or ".join(map(repr, allowed)), lambda value: value in allowed)


def either(first: Kind, second: Kind) -> Kind:
    return Kind(
        f"{first.name}, or {second.name}", lambda value: first.fits(value) or second.fits(value)
    )


def optional(kind: Kind) -> Kind:
    return Kind(kind.name, lambda value: value is None or kind.fits(value))


def list_of(kind: Kind, name: str) -> Kind:
    return Kind(name, lambda value: isinstance(value, list) and all(map(kind.fits, value)))


def table_of(kind: Kind, name: str) -> Kind:
    return Kind(name, lambda value: isinstance(value, dict) and all(map(kind.fits, value.values())))


FLAG = Kind("true or false", lambda value: value in (True, False))
TEXT = Kind("a string", lambda value: isinstance(value, str))
SIZE = whole(1, 2**31)
LAYERS = whole(0, 1000)
SHARE = number(0, 1)
POSITIVE = number(1e-3, 1e30)
ID = whole(-(2**31), 2**31)  # some files say -1 for "none"
IDS = optional(either(ID, list_of(optional(ID), "a list of them")))
TOKEN_IDS = {"bos_token_id": IDS, "eos_token_id": IDS, "pad_token_id": IDS}
