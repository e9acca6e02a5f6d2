"""`Function`, PyTorch's way to write a custom op with `forward` and `backward` on tensors."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from tinygrad_nlp.engine import Tensor, apply, edits, wrap
from tinygrad_nlp.engine.grad_mode import no_grad, set_grad_enabled
from tinygrad_nlp.engine.higher_order import contents
from tinygrad_nlp.engine.recorder import Recorder, unwrapped
from tinygrad_nlp.ops import Array, Grads
from tinygrad_nlp.ops.catalog import EngineOp

__all__ = ["Function", "FunctionCtx", "once_differentiable"]

Rule = TypeVar("Rule", bound=Callable[..., Any])


class FunctionCtx:
    """Carries what `backward` needs from `forward`. Any attribute may be set on it."""

    saved_tensors: tuple[Tensor | None, ...] = ()
    needs_input_grad: tuple[bool, ...] = ()
    _constant_outputs: tuple[int, ...] = ()

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `backward`, which finds them in `ctx.saved_tensors`."""
        self.saved_tensors = tensors

    def mark_non_differentiable(self, *outputs: Tensor) -> None:
        """Say that these outputs of `forward` have no gradient."""
        self._constant_outputs = tuple(map(id, outputs))


class Function:
    """An operation with a gradient that you write. Subclass it, and call `YourFunction.apply(...)`.

    `forward(ctx, *arguments)` returns a tensor or a tuple of them. `backward(ctx, *upstreams)` gets
    the gradient of the loss for each output. It returns one gradient for each argument, in that
    argument's shape, or None for an argument that has none.

    >>> class Cube(torch.autograd.Function):
    ...     @staticmethod
    ...     def forward(ctx, x):
    ...         ctx.save_for_backward(x)
    ...         return x**3
    ...
    ...     @staticmethod
    ...     def backward(ctx, upstream):
    ...         (x,) = ctx.saved_tensors
    ...         return upstream * 3 * x**2
    >>> x = torch.tensor([1.0, 2.0], requires_grad=True)
    >>> Cube.apply(x).sum().backward()
    >>> x.grad
    tensor([ 3., 12.])
    """

    forward: ClassVar[Callable[..., Any]]
    backward: ClassVar[Callable[..., Any]]
    _op: ClassVar[type["FunctionOp"]]

    def __init_subclass__(cls) -> None:
        # Messages and pictures call an op by the name of its class.
        cls._op = type(cls.__name__, (FunctionOp,), {"function": cls})

    @classmethod
    def apply(cls, *arguments: Any) -> Any:
        """Run `forward`, and record it in the graph so that the backward pass calls `backward`."""
        op = cls._op(arguments)
        packed = apply(op, *(x for x in arguments if isinstance(x, Tensor)))
        outputs = list(op.outputs)
        for position, output in zip(op.differentiable, op.unpack(packed)):
            outputs[position] = output
        if not op.reads:  # then the op outlives backward, and needs only the shapes
            op.inputs, op.outputs = [], tuple(map(_outline, op.outputs))
        return tuple(outputs) if op.returns_tuple else outputs[0]


def _outline(value: object) -> object:
    return wrap(edits.blank(value.shape, value.dtype)) if isinstance(value, Tensor) else value


def once_differentiable(backward: Rule) -> Rule:
    """A decorator for a Function's `backward`. It makes `create_graph=True` raise an error."""
    vars(backward)["first_order_only"] = True
    return backward


class FunctionOp(EngineOp):
    """A Function as an Op. An op has one output, so several outputs are joined in one vector."""

    function: ClassVar[type[Function]]

    def __init__(self, arguments: Sequence[Any]) -> None:
        self.positions = [at for at, x in enumerate(arguments) if isinstance(x, Tensor)]
        self.arguments = [None if isinstance(x, Tensor) else x for x in arguments]
        self.wanted = tuple(isinstance(x, Tensor) and x.requires_grad for x in arguments)
        self.first_order_only = hasattr(getattr(self.function, "backward", 0), "first_order_only")

    def forward(self, *inputs: Array) -> Array:
        wanted = (self.wanted[at] for at in self.positions)
        self.inputs = [wrap(x).requires_grad_(is_wanted) for x, is_wanted in zip(inputs, wanted)]
        given = dict(zip(self.positions, self.inputs))
        arguments = tuple(given.get(at, other) for at, other in enumerate(self.arguments))
        self.ctx = FunctionCtx()
        self.ctx.needs_input_grad = self.wanted
        began_at = next(edits.clock)
        with no_grad():
            if setup_context := getattr(self.function, "setup_context", None):
                result = self.function.forward(*arguments)
                setup_context(self.ctx, arguments, result)
            else:
                result = self.function.forward(self.ctx, *arguments)
        self.ended_at = next(edits.clock)
        if any(edits.edited_since(array, began_at) for array in inputs):
            raise RuntimeError(f"{type(self).__name__}.forward edited an input: edit a .clone()")

        self.returns_tuple = isinstance(result, tuple)
        self.outputs = result if self.returns_tuple else (result,)
        self.differentiable = [
            at
            for at, y in enumerate(self.outputs)
            if isinstance(y, Tensor) and y.is_floating_point()
            if id(y) not in self.ctx._constant_outputs
        ]
        read = self._read_by_backward()
        self.reads = (read,) * len(inputs) if self._kept_tensors() else ()
        arrays = [self.outputs[at].array for at in self.differentiable]
        if len(arrays) == 1:
            return np.asarray(arrays[0])
        return np.concatenate([np.empty(0, np.float32), *(array.ravel() for array in arrays)])

    def backward(self, grad: Array, out: Array, *inputs: Array) -> Grads:
        for at, saved in enumerate(self.ctx.saved_tensors):  # some are neither input nor output
            if isinstance(saved, Tensor) and edits.edited_since(saved.array, self.ended_at):
                raise edits.spoiled(
                    f"{type(self).__name__}Backward", f"saved tensor {at}", saved.array
                )
        is_recording = isinstance(grad, Recorder)
        with set_grad_enabled(is_recording):
            ctx = self._ctx_in_graph(out, inputs) if is_recording else self.ctx
            given = dict(zip(self.differentiable, self.unpack(unwrapped(grad).clone())))
            upstreams = [
                given.get(at, wrap(np.zeros_like(y.array)) if isinstance(y, Tensor) else None)
                for at, y in enumerate(self.outputs)
            ]
            result = self.function.backward(ctx, *upstreams)
        grads = result if isinstance(result, tuple | list) else (result,)
        count = len(self.arguments)
        if len(grads) < count or any(extra is not None for extra in grads[count:]):
            raise RuntimeError(
                f"{type(self).__name__}.backward returned {len(grads)} gradients for {count} "
                "arguments: return one for each, and None where there is none"
            )
        as_array: Any = Recorder if is_recording else lambda tensor: tensor.array
        return [None if grads[at] is None else as_array(grads[at]) for at in self.positions]

    def unpack(self, packed: Tensor) -> list[Tensor]:
        outputs = [self.outputs[at] for at in self.differentiable]
        if len(outputs) == 1:
            return [packed]
        parts = packed.split([y.numel() for y in outputs])
        return [part.reshape(y.shape).to(y.dtype).clone() for part, y in zip(parts, outputs)]

    def _kept_tensors(self) -> list[Tensor]:
        return [value for value in contents(vars(self.ctx)) if isinstance(value, Tensor)]

    def _read_by_backward(self) -> str:
        kept = {id(edits.owner(tensor.array)) for tensor in self._kept_tensors()}
        candidates = {"out": self.outputs, "inputs": self.inputs}
        return " ".join(
            name
            for name, tensors in candidates.items()
            if any(isinstance(x, Tensor) and id(edits.owner(x.array)) in kept for x in tensors)
        )

    def _ctx_in_graph(self, out: Array, inputs: Sequence[Array]) -> FunctionCtx:
        """For a higher-order gradient: the saved inputs and outputs, with their history."""
        outputs = [self.outputs[at] for at in self.differentiable]
        in_graph = dict(zip(outputs, self.unpack(unwrapped(out))))
        in_graph.update(zip(self.inputs, map(unwrapped, inputs)))
        if any(x.is_floating_point() and x not in in_graph for x in self._kept_tensors()):
            raise RuntimeError(
                f"{type(self).__name__} is first-order only, since it saves a tensor that is "
                "neither an input nor an output. Compute that tensor again in backward."
            )

        def swap(value: Any) -> Any:
            if type(value) in (list, tuple):
                return type(value)(map(swap, value))
            if type(value) is dict:
                return {key: swap(item) for key, item in value.items()}
            return in_graph.get(value, value) if isinstance(value, Tensor) else value

        ctx = copy.copy(self.ctx)
        vars(ctx).update(swap(vars(ctx)))
        return ctx
