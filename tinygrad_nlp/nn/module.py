"""Parameter and Module: weights, and the objects that own them."""

import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn import hooks, registry
from tinygrad_nlp.support import dtypes


class Parameter(Tensor):
    """A tensor that a Module counts among its weights, so that an optimizer trains it.

    It shares the memory of `data`, and requires a gradient by default. A plain tensor is left out
    of `parameters()`, even one with `requires_grad=True`.

    >>> layer = nn.Module()
    >>> layer.scale = nn.Parameter(torch.ones(3))
    >>> layer.shift = torch.zeros(3, requires_grad=True)
    >>> [name for name, _ in layer.named_parameters()]
    ['scale']
    """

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
    """The names that only the module has (missing), or only the state_dict (unexpected)."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not self.missing_keys and not self.unexpected_keys:
            return "<All keys matched successfully>"
        return (
            f"IncompatibleKeys(missing_keys={self.missing_keys}, "
            f"unexpected_keys={self.unexpected_keys})"
        )


class Module:
    """A layer or a model. A subclass makes its parts in `__init__`, and computes in `forward`.

    Its parameters are the attributes that are Parameters, and its children are the attributes that
    are Modules. Layers in a plain Python list are not found, and so not trained: use ModuleList.

    >>> class Classifier(nn.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.hidden = nn.Linear(4, 8)
    ...         self.output = nn.Linear(8, 2)
    ...
    ...     def forward(self, x):
    ...         return self.output(self.hidden(x).relu())
    >>> model = Classifier()
    >>> model(torch.ones(5, 4)).shape
    (5, 2)
    """

    training = True
    _buffers_saved: Mapping[str, bool] = {}  # each buffer's name, and whether state_dict holds it
    _module_hooks: Sequence[hooks.Hook] = ()

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the output. Call it as `model(x)`: `model.forward(x)` skips the hooks."""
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
        living_modules[id(module)] = module  # so that `explain` can name its parameters
        return module

    def __setattr__(self, name: str, value: Any) -> None:
        attributes = vars(self)
        was_parameter = isinstance(attributes.get(name), Parameter)
        if was_parameter and value is not None and not isinstance(value, Parameter):
            raise TypeError(
                f"{name!r} is a parameter, and would stop learning as a {type(value).__name__}: "
                f"assign an nn.Parameter, or write to {name}.data"
            )
        if name in attributes and attributes[name] is None:
            # As in PyTorch, a parameter's place in the order is where it replaces None.
            del attributes[name]
        super().__setattr__(name, value)

    def add_module(self, name: str, module: "Module") -> None:
        """Make `module` a child, as the attribute `name`."""
        if not isinstance(module, Module):
            raise TypeError(f"{type(self).__name__} holds Modules, not {module!r:.60}")
        setattr(self, name, module)

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Make `param` a parameter, as the attribute `name`."""
        setattr(self, name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Keep a tensor that is part of the model's state but is not learned, such as a mask.

        It becomes the attribute `name`. With `persistent=False`, `state_dict` leaves it out.

        >>> layer = nn.Linear(3, 2)
        >>> layer.register_buffer("mask", torch.ones(2))
        >>> list(layer.state_dict())
        ['weight', 'bias', 'mask']
        """
        setattr(self, name, tensor)
        # A new dict, because the first one belongs to the class, and all modules share it.
        self._buffers_saved = {**self._buffers_saved, name: persistent}

    register_forward_pre_hook = hooks.register_forward_pre_hook
    register_forward_hook = hooks.register_forward_hook
    register_full_backward_hook = hooks.register_full_backward_hook

    # For programs and pickles that use PyTorch's private dicts. A first reading can skip these.
    _parameters = registry.Registry()
    _buffers = registry.Registry()
    _modules = registry.Registry()
    __setstate__ = registry.restore

    # Listing the parts. One that is shared, such as a tied weight, is listed once.

    def named_children(self) -> Iterator[tuple[str, "Module"]]:
        """(name, module) for each module directly inside this one."""
        return _distinct(self._attributes(Module))

    def named_modules(self) -> Iterator[tuple[str, "Module"]]:
        """(path, module) for this module, whose path is "", and for all modules inside it."""
        return _distinct((path.removesuffix("."), module) for path, module in self._tree())

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """(path, parameter) for each parameter. `recurse=False` leaves out the children's.

        >>> model = nn.Sequential(nn.Linear(3, 2), nn.ReLU())
        >>> [(name, parameter.shape) for name, parameter in model.named_parameters()]
        [('0.weight', (2, 3)), ('0.bias', (2,))]
        """
        if prefix:
            prefix += "."
        modules = self._tree(prefix) if recurse else [(prefix, self)]
        named = (
            (path + name, parameter)
            for path, module in modules
            for name, parameter in module._attributes(Parameter)
        )
        return _distinct(named) if remove_duplicate else named

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        """(path, buffer) for each buffer of this module and of all modules inside it."""
        return _distinct(
            (path + name, tensor)
            for path, module in self._tree()
            for name, tensor in module._attributes(Tensor)
            if name in module._buffers_saved
        )

    def children(self) -> Iterator["Module"]:
        """The modules directly inside this one."""
        return (child for _, child in self.named_children())

    def modules(self) -> Iterator["Module"]:
        """This module, and all modules inside it at any depth."""
        return (module for _, module in self.named_modules())

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """The parameters of this module and of all modules inside it: what an optimizer needs.

        The result is an iterator, so a second loop over it finds nothing. Call this again instead.

        >>> sum(parameter.numel() for parameter in nn.Linear(3, 2).parameters())
        8
        """
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self) -> Iterator[Tensor]:
        """The buffers of this module and of all modules inside it."""
        return (tensor for _, tensor in self.named_buffers())

    def get_submodule(self, target: str) -> Any:
        """The module, parameter or buffer at a path such as "blocks.0.norm"."""
        found = self
        for name in target.split("."):
            if name:  # the empty path is this module itself
                found = getattr(found, name)
        return found

    get_parameter = get_submodule
    get_buffer = get_submodule

    def _attributes(self, kind: type) -> Iterator[tuple[str, Any]]:
        """(name, value) for each attribute of this type, in the order in which they were set."""
        # A list first, so that the caller may add or delete attributes during its loop.
        found = [(name, value) for name, value in vars(self).items() if isinstance(value, kind)]
        return iter(found)

    def _tree(self, path: str = "") -> Iterator[tuple[str, "Module"]]:
        """This module and all modules inside it, each with a path such as "blocks.0."."""
        yield path, self
        for name, child in self._attributes(Module):
            yield from child._tree(f"{path}{name}.")

    # Acting on the whole tree

    def train(self, mode: bool = True) -> Self:
        """Put this module and all modules inside it in training mode, which they start in.

        It trains nothing. It only sets `training`, which layers such as Dropout look at.

        >>> nn.Dropout().eval().train().training
        True
        """
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Switch to evaluation mode: dropout is off, and BatchNorm uses its running statistics.

        Gradients are still recorded. To save that work, also use `torch.no_grad()`.

        >>> nn.Dropout(0.9).eval()(torch.ones(3))
        tensor([1., 1., 1.])
        """
        return self.train(False)

    def apply(self, fn: Callable[["Module"], Any]) -> Self:
        """Call `fn` on every module inside this one, and last on this one."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Set each parameter's `grad` to None, or with `set_to_none=False` fill it with zeros.

        `backward()` adds to `grad`. Without this call, the gradients of all batches add up.

        >>> layer = nn.Linear(3, 1)
        >>> layer(torch.ones(3)).backward()
        >>> layer(torch.ones(3)).backward()
        >>> layer.bias.grad
        tensor([2.])
        >>> layer.zero_grad()
        >>> layer.bias.grad is None
        True
        """
        for parameter in self.parameters():
            if set_to_none or parameter.grad is None:
                parameter.grad = None
            else:
                parameter.grad = parameter.grad.detach_().zero_()

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Set `requires_grad` on every parameter. False freezes the module."""
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    # Saving and restoring

    def state_dict(self) -> dict[str, Tensor]:
        """Every parameter and persistent buffer, by its path: what to save of a model.

        The tensors share the model's memory, so they change as it trains. To keep the best weights
        so far, use `copy.deepcopy(model.state_dict())`.

        >>> list(nn.Sequential(nn.Linear(3, 2)).state_dict())
        ['0.weight', '0.bias']
        """
        state = {}
        for path, module in self._tree():
            for name, tensor in module._attributes(Tensor):
                if isinstance(tensor, Parameter) or module._buffers_saved.get(name):
                    state[path + name] = tensor.detach()
        return state

    def load_state_dict(
        self, state_dict: Mapping[str, Tensor], strict: bool = True
    ) -> IncompatibleKeys:
        """Copy values into the parameters and buffers. If a shape does not fit, none is copied.

        A missing or an unexpected name is an error. With `strict=False`, it is only reported.

        >>> trained = nn.Linear(3, 2)
        >>> nn.Linear(3, 2).load_state_dict(trained.state_dict())
        <All keys matched successfully>
        """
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
            materialize = getattr(own[name], "materialize", None)
            if materialize is not None:  # a lazy layer's tensor, which has no shape yet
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
        """The settings that `print(module)` shows between the parentheses."""
        return ""

    def _get_name(self) -> str:
        return type(self).__name__

    def __repr__(self) -> str:
        settings = self.extra_repr()
        lines = [f"({name}): {child!r}" for name, child in self._attributes(Module)]
        if not lines:
            return f"{type(self).__name__}({settings})"
        if settings:
            lines.insert(0, settings)
        body = "\n".join(lines).replace("\n", "\n  ")  # indents the children's own lines too
        return f"{type(self).__name__}(\n  {body}\n)"

    # Dtypes and devices

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Cast the floating point parameters and buffers in place. Arguments as in `Tensor.to`."""
        Tensor().to(*args, **kwargs)  # so that a module with no weights refuses a GPU too
        for tensor in (*self.parameters(), *self.buffers()):
            if tensor.is_floating_point():
                tensor.data = tensor.data.to(*args, **kwargs)
                if tensor.grad is not None:
                    tensor.grad = tensor.grad.to(tensor.dtype)
        return self

    def cpu(self) -> Self:
        """The module itself: it is always on the CPU."""
        return self

    def cuda(self, device: object = None) -> Self:
        """The same as `to("cuda")`, which raises an error: only the CPU is supported."""
        return self.to("cuda")

    def double(self) -> Self:
        """Cast the floating point parameters and buffers to float64, in place."""
        return self.to(dtypes.float64)

    def half(self) -> Self:
        """Cast the floating point parameters and buffers to float16, in place."""
        return self.to(dtypes.float16)

    def float(self) -> Self:
        """Cast the floating point parameters and buffers to float32, in place."""
        return self.to(dtypes.float32)


# A graph knows its parameters, but not their owners. `explain` finds their paths through this.
living_modules: weakref.WeakValueDictionary[int, Module] = weakref.WeakValueDictionary()


def _name_the_layer(error: Exception, module: Module) -> None:
    """Add to the message the path, within `module`, of the layer that raised the error.

    Every module that the error passes calls this, so the outermost one writes the full path.
    """
    if "_first_seen" not in vars(error):  # the innermost module is the first to see it
        vars(error)["_first_seen"] = (id(module), str(error))
    layer_id, message = vars(error)["_first_seen"]
    for path, inner in module.named_modules():
        if path and id(inner) == layer_id:
            error.args = (f"{message} (in layer {path!r} of {type(module).__name__})",)


def _distinct(named: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """The (name, item) pairs, with each item only under its first name."""
    seen = set()
    for name, item in named:
        if id(item) not in seen:
            seen.add(id(item))
            yield name, item
