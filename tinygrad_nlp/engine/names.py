"""The names that users give to tensors, for `explain`."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING

from tinygrad_nlp.ops import Array

if TYPE_CHECKING:
    from tinygrad_nlp.engine.tensor import Tensor

# A graph keeps arrays, not tensors, so a name is also kept for as long as its array lives.
_by_array: dict[int, str | None] = {}


class Name:
    """The attribute `Tensor.name`."""

    def __get__(self, tensor: Tensor | None, owner: type | None = None) -> str | None:
        return getattr(tensor, "_name", None)

    def __set__(self, tensor: Tensor, name: str | None) -> None:
        vars(tensor)["_name"], array = name, tensor.array
        if id(array) not in _by_array:
            weakref.finalize(array, _by_array.pop, id(array))
        _by_array[id(array)] = name


def name_of(array: Array) -> str | None:
    return _by_array.get(id(array))
