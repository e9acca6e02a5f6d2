"""Giving each gradient the shape and dtype of its tensor. This undoes broadcasting.

In `x + bias`, NumPy broadcasts the bias over the rows of x. So the backward rule of Add returns a
gradient with all those rows. Each row was one use of the bias, and the chain rule sums over all
uses. This file computes that sum for every op, so that no backward rule has to.
"""

from collections.abc import Sequence
from typing import TypeAlias

from tinygrad_nlp.engine.scattered import Scattered
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import Array, Grads, Op, Piece
from tinygrad_nlp.ops.summation import total

# Usually an array. The gradient of a tensor that was indexed is a Scattered: see scattered.py.
Gradient: TypeAlias = Array | Scattered

# What a node sends to each of its parents. An input that needs no gradient gets None.
Sent: TypeAlias = Sequence[Gradient | None]


def fit_to_inputs(grads: Grads, inputs: Sequence[Array], parents: Sequence[object], op: Op) -> Sent:
    """Convert each gradient that a backward rule returned to the shape and dtype of its input."""
    if not isinstance(grads, (tuple, list)) or len(grads) != len(inputs):
        raise TypeError(
            f"{type(op).__name__}.backward must return a tuple with one gradient for "
            f"each of its {len(inputs)} inputs, such as (grad,) for one"
        )
    sent: list[Gradient | None] = []
    for grad, x, parent in zip(grads, inputs, parents):
        if grad is None or parent is None:
            sent.append(None)
        elif isinstance(grad, Piece) or grad.shape != x.shape or grad.dtype != x.dtype:
            sent.append(fit_to_input(grad, x, op))
        else:
            sent.append(grad)
    return sent


def fit_to_input(grad: Array | Piece, x: Array, op: Op) -> Gradient:
    """One gradient, in the shape and dtype of its input x."""
    if isinstance(grad, Piece):
        return Scattered.of([grad], like=x)
    if grad.shape != x.shape:
        grad = undo_broadcast(grad, x.shape, op)
    return grad.astype(x.dtype, copy=False)


def undo_broadcast(grad: Array, shape: tuple[int, ...], op: Op) -> Array:
    """Broadcasting adds dimensions in front, and stretches those of size 1. Sum over both kinds."""
    added = grad.ndim - len(shape)
    sizes = zip(shape, grad.shape[added:])
    if added < 0 or any(size not in (1, full) for size, full in sizes):
        raise ShapeError(
            f"{type(op).__name__}.backward returned a gradient of shape {grad.shape} "
            f"for an input of shape {shape}"
        )
    stretched = [added + dim for dim, size in enumerate(shape) if size == 1]
    summed = total(grad, (*range(added), *stretched))
    return summed.reshape(shape)
