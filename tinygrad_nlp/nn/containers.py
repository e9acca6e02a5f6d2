"""Containers of modules and parameters: Sequential, ModuleList, ModuleDict and others.

`parameters()` does not look inside a plain Python list or dict, so a model uses these instead.
"""

import itertools
import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from functools import cached_property
from typing import Any, Self

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.nn.module import Module, Parameter
from tinygrad_nlp.nn.registry import Parts
from tinygrad_nlp.nn.subclassing import class_of_slice


class _Row(Module):
    """The base class of ModuleList and Sequential: modules in order, named "0", "1" and so on."""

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
        return iter([vars(self).get(name) for name in self._child_names])  # type: ignore[misc]

    def __len__(self) -> int:
        return len(self._child_names)

    @property
    def _child_names(self) -> dict[str, bool]:
        return self._part_names["modules"]

    def _name_at(self, index: int) -> str:
        return next(itertools.islice(self._child_names, _position(index, len(self)), None))

    def __setitem__(self, index: int, module: Module) -> None:
        self.add_module(self._name_at(index), module)

    def insert(self, index: int, module: Module) -> Self:
        """Insert a module before position `index`, and renumber all modules."""
        if index >= len(self) and self._is_numbered():
            return self.append(module)
        self.add_module("new module", module)  # it is checked before anything is moved
        *modules, _ = self
        modules.insert(index, module)
        return self._renumber(modules)

    def pop(self, key: int | slice) -> Any:
        """Remove and return the module at position `key`, and renumber the others."""
        if self._child_names and key in (-1, len(self) - 1) and self._is_numbered():
            return Parts(self, "modules").pop(str(len(self) - 1))
        modules = list(self)
        taken = modules[key]
        del modules[key]
        self._renumber(modules)
        return taken

    def __delitem__(self, index: int | slice) -> None:
        self.pop(index)

    def __add__(self, other: Iterable[Module]) -> Any:
        joined = Sequential() if isinstance(self, Sequential) else ModuleList()
        return joined.extend([*self, *other])

    def _is_numbered(self) -> bool:
        """Whether the modules are named "0", "1" and so on. It checks only the first and last."""
        return (
            next(reversed(self._child_names), None) == str(len(self) - 1)
            and "0" in self._child_names
        )

    def _renumber(self, modules: list[Module]) -> Self:
        for name in list(self._child_names):
            delattr(self, name)
        for position, module in enumerate(modules):
            self.add_module(str(position), module)
        return self


class ModuleList(_Row):
    """A list of modules. Unlike in a plain Python list, `parameters()` finds their parameters.

    It has no `forward`, so loop over it in your own `forward`. To call the modules one after
    another, you can use Sequential instead.

    >>> layers = nn.ModuleList([nn.Linear(4, 4) for _ in range(3)])
    >>> x = torch.ones(4)
    >>> for layer in layers:
    ...     x = x + layer(x)
    >>> len(list(layers.parameters()))
    6
    """

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        self.extend(modules or ())

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return class_of_slice(self, ModuleList)(list(self)[index])
        return vars(self)[self._name_at(index)]

    def _name_at(self, index: int) -> str:
        name = str(_position(index, len(self)))
        return name if name in self._child_names else super()._name_at(index)

    def __repr__(self) -> str:
        """Neighbouring modules that print the same are shown once: `(0-11): 12 x Block(...)`."""
        lines = []
        first = 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            place = f"({first}-{first + count - 1}): {count} x" if count > 1 else f"({first}):"
            lines.append(f"\n{place} {text}".replace("\n", "\n  "))
            first += count
        return f"{self._get_name()}({''.join(lines)}\n)" if lines else f"{self._get_name()}()"


class Sequential(_Row):
    """A chain of modules: `Sequential(f, g)(x)` is `g(f(x))`.

    Pass the modules as separate arguments, not in a list. To name them, pass one dict instead. Each
    module gets the whole output of the one before. So a Linear layer cannot follow an LSTM here,
    because an LSTM returns a tuple.

    >>> model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))
    >>> model(torch.ones(5, 4)).shape
    (5, 2)
    >>> model[0]
    Linear(in_features=4, out_features=8, bias=True)
    """

    def __init__(self, *modules: Any) -> None:
        super().__init__()
        is_alone = len(modules) == 1 and not isinstance(modules[0], Module)
        is_named = is_alone and isinstance(modules[0], Mapping)
        for name, module in modules[0].items() if is_named else enumerate(modules):
            self.add_module(str(name), module)

    def forward(self, input: Any) -> Any:
        """Pass the input through each module in turn."""
        for module in self:
            if module is not None:
                input = module(input)
        return input

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            named = list(Parts(self, "modules").items())[index]
            return class_of_slice(self, Sequential)(OrderedDict(named))
        return vars(self)[self._name_at(index)]


class ModuleDict(Module):
    """A dict of modules. Unlike in a plain Python dict, `parameters()` finds their parameters.

    As in PyTorch, a key cannot be the name of one of the class's own attributes, such as "train".
    """

    def __init__(self, modules: Mapping[str, Module] | Iterable[Any] | None = None) -> None:
        super().__init__()
        self.update(modules or ())

    def update(self, modules: Mapping[str, Module] | Iterable[Any]) -> None:
        """Add or replace modules, from a dict or from (name, module) pairs."""
        for name, module in dict(modules).items():
            self[name] = module

    def __setitem__(self, name: str, module: Module) -> None:
        _check_key(self, name, "module")
        self.add_module(name, module)

    def __getitem__(self, name: str) -> Module:
        module: Module = Parts(self, "modules")[name]
        return module

    def __contains__(self, name: object) -> bool:
        return name in self._part_names["modules"]

    def __delitem__(self, name: str) -> None:
        self.pop(name)

    def pop(self, name: str) -> Module:
        """Remove and return the module with this name."""
        module = self[name]
        delattr(self, name)
        return module

    def items(self) -> list[tuple[str, Module]]:
        """The (name, module) pairs, in the order in which they were added."""
        return list(Parts(self, "modules").items())

    def keys(self) -> list[str]:
        """The names, in the order in which they were added."""
        return [name for name, _ in self.items()]

    def values(self) -> list[Module]:
        """The modules, in the order in which they were added."""
        return [module for _, module in self.items()]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self._part_names["modules"])


class ParameterList(Module):
    """A list of parameters. Unlike in a plain Python list, `parameters()` finds them."""

    def __init__(self, values: Iterable[Tensor] | None = None) -> None:
        self._size = 0
        for value in values or ():
            self.append(value)

    @cached_property
    def _size(self) -> int:
        """Computed only for an old pickle. A subclass's own parameters are not in the list."""
        return sum(name.isdigit() for name in self._part_names["parameters"])

    def append(self, value: Tensor) -> Self:
        """Add a parameter at the end. A plain tensor is converted to a Parameter."""
        size = len(self)
        setattr(self, str(size), value if isinstance(value, Parameter) else Parameter(value))
        self._size = size + 1
        return self

    def __iter__(self) -> Iterator[Parameter]:
        return iter([getattr(self, str(position)) for position in range(len(self))])

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        return getattr(self, str(_position(index, len(self))))

    def __len__(self) -> int:
        return self._size


class ParameterDict(Module, MutableMapping[str, Parameter]):
    """A dict of parameters. Unlike in a plain Python dict, `parameters()` finds them.

    A plain tensor is converted to a Parameter when you add it.
    """

    # Compared by identity, like any module, and not by content, like a mapping.
    __hash__ = Module.__hash__
    __eq__ = Module.__eq__

    def __init__(self, parameters: Mapping[str, Tensor] | Iterable[Any] | None = None) -> None:
        self._keys = {}
        named: Any = dict(parameters or ())
        # As in PyTorch, a plain dict is sorted by its keys.
        self.update(sorted(named.items()) if type(parameters) is dict else named)

    @cached_property
    def _keys(self) -> dict[str, None]:
        """Collected only for an old pickle. A subclass's own parameters are not in the dict."""
        return dict.fromkeys(self._part_names["parameters"])

    def __setitem__(self, name: str, value: Tensor) -> None:
        _check_key(self, name, "parameter")
        setattr(self, name, value if isinstance(value, Parameter) else Parameter(value))
        self._keys[name] = None

    def __getitem__(self, name: str) -> Any:
        return Parts(self, "parameters")[name]

    def __contains__(self, name: object) -> bool:
        return name in self._keys

    def __delitem__(self, name: str) -> None:
        delattr(self, name)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        self._keys.pop(name, None)

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._keys))

    def __len__(self) -> int:
        return len(self._keys)


class DataParallel(Module):
    """A wrapper for scripts that were written for several GPUs. Here it only calls `module`.

    As in PyTorch, the keys of its `state_dict` begin with "module.".
    """

    def __init__(
        self, module: Module, device_ids: Any = None, output_device: Any = None, dim: int = 0
    ) -> None:
        self.module = module

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Call the wrapped module with the same arguments."""
        return self.module(*args, **kwargs)


def _check_key(container: Module, name: str, kind: str) -> None:
    """The key becomes an attribute, and a part of a path such as "layers.name.weight"."""
    if hasattr(type(container), name) or "." in name:
        raise KeyError(
            f"{name!r} cannot name a {kind}: it has a dot in it, or it is already an attribute "
            f"of {type(container).__name__}. Choose another name"
        )


def _position(index: int, length: int) -> int:
    """The index as a number from 0. A negative index counts from the end."""
    index = operator.index(index)
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of range for a length of {length}")
    return index % length
