"""Finds the user's line of code, models and optimizers, since `watch` takes no arguments."""

import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from types import FrameType
from typing import NamedTuple, cast

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.nn.module import Module, living_modules
from tinygrad_nlp.optim import Optimizer
from tinygrad_nlp.support.frames import PACKAGE, users_frame

MOST_MEMBERS = 50  # members searched for an optimizer in each list or object: more are just data


class Place(NamedTuple):
    file: str
    line: int

    def finding(self, kind: str, message: str) -> Finding:
        return Finding(kind, message, self.file, self.line)


def frames() -> Iterator[FrameType]:
    """The calls that led here, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def users_frames() -> Iterator[FrameType]:
    return (frame for frame in frames() if not frame.f_code.co_filename.startswith(PACKAGE))


def users_place() -> Place:
    frame = users_frame()
    return Place(frame.f_code.co_filename, frame.f_lineno)


def optimizers_of(weights: Iterable[Tensor]) -> list[Optimizer]:
    """The optimizers of these weights, found in the callers' variables and their members."""
    found: dict[int, Optimizer] = {}
    wanted = set(weights)
    for frame in frames():
        for value in [*frame.f_locals.values(), *frame.f_globals.values()]:
            for candidate in [value, *islice(_members(value), MOST_MEMBERS)]:
                if issubclass(type(candidate), Optimizer):  # isinstance would load lazy proxies
                    found[id(candidate)] = cast(Optimizer, candidate)
    return [one for one in found.values() if not wanted.isdisjoint(one._parameters())]


def variables_of(values: Iterable[object]) -> dict[int, str]:
    """By each value's id, the first variable that holds it in the outermost of the user's calls."""
    wanted = {id(value) for value in values}
    names: dict[int, str] = {}
    for frame in users_frames():
        for name, value in reversed(list(frame.f_locals.items())):
            if id(value) in wanted and name != "self":
                names[id(value)] = name
    return names


def _members(value: object) -> Iterable[object]:
    if type(value) is dict:
        return value.values()
    if type(value) is list or type(value) is tuple:
        return value
    try:
        attributes: dict[str, object] = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return ()
    return attributes.values()


def models_of(weights: Iterable[Tensor]) -> list[Module]:
    """The outermost modules that own any of the weights."""
    wanted = set(weights)
    owners = [m for m in list(living_modules.values()) if not wanted.isdisjoint(m.parameters())]
    inner = {id(child) for module in owners for child in module.children()}
    return [module for module in owners if id(module) not in inner]
