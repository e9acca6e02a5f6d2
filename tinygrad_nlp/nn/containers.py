"""Modules that hold other modules. In a plain list, `parameters()` would not find them."""

import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any, Self

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.nn.module import Module, Parameter


class _Row(Module):
    """Modules in order, named "0", "1" and so on."""

    def append(self, module: Module) -> Self:
        """Add a module at the end."""
        self.add_module(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        """Add several modules at the end."""
        for module in list(modules):
            self.append(module)
        return self

    __iadd__ = extend

    def __iter__(self) -> Iterator[Module]:
        return (module for _, module in self._attributes(Module))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __setitem__(self, index: int, module: Module) -> None:
        name, _ = list(self._attributes(Module))[operator.index(index)]
        self.add_module(name, module)

    def insert(self, index: int, module: Module) -> Self:
        """Put a module before position `index`, and number all modules again."""
        modules = list(self)
        modules.insert(index, module)
        return self._renumber(modules)

    def pop(self, key: int | slice) -> Any:
        """Remove and return the module at `key`, and number the others again."""
        modules = list(self)
        taken = modules[key]
        del modules[key]
        self._renumber(modules)
        return taken

    def __delitem__(self, index: int | slice) -> None:
        self.pop(index)

    def __add__(self, other: Iterable[Module]) -> Self:
        return type(self)().extend([*self, *other])

    def _renumber(self, modules: list[Module]) -> Self:
        for name, _ in self._attributes(Module):
            delattr(self, name)
        return self.extend(modules)


class ModuleList(_Row):
    """A list of modules whose parameters are found, as those in a plain Python list are not.

    It has no `forward`: loop over it in your own. To chain the modules, use Sequential.

    >>> layers = nn.ModuleList([nn.Linear(4, 4) for _ in range(3)])
    >>> x = torch.ones(4)
    >>> for layer in layers:
    ...     x = x + layer(x)
    >>> len(list(layers.parameters()))
    6
    """

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        self.extend(modules or ())

    def __getitem__(self, index: int | slice) -> Any:
        found = list(self)[index]
        return ModuleList(found) if isinstance(found, list) else found

    def __repr__(self) -> str:
        """A run of modules that print alike is shown once, as `(0-11): 12 x Block(...)`."""
        lines = []
        first = 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            place = f"({first}-{first + count - 1}): {count} x" if count > 1 else f"({first}):"
            lines.append(f"\n{place} {text}".replace("\n", "\n  "))
            first += count
        return f"{self._get_name()}({''.join(lines)}\n)" if lines else f"{self._get_name()}()"


class Sequential(_Row):
    """A chain of modules: Sequential(f, g)(x) is g(f(x)).

    Give the modules one by one, not in a list. Or give one dict, which names them. Each module gets
    one argument, so the pair that an LSTM returns does not suit a Linear layer after it.

    >>> model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))
    >>> model(torch.ones(5, 4)).shape
    (5, 2)
    >>> model[0]
    Linear(in_features=4, out_features=8, bias=True)
    """

    def __init__(self, *modules: Any) -> None:
        is_named = len(modules) == 1 and isinstance(modules[0], Mapping)
        for name, module in modules[0].items() if is_named else enumerate(modules):
            self.add_module(str(name), module)

    def forward(self, input: Any) -> Any:
        """Pass the input through each module in turn."""
        for module in self:
            input = module(input)
        return input

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Sequential(dict(list(self._attributes(Module))[index]))
        return list(self)[index]


class ModuleDict(Module):
    """Modules by name. As in PyTorch, a name may not be one of Module's own, such as "train"."""

    def __init__(self, modules: Mapping[str, Module] | Iterable[Any] | None = None) -> None:
        self.update(modules or ())

    def update(self, modules: Mapping[str, Module] | Iterable[Any]) -> None:
        """Add or replace modules, from a dict or from (name, module) pairs."""
        for name, module in dict(modules).items():
            self[name] = module

    def __setitem__(self, name: str, module: Module) -> None:
        if hasattr(type(self), name) or "." in name:
            raise KeyError(f"{name!r} cannot name a module: it is taken, or has a dot in it")
        self.add_module(name, module)

    def __getitem__(self, name: str) -> Module:
        return dict(self.items())[name]

    def __delitem__(self, name: str) -> None:
        self.pop(name)

    def pop(self, name: str) -> Module:
        """Remove and return the module with this name."""
        module = self[name]
        delattr(self, name)
        return module

    def items(self) -> list[tuple[str, Module]]:
        """The (name, module) pairs, in the order in which they were added."""
        return list(self._attributes(Module))

    def keys(self) -> list[str]:
        """The names, in the order in which they were added."""
        return [name for name, _ in self.items()]

    def values(self) -> list[Module]:
        """The modules, in the order in which they were added."""
        return [module for _, module in self.items()]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self.keys())


class ParameterList(Module):
    """A list of parameters that `parameters()` finds, as it does not in a plain Python list."""

    def __init__(self, values: Iterable[Tensor] | None = None) -> None:
        for value in values or ():
            self.append(value)

    def append(self, value: Tensor) -> Self:
        """Add a parameter at the end. A plain tensor is made a Parameter."""
        setattr(self, str(len(self)), value if isinstance(value, Parameter) else Parameter(value))
        return self

    def __iter__(self) -> Iterator[Parameter]:
        return (parameter for _, parameter in self._attributes(Parameter))

    def __getitem__(self, index: int) -> Parameter:
        return list(self)[index]

    def __len__(self) -> int:
        return sum(1 for _ in self)


class ParameterDict(Module, MutableMapping[str, Parameter]):
    """Parameters by name, which `parameters()` finds. A plain tensor is made a Parameter."""

    # Compared by identity, like any module, and not by content, like a mapping.
    __hash__ = Module.__hash__
    __eq__ = Module.__eq__

    def __init__(self, parameters: Mapping[str, Tensor] | Iterable[Any] | None = None) -> None:
        named: Any = dict(parameters or ())
        # As in PyTorch, a plain dict is sorted by its keys.
        self.update(sorted(named.items()) if type(parameters) is dict else named)

    def __setitem__(self, name: str, value: Tensor) -> None:
        if hasattr(type(self), name) or "." in name:
            raise KeyError(f"{name!r} cannot name a parameter: it is taken, or has a dot in it")
        setattr(self, name, value if isinstance(value, Parameter) else Parameter(value))

    def __getitem__(self, name: str) -> Any:
        return dict(self._attributes(Parameter))[name]

    def __delitem__(self, name: str) -> None:
        delattr(self, name)

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self._attributes(Parameter))

    def __len__(self) -> int:
        return sum(1 for _ in self)


class DataParallel(Module):
    """A wrapper for scripts written for several GPUs. Here it only calls `module`.

    As in PyTorch, the keys of its state_dict begin with "module.".
    """

    def __init__(
        self, module: Module, device_ids: Any = None, output_device: Any = None, dim: int = 0
    ) -> None:
        self.module = module

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Call the wrapped module with the same arguments."""
        return self.module(*args, **kwargs)
