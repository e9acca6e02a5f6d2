"""Modules that hold other modules. In a plain list, `parameters()` would not find them."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from tinygrad_nlp.nn.module import Module


class ModuleList(Module):
    """A list of modules, named "0", "1" and so on."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        self.extend(modules or ())

    def append(self, module: Module) -> Self:
        self.add_module(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        for module in list(modules):
            self.append(module)
        return self

    def __iter__(self) -> Iterator[Module]:
        return (module for _, module in self._attributes(Module))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, index: int | slice) -> Any:
        found = list(self)[index]
        return ModuleList(found) if isinstance(found, list) else found

    def __setitem__(self, index: int, module: Module) -> None:
        name, _ = list(self._attributes(Module))[operator.index(index)]
        self.add_module(name, module)


class Sequential(ModuleList):
    """Feeds each module's output to the next. One mapping, instead, gives the modules names."""

    def __init__(self, *modules: Any) -> None:
        is_named = len(modules) == 1 and isinstance(modules[0], Mapping)
        for name, module in modules[0].items() if is_named else enumerate(modules):
            self.add_module(str(name), module)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Sequential(dict(list(self._attributes(Module))[index]))
        return super().__getitem__(index)
