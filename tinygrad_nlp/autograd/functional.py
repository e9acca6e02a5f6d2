"""Jacobians, Hessians and vector-Jacobian products. Each row takes one backward pass."""

from collections.abc import Callable
from typing import Any

from tinygrad_nlp.api.creation import eye, zeros_like
from tinygrad_nlp.api.functions import stack
from tinygrad_nlp.autograd.differentiate import as_tuple, grad
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import enable_grad
from tinygrad_nlp.errors import ShapeError

__all__ = ["hessian", "jacobian", "vjp"]


@enable_grad()
def jacobian(func: Callable[..., Any], inputs: Any, create_graph: bool = False) -> Any:
    """The Jacobian of `func` at `inputs`: the derivative of each output element by each input.

    For an output y and an input x, it has the shape `(*y.shape, *x.shape)`. With a tuple of outputs
    and a tuple of inputs, `result[i][j]` is the Jacobian of output i with respect to input j.
    """
    xs = _fresh(inputs, create_graph)
    outputs, tables = func(*xs), []
    for y in as_tuple(outputs):
        seeds = eye(y.numel(), dtype=y.dtype).reshape(y.numel(), *y.shape)
        rows = [_pulled_back((y,), xs, (seed,), create_graph) for seed in seeds]
        columns = [stack(parts).reshape(y.shape + x.shape) for x, parts in zip(xs, zip(*rows))]
        tables.append(_like(inputs, columns))
    return _like(outputs, tables)


def hessian(func: Callable[..., Tensor], inputs: Any, create_graph: bool = False) -> Any:
    """The second derivatives of a function that gives one number: its gradient's Jacobian."""

    def gradient(*xs: Tensor) -> Any:
        if (y := func(*xs)).numel() != 1:
            raise ShapeError(f"hessian needs a function that gives one number, got {y.shape}")
        return _like(inputs, _pulled_back((y,), xs, (None,), create_graph=True))

    return jacobian(gradient, inputs, create_graph)


@enable_grad()
def vjp(
    func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False
) -> tuple[Any, Any]:
    """The outputs of `func`, and the vector-Jacobian product: the gradient of sum(outputs * v)."""
    xs = _fresh(inputs, create_graph)
    ys = as_tuple(outputs := func(*xs))
    grads = _pulled_back(ys, xs, (None,) * len(ys) if v is None else as_tuple(v), create_graph)
    return _like(outputs, [y if create_graph else y.detach() for y in ys]), _like(inputs, grads)


def _fresh(inputs: Any, keep_graph: bool) -> tuple[Tensor, ...]:
    return tuple(
        x.clone() if keep_graph and x.requires_grad else x.detach().requires_grad_()
        for x in as_tuple(inputs)
    )


def _pulled_back(
    ys: tuple[Tensor, ...], xs: tuple[Tensor, ...], seeds: tuple[Any, ...], create_graph: bool
) -> list[Tensor]:
    """The gradients of the xs, given those of the ys. An x that has no effect gets zeros."""
    tracked = [(y, seed) for y, seed in zip(ys, seeds, strict=True) if y.requires_grad]
    found: Any = [None] * len(xs)
    if tracked:
        outputs, upstreams = zip(*tracked)
        found = grad(outputs, xs, upstreams, True, create_graph, allow_unused=True)
    return [zeros_like(x) if g is None else g for x, g in zip(xs, found)]


def _like(given: Any, results: list[Any]) -> Any:
    return results[0] if isinstance(given, Tensor) else tuple(results)
