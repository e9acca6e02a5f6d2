"""Parameter and Module: weights, and the objects that own them."""

import functools
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn import hooks, registry
from tinygrad_nlp.support import dtypes


class Parameter(Tensor):
    """A tensor that a Module counts among its weights. It shares the memory of `data`."""

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        data = Tensor() if data is None else data
        if not isinstance(data, Tensor):
            raise TypeError(f"Parameter needs a Tensor, not {type(data).__name__}: use tensor(...)")
        self.array = data.array
        self.requires_grad = requires_grad

    def __getstate__(self) -> dict[str, Any]:
        # A new array object, or a deep copy would share it with a state_dict copied alongside.
        return {**super().__getstate__(), "array": self.array.view(), "grad": None}

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return "IncompatibleKeys(missing_keys={}, unexpected_keys={})".format(*self)


class Module:
    """A layer or a model. Subclasses set attributes in `__init__`, and compute in `forward`.

    There is no registry: a module's parameters and children are those of its attributes that
    are Parameters and Modules.
    """

    training = True
    _buffers_saved: Mapping[str, bool] = {}  # each buffer's name, and whether state_dict holds it
    _module_hooks: Sequence[hooks.Hook] = ()

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no forward method")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            if self._module_hooks:
                return hooks.call_with_hooks(self, args, kwargs)
            return self.forward(*args, **kwargs)
        except (ShapeError, IndexError) as error:
            _name_the_layer(error, self)
            raise

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        module = super().__new__(cls)
        living_modules[id(module)] = module
        return module

    def __setattr__(self, name: str, value: Any) -> None:
        was_parameter = isinstance(vars(self).get(name), Parameter)
        if was_parameter and not isinstance(value, Parameter | None):
            raise TypeError(
                f"{name!r} is a parameter, and would stop learning as a {type(value).__name__}: "
                f"assign an nn.Parameter, or write to {name}.data"
            )
        if vars(self).get(name, ...) is None:  # a placeholder does not hold a place in the order
            del vars(self)[name]
        super().__setattr__(name, value)

    def add_module(self, name: str, module: "Module") -> None:
        if not isinstance(module, Module):
            raise TypeError(f"{type(self).__name__} holds Modules, not {module!r:.60}")
        setattr(self, name, module)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        setattr(self, name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Keep a tensor that is part of the model's state but is not learned, such as a mask."""
        setattr(self, name, tensor)
        self._buffers_saved = {**self._buffers_saved, name: persistent}

    register_forward_pre_hook = hooks.register_forward_pre_hook
    register_forward_hook = hooks.register_forward_hook
    register_full_backward_hook = hooks.register_full_backward_hook

    _parameters, _buffers, _modules = (registry.Registry() for _ in range(3))
    __setstate__ = registry.restore

    # The tree. What is shared, such as tied weights, is listed once.

    def named_children(self) -> Iterator[tuple[str, "Module"]]:
        return _distinct(self._attributes(Module))

    def named_modules(self) -> Iterator[tuple[str, "Module"]]:
        return _distinct((path.removesuffix("."), module) for path, module in self._tree())

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        named = (
            (prefix + "." * bool(prefix) + path + name, parameter)
            for path, module in (self._tree() if recurse else [("", self)])
            for name, parameter in module._attributes(Parameter)
        )
        return _distinct(named) if remove_duplicate else named

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        return _distinct(
            (path + name, tensor)
            for path, module in self._tree()
            for name, tensor in module._attributes(Tensor)
            if name in module._buffers_saved
        )

    def children(self) -> Iterator["Module"]:
        return (child for _, child in self.named_children())

    def modules(self) -> Iterator["Module"]:
        return (module for _, module in self.named_modules())

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self) -> Iterator[Tensor]:
        return (tensor for _, tensor in self.named_buffers())

    def get_submodule(self, target: str) -> Any:
        """What lies at a path such as "blocks.0.norm"."""
        return functools.reduce(getattr, filter(None, target.split(".")), self)

    get_parameter = get_buffer = get_submodule

    def _attributes(self, kind: type) -> Iterator[tuple[str, Any]]:
        return iter([item for item in vars(self).items() if isinstance(item[1], kind)])

    def _tree(self, path: str = "") -> Iterator[tuple[str, "Module"]]:
        yield path, self
        for name, child in self._attributes(Module):
            yield from child._tree(f"{path}{name}.")

    # Acting on the whole tree

    def train(self, mode: bool = True) -> Self:
        """Switch on what only training uses, such as dropout."""
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def apply(self, fn: Callable[["Module"], Any]) -> Self:
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        for parameter in self.parameters():
            grad = parameter.grad
            parameter.grad = None if set_to_none or grad is None else grad.detach_().zero_()

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    # Saving and restoring

    def state_dict(self) -> dict[str, Tensor]:
        """Every parameter and buffer by its path. They share memory: deepcopy for a snapshot."""
        return {
            path + name: tensor.detach()
            for path, module in self._tree()
            for name, tensor in module._attributes(Tensor)
            if isinstance(tensor, Parameter) or module._buffers_saved.get(name)
        }

    def load_state_dict(
        self, state_dict: Mapping[str, Tensor], strict: bool = True
    ) -> IncompatibleKeys:
        """Copy values in. If anything does not fit, nothing changes."""
        own = self.state_dict()
        missing = [name for name in own if name not in state_dict]
        unexpected = [name for name in state_dict if name not in own]
        if strict and (missing or unexpected):
            raise RuntimeError(
                f"the state_dict does not fit {type(self).__name__}: "
                f"missing keys {missing}, unexpected keys {unexpected}"
            )
        shared = [name for name in own if name in state_dict]
        for name in shared:
            if materialize := getattr(own[name], "materialize", None):  # a lazy layer's
                materialize(state_dict[name].shape)
                own[name] = own[name].detach()
            if tuple(state_dict[name].shape) != own[name].shape:
                raise ShapeError(
                    f"size mismatch for {name}: the state_dict has {state_dict[name].shape}, "
                    f"and {type(self).__name__} has {own[name].shape}"
                )
        for name in shared:
            own[name].copy_(state_dict[name].detach())
        return IncompatibleKeys(missing, unexpected)

    # Printing

    def extra_repr(self) -> str:
        """The settings to show between the parentheses."""
        return ""

    def _get_name(self) -> str:
        return type(self).__name__

    def __repr__(self) -> str:
        lines = [f"({name}): {child!r}" for name, child in self._attributes(Module)]
        if not lines:
            return f"{type(self).__name__}({self.extra_repr()})"
        body = "\n".join(filter(None, [self.extra_repr(), *lines])).replace("\n", "\n  ")
        return f"{type(self).__name__}(\n  {body}\n)"

    # Dtypes and devices

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Cast the floating point weights in place. Takes the arguments of `Tensor.to`."""
        Tensor().to(*args, **kwargs)  # so that a module with no weights refuses a GPU too
        for tensor in (*self.parameters(), *self.buffers()):
            if tensor.is_floating_point():
                tensor.data = tensor.data.to(*args, **kwargs)
                if tensor.grad is not None:
                    tensor.grad = tensor.grad.to(tensor.dtype)
        return self

    def cpu(self) -> Self:
        return self

    def cuda(self, device: object = None) -> Self:
        return self.to("cuda")

    def double(self) -> Self:
        return self.to(dtypes.float64)

    def half(self) -> Self:
        return self.to(dtypes.float16)

    def float(self) -> Self:
        return self.to(dtypes.float32)


# A graph knows its parameters, but not their owners. `explain` finds their paths through this.
living_modules: weakref.WeakValueDictionary[int, Module] = weakref.WeakValueDictionary()


def _name_the_layer(error: Exception, module: Module) -> None:
    """Each module that the error passes on its way out knows more of the path to the culprit."""
    culprit, message = vars(error).setdefault("_first_seen", (id(module), str(error)))
    for path, inner in module.named_modules():
        if path and id(inner) == culprit:
            error.args = (f"{message} (in layer {path!r} of {type(module).__name__})",)


def _distinct(named: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, item in named:
        if id(item) not in seen:
            seen.add(id(item))
            yield name, item
