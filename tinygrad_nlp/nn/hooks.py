"""Module hooks: functions that can inspect or replace a module's inputs, outputs and gradients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from tinygrad_nlp.engine import Tensor, apply, wrap
from tinygrad_nlp.engine.grad_mode import is_grad_enabled, no_grad
from tinygrad_nlp.engine.recorder import Recorder
from tinygrad_nlp.ops import Array, Grads, Op

if TYPE_CHECKING:
    from tinygrad_nlp.nn.module import Module

Function = Callable[..., Any]


@dataclass(eq=False)
class Hook:
    """A function that is registered on a module.

    To unregister the function, call `remove()`, or use the hook in a `with` block.
    """

    kind: str
    function: Function
    with_kwargs: bool
    among: list["Hook"]

    def remove(self) -> None:
        """Remove the hook from its module. A second call does nothing."""
        if self in self.among:
            self.among.remove(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def register_forward_pre_hook(
    self: "Module", hook: Function, *, prepend: bool = False, with_kwargs: bool = False
) -> Hook:
    """Call `hook(module, args)` before each `forward`. The hook may return new arguments.

    To remove the hook, call `remove()` on the result.
    """
    return _register(self, "before", hook, prepend, with_kwargs)


def register_forward_hook(
    self: "Module", hook: Function, *, prepend: bool = False, with_kwargs: bool = False
) -> Hook:
    """Call `hook(module, args, output)` after each `forward`. The hook may return a new output.

    To remove the hook, call `remove()` on the result.
    """
    return _register(self, "after", hook, prepend, with_kwargs)


def register_full_backward_hook(self: "Module", hook: Function, prepend: bool = False) -> Hook:
    """Call `hook(module, grad_input, grad_output)` during each backward pass.

    `grad_input` and `grad_output` are tuples with the gradients of the module's inputs and outputs.
    The hook may return a new `grad_input`. To remove the hook, call `remove()` on the result.
    """
    return _register(self, "backward", hook, prepend, False)


def _register(module: "Module", kind: str, hook: Function, first: bool, with_kwargs: bool) -> Hook:
    hooks: list[Hook] = vars(module).setdefault("_module_hooks", [])
    registered = Hook(kind, hook, with_kwargs, hooks)
    hooks.insert(0 if first else len(hooks), registered)
    return registered


def call_with_hooks(module: "Module", args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run the module's `forward`, with its hooks before and after it."""
    before, after, backward = (
        [hook for hook in module._module_hooks if hook.kind == kind]
        for kind in ("before", "after", "backward")
    )
    for hook in before:
        if hook.with_kwargs:
            args, kwargs = hook.function(module, args, kwargs) or (args, kwargs)
        elif (other := hook.function(module, args)) is not None:
            args = other if isinstance(other, tuple) else (other,)
    watch = _Watch(module, backward) if backward and is_grad_enabled() else None
    args = watch.inputs(args) if watch else args
    output = module.forward(*args, **kwargs)
    for hook in after:
        other = hook.function(module, args, *[kwargs] * hook.with_kwargs, output)
        output = output if other is None else other
    return watch.outputs(output) if watch else output


class _Watch:
    """Runs the backward hooks for one call of a module.

    It adds a tap to the computation graph at the module's inputs, and another at its outputs. A tap
    is a node that reports the gradients that pass through it.
    """

    def __init__(self, module: "Module", hooks: list[Hook]) -> None:
        self.module = module
        self.hooks = hooks
        self.grad_output: tuple[Tensor | None, ...] | None = None

    def inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        self.count = len(args)
        self.has_tap = any(map(_is_tracked, args))
        return _tapped(args, self._at_inputs)

    def outputs(self, output: Any) -> Any:
        if not isinstance(output, tuple):
            return _tapped((output,), self._at_outputs)[0]
        return getattr(output, "_make", tuple)(_tapped(output, self._at_outputs))

    def _at_outputs(self, grads: tuple[Tensor | None, ...]) -> tuple[Tensor | None, ...]:
        self.grad_output = grads
        if not self.has_tap:  # no gradient will reach the inputs, so this is the only chance
            self._at_inputs((None,) * self.count)
        return grads

    def _at_inputs(self, grads: tuple[Tensor | None, ...]) -> tuple[Tensor | None, ...]:
        for hook in self.hooks if self.grad_output is not None else ():
            if (other := hook.function(self.module, grads, self.grad_output)) is not None:
                if len(other) != len(grads):
                    raise RuntimeError(
                        f"a backward hook must return None or {len(grads)} gradients"
                    )
                grads = tuple(other)
        self.grad_output = None
        return grads


def _is_tracked(value: object) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _tapped(values: Sequence[Any], report: Function) -> tuple[Any, ...]:
    """Copy the values that require a gradient. Their gradients then go to `report` together."""
    tracked = [at for at, value in enumerate(values) if _is_tracked(value)]
    if not tracked:
        return tuple(values)
    arrived: dict[int, Tensor] = {}
    meeting = apply(_Meeting(report, arrived, tracked, len(values)), *(values[n] for n in tracked))
    return tuple(
        apply(_Arrival(arrived, at), value.detach(), meeting) if at in tracked else value
        for at, value in enumerate(values)
    )


@dataclass
class _Arrival(Op):
    """Stores the gradient of one value, so that `_Meeting` can report it."""

    arrived: dict[int, Tensor]
    position: int
    reads = ()

    def forward(self, x: Array, meeting: Array) -> Array:
        return x.copy("K")

    def backward(self, grad: Array, out: Array, x: Array, meeting: Array) -> Grads:
        if isinstance(grad, Recorder):
            raise RuntimeError("a module's backward hook does not support create_graph=True")
        self.arrived[self.position] = wrap(grad.copy())
        return None, 0 * meeting


@dataclass
class _Meeting(Op):
    """Its backward rule runs after every `_Arrival`, and reports all their gradients at once."""

    report: Function
    arrived: dict[int, Tensor]
    positions: list[int]
    count: int
    reads = ()

    def forward(self, *values: Array) -> Array:
        return values[0].dtype.type(0)  # type: ignore[no-any-return]

    def backward(self, grad: Array, out: Array, *values: Array) -> Grads:
        with no_grad():
            grads = self.report(tuple(self.arrived.pop(at, None) for at in range(self.count)))
        return [None if grads[at] is None else grads[at].array for at in self.positions]
