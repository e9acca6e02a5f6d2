"""PyTorch keeps a module's parts in three dicts, which some programs reach into. Here are views."""

from collections.abc import Iterator, MutableMapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tinygrad_nlp.nn.module import Module


class Registry:
    """The attribute `_parameters`, `_buffers` or `_modules`. A module may set its own instead."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, module: "Module | None", owner: type | None = None) -> Any:
        return self if module is None else _Parts(module, self.name)


class _Parts(MutableMapping[str, Any]):
    def __init__(self, module: "Module", kind: str) -> None:
        self.module = module
        self.kind = kind

    def _found(self) -> dict[str, Any]:
        module = self.module
        if self.kind == "_buffers":
            return {
                name: vars(module)[name] for name in module._buffers_saved if name in vars(module)
            }
        if self.kind == "_parameters":
            return dict(module.named_parameters(recurse=False, remove_duplicate=False))
        return {path[:-1]: child for path, child in module._tree() if path.count(".") == 1}

    def __getitem__(self, name: str) -> Any:
        return self._found()[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if self.kind == "_buffers":
            self.module.register_buffer(name, value)
        else:
            vars(self.module)[name] = value

    def __delitem__(self, name: str) -> None:
        delattr(self.module, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._found())

    def __len__(self) -> int:
        return len(self._found())

    def __repr__(self) -> str:
        return repr(self._found())


def restore(self: "Module", state: dict[str, Any]) -> None:
    """`__setstate__`. In a module that PyTorch pickled, the parts are in those three dicts."""
    if "_non_persistent_buffers_set" in state:
        state = dict(state)  # a copy, since entries are removed below
        unsaved = state["_non_persistent_buffers_set"]
        parameters, buffers, modules = map(state.pop, ("_parameters", "_buffers", "_modules"))
        state = {name: value for name, value in state.items() if name != "_flat_weights"}
        state |= parameters | buffers | modules
        state["_buffers_saved"] = {name: name not in unsaved for name in buffers}
    vars(self).update(state)
