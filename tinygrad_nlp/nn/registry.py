"""A module's record of its parts: which attributes are parameters, buffers and child modules.

The parts themselves are ordinary attributes. The record holds only their names, in order. PyTorch's
dicts `_parameters`, `_buffers` and `_modules` are views of this record.
"""

from collections.abc import Iterator, MutableMapping
from typing import TYPE_CHECKING, Any

from tinygrad_nlp import nn

if TYPE_CHECKING:
    from tinygrad_nlp.nn.module import Module

KINDS = ("parameters", "buffers", "modules")

# For each kind, the names of the parts, and for each name whether `state_dict` holds it.
Names = dict[str, dict[str, bool]]


def first_names(module: "Module") -> Names:
    """A new record, with the parts that the module already has. An old pickle has no record."""
    names: Names = {kind: {} for kind in KINDS}
    names["buffers"].update(vars(module).pop("_buffers_saved", {}))
    for name, value in vars(module).items():
        if isinstance(value, nn.module.Parameter):
            names["buffers"].pop(name, None)
            names["parameters"][name] = True
        elif isinstance(value, nn.module.Module):
            names["modules"][name] = True
    return names


def record(module: "Module", name: str, kind: str | None, is_saved: bool = True) -> None:
    """Record `name` as a part of this kind, or as no part. A known name keeps its position."""
    for other, names in module._part_names.items():
        if other == kind:
            names[name] = is_saved
        else:
            names.pop(name, None)


class Registry:
    """The attribute `_parameters`, `_buffers` or `_modules`. A module may overwrite it."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def __get__(self, module: "Module | None", owner: type | None = None) -> Any:
        return self if module is None else Parts(module, self.kind)


class Parts(MutableMapping[str, Any]):
    """A dict view of a module's parts of one kind. An absent part, such as a bias, is None."""

    def __init__(self, module: "Module", kind: str) -> None:
        self.module = module
        self.kind = kind
        self.names = module._part_names[kind]

    def __getitem__(self, name: str) -> Any:
        if name not in self.names:
            raise KeyError(name)
        return vars(self.module).get(name)

    def __setitem__(self, name: str, value: Any) -> None:
        record(self.module, name, self.kind, self.names.get(name, True))
        vars(self.module)[name] = value

    def __delitem__(self, name: str) -> None:
        del self.names[name]
        vars(self.module).pop(name, None)

    def __iter__(self) -> Iterator[str]:
        return iter(list(self.names))  # a list, so that the caller's loop may add or delete

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return repr(dict(self))


def restore(self: "Module", state: dict[str, Any]) -> None:
    """`Module.__setstate__`. It also reads PyTorch's pickles, whose parts are in three dicts."""
    state = dict(state)  # a copy, since entries are removed below
    names = state.pop("_part_names", None)
    if "_non_persistent_buffers_set" in state and "_modules" in state:
        unsaved = state["_non_persistent_buffers_set"]
        state.pop("_flat_weights", None)
        names = {}
        for kind in KINDS:
            parts = state.pop(f"_{kind}")
            names[kind] = {name: name not in unsaved for name in parts}
            state.update(parts)
    vars(self).update(state)
    if names is None:
        names = first_names(self)
    # New dicts, or a shallow copy would share its record with the original.
    vars(self)["_part_names"] = {kind: dict(names[kind]) for kind in KINDS}
