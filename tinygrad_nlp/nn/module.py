"""Module, the base class of all layers and models, and Parameter, a tensor that is trained."""

import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.nn import advice, hooks, registry, state, subclassing
from tinygrad_nlp.nn.buffer import Buffer
from tinygrad_nlp.support import dtypes


class Parameter(Tensor):
    """A trainable tensor. A Module lists it in `parameters()`, so that an optimizer updates it.

    It shares the memory of `data`, and requires a gradient by default. `parameters()` leaves out a
    plain tensor, even one with `requires_grad=True`.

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
        fields = super().__getstate__()
        return {**fields, "array": fields["array"].view(), "grad": None}

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class IncompatibleKeys(NamedTuple):
    """The keys that only the module has (missing), or only the `state_dict` has (unexpected)."""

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
    """The base class of all layers and models.

    A subclass creates its layers in `__init__`, and computes its output in `forward`. Each
    Parameter that you assign to an attribute becomes one of the module's parameters. Each Module
    that you assign becomes a child module. Layers in a plain Python list are not found, so they are
    not trained. Use ModuleList for them.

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
    _module_hooks: Sequence[hooks.Hook] = ()

    # The names of its "parameters", "buffers" and "modules", in the order in which they were set.
    _part_names = cached_property(registry.first_names)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        vars(self).setdefault("_part_names", registry.first_names(self))
        subclassing.init_mixin(super().__init__, args, kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Compute the output. Call it as `model(x)`: `model.forward(x)` skips the hooks."""
        raise NotImplementedError(f"{type(self).__name__} has no forward method")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            if self._module_hooks:
                return hooks.call_with_hooks(self, args, kwargs)
            return self.forward(*args, **kwargs)
        except Exception as error:
            advice.improve(error, self, args, kwargs)
            raise

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        module = super().__new__(cls)
        living_modules[id(module)] = module  # so that `explain` can name its parameters
        return module

    def __setattr__(self, name: str, value: Any) -> None:
        names = self._part_names
        if isinstance(value, Parameter):
            registry.record(self, name, "parameters")
        elif value is None:
            pass  # a part that is set to None keeps its place in the order
        elif name in names["parameters"] and isinstance(vars(self).get(name), Parameter):
            raise TypeError(
                f"{name!r} is a parameter, and would stop learning as a {type(value).__name__}: "
                f"assign an nn.Parameter, or write to {name}.data"
            )
        elif isinstance(value, Module):
            registry.record(self, name, "modules")
        elif isinstance(value, Buffer):
            registry.record(self, name, "buffers", value.persistent)
        elif name not in names["buffers"]:
            registry.record(self, name, None)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        registry.record(self, name, None)

    def add_module(self, name: str, module: "Module | None") -> None:
        """Add `module` as a child, under the attribute `name`. None only reserves the name."""
        if module is not None and not isinstance(module, Module):
            raise TypeError(f"{type(self).__name__} holds Modules, not {module!r:.60}")
        setattr(self, name, module)
        registry.record(self, name, "modules")

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add `param` as a parameter, under the attribute `name`. None only reserves the name."""
        setattr(self, name, param)
        if param is None:
            registry.record(self, name, "parameters")

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Add a buffer: a tensor that belongs to the model but is not trained, such as a mask.

        The tensor becomes the attribute `name`. With `persistent=False`, `state_dict` leaves it
        out.

        >>> layer = nn.Linear(3, 2)
        >>> layer.register_buffer("mask", torch.ones(2))
        >>> list(layer.state_dict())
        ['weight', 'bias', 'mask']
        """
        setattr(self, name, tensor)
        registry.record(self, name, "buffers", persistent)

    register_forward_pre_hook = hooks.register_forward_pre_hook
    register_forward_hook = hooks.register_forward_hook
    register_full_backward_hook = hooks.register_full_backward_hook

    # For programs and pickles that use PyTorch's private names. A first reading can skip these.
    _parameters = registry.Registry("parameters")
    _buffers = registry.Registry("buffers")
    _modules = registry.Registry("modules")
    _save_to_state_dict = state.save_own
    _load_from_state_dict = state.load_own
    __setstate__ = registry.restore

    # Listing the parts. One that is shared, such as a tied weight, is listed once.

    def named_children(self) -> Iterator[tuple[str, "Module"]]:
        """The pairs (name, module) for the modules directly inside this one."""
        return _distinct(self._child_modules())

    def named_modules(self) -> Iterator[tuple[str, "Module"]]:
        """The pairs (path, module) for this module, whose path is "", and all modules inside it."""
        return ((path.removesuffix("."), module) for path, module in self._tree("", set()))

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The pairs (path, parameter) for the parameters of this module and all modules inside it.

        `recurse=False` gives only this module's own parameters. A shared parameter, such as a tied
        weight, appears once, unless you pass `remove_duplicate=False`.

        >>> model = nn.Sequential(nn.Linear(3, 2), nn.ReLU())
        >>> [(name, parameter.shape) for name, parameter in model.named_parameters()]
        [('0.weight', (2, 3)), ('0.bias', (2,))]
        """
        if prefix:
            prefix += "."
        seen: set[int] | None = set() if remove_duplicate else None
        modules = self._tree(prefix, seen) if recurse else [(prefix, self)]
        named = (
            (path + name, parameter)
            for path, module in modules
            for name, parameter in module._parts_of_kind("parameters", Parameter)
        )
        return _distinct(named) if remove_duplicate else named

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        """The pairs (path, buffer) for the buffers of this module and all modules inside it."""
        return _distinct(
            (path + name, tensor)
            for path, module in self._tree("", set())
            for name, tensor in module._parts_of_kind("buffers", Tensor)
        )

    def children(self) -> Iterator["Module"]:
        """The modules directly inside this one."""
        return (child for _, child in self.named_children())

    def modules(self) -> Iterator["Module"]:
        """This module, and all modules inside it at any depth."""
        return (module for _, module in self.named_modules())

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """The parameters of this module and of all modules inside it. Pass them to an optimizer.

        The result is an iterator, so a second loop over it finds nothing. Call `parameters()` again
        for each loop.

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

    def _parts_of_kind(self, kind: str, cls: type) -> list[tuple[str, Any]]:
        """(name, value) for this module's own parts of one kind, without those that are None."""
        named = ((name, vars(self).get(name)) for name in self._part_names[kind])
        return [(name, value) for name, value in named if isinstance(value, cls)]

    def _own_tensors(self) -> dict[str, Tensor]:
        """This module's own parameters and then its own buffers, by name."""
        parameters = self._parts_of_kind("parameters", Tensor)
        buffers = self._parts_of_kind("buffers", Tensor)
        return dict(parameters + buffers)

    def _child_modules(self) -> list[tuple[str, "Module"]]:
        return self._parts_of_kind("modules", Module)

    def _tree(self, path: str, seen: set[int] | None) -> Iterator[tuple[str, "Module"]]:
        """This module and all modules inside it, each with a path such as "blocks.0.".

        If `seen` is a set, it collects the ids of the modules, and each module is visited only
        once.
        """
        if seen is not None:
            if id(self) in seen:
                return
            seen.add(id(self))
        yield path, self
        for name, child in self._child_modules():
            yield from child._tree(f"{path}{name}.", seen)

    # Acting on the whole tree

    def train(self, mode: bool = True) -> Self:
        """Put this module and all modules inside it in training mode. A new module is in that mode.

        This method does not train anything. It only sets the attribute `training`, which changes
        what layers such as Dropout do.

        >>> nn.Dropout().eval().train().training
        True
        """
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Switch to evaluation mode: dropout is off, and BatchNorm uses its running statistics.

        The computation graph is still recorded. To save that time and memory, also use
        `torch.no_grad()`.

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

    def state_dict(
        self, destination: dict[str, Any] | None = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Tensor]:
        """A dict of every parameter and persistent buffer, by its path. Save this in a checkpoint.

        The tensors share the model's memory, so they change during training. To keep the best
        weights so far, use `copy.deepcopy(model.state_dict())`.

        The tensors are detached from the computation graph, unless you pass `keep_vars=True`. If
        you pass a dict as `destination`, the tensors are added to it. Each key begins with
        `prefix`.

        >>> list(nn.Sequential(nn.Linear(3, 2)).state_dict())
        ['0.weight', '0.bias']
        """
        destination = OrderedDict() if destination is None else destination
        state.save(self, destination, prefix, keep_vars)
        return destination

    def load_state_dict(
        self, state_dict: Mapping[str, Tensor], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """Copy the values of a `state_dict` into this module's parameters and buffers.

        A wrong shape raises an error, and then nothing is copied. A missing or unexpected key
        raises an error too. With `strict=False`, such keys are returned instead. With
        `assign=True`, the module uses the memory and the dtypes of the given tensors.

        >>> trained = nn.Linear(3, 2)
        >>> nn.Linear(3, 2).load_state_dict(trained.state_dict())
        <All keys matched successfully>
        """
        missing, unexpected = state.load(self, state_dict, strict)
        if assign:
            state.share_memory(self, state_dict)
        return IncompatibleKeys(missing, unexpected)

    # Printing

    def extra_repr(self) -> str:
        """The settings that `print(module)` shows between the parentheses."""
        return ""

    def _get_name(self) -> str:
        return type(self).__name__

    def __repr__(self) -> str:
        settings = self.extra_repr()
        lines = [f"({name}): {child!r}" for name, child in self._child_modules()]
        if not lines:
            return f"{self._get_name()}({settings})"
        if settings:
            lines.insert(0, settings)
        body = "\n".join(lines).replace("\n", "\n  ")  # indents the children's own lines too
        return f"{self._get_name()}(\n  {body}\n)"

    # Dtypes and devices

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Cast the floating point parameters and buffers in place. Arguments as in `Tensor.to`."""
        Tensor().to(*args, **kwargs)  # raises an error for a GPU, even if there are no weights
        return self._apply(lambda x: x.to(*args, **kwargs) if x.is_floating_point() else x)

    def to_empty(self, *, device: str | None, recurse: bool = True) -> Self:
        """Give each parameter and buffer new memory, filled with zeros.

        Use this for a model that was created on the device "meta", whose tensors have no memory.
        """
        return self._apply(lambda x: x.new_zeros(x.shape, device=device), recurse)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Replace the values of each parameter, gradient and buffer by `fn` of them."""
        if recurse:
            for child in self.children():
                child._apply(fn)
        for tensor in self._own_tensors().values():
            tensor.data = fn(tensor.data)
            if tensor.grad is not None:
                tensor.grad = fn(tensor.grad)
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

    def bfloat16(self) -> Self:
        """Cast to float32 after `compat.install()`, because NumPy has no bfloat16.

        Without `compat.install()`, this raises an error.
        """
        return self.to(dtypes.bfloat16)

    def float(self) -> Self:
        """Cast the floating point parameters and buffers to float32, in place."""
        return self.to(dtypes.float32)


# A computation graph holds parameters, but not their modules. `explain` finds those here.
living_modules: weakref.WeakValueDictionary[int, Module] = weakref.WeakValueDictionary()


def _distinct(named: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """The (name, item) pairs, with each item only under its first name."""
    seen = set()
    for name, item in named:
        if id(item) not in seen:
            seen.add(id(item))
            yield name, item
