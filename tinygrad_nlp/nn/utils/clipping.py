"""Gradient clipping, which limits exploding gradients so that one batch cannot ruin the weights."""

import math
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from tinygrad_nlp.api.creation import tensor
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.edits import mark_edited
from tinygrad_nlp.engine.sparse import SparseGrad
from tinygrad_nlp.support.dtypes import Array


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """Gradient clipping: scale all gradients in place so that their norm is at most `max_norm`.

    The norm is that of all gradients together, as one vector. Their direction stays the same. The
    function returns the norm from before clipping. Call it after `backward()` and before the
    optimizer's `step()`. Anywhere else, it does not limit the step.

    >>> weight = nn.Parameter(torch.zeros(2))
    >>> weight.grad = torch.tensor([3.0, 4.0])
    >>> nn.utils.clip_grad_norm_([weight], max_norm=1.0)
    tensor(5.)
    >>> weight.grad
    tensor([0.6000, 0.8000])
    """
    if not max_norm >= 0:
        raise ValueError(f"max_norm must be at least 0, got {max_norm}: it would reverse the step")
    grads = _gradient_values(parameters)
    with np.errstate(all="ignore"):
        norms = [_norm(grad, float(norm_type)) for grad in grads if grad.size]
        total = np.linalg.norm(np.array(norms or [np.float32(0)]), float(norm_type))
        if error_if_nonfinite and not math.isfinite(total):
            raise RuntimeError(f"the norm of the gradients is {total}, so it cannot be clipped")
        scale = max_norm / (float(total) + 1e-6)
        if not scale >= 1:
            for grad in grads:
                grad *= scale
            mark_edited(*grads)
    return tensor(total)


def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float) -> None:
    """Clamp every element of every gradient to [-clip_value, clip_value], in place."""
    if not clip_value >= 0:
        raise ValueError(f"clip_value must be at least 0, got {clip_value}")
    for grad in _gradient_values(parameters):
        np.clip(grad, -clip_value, clip_value, out=grad)
        mark_edited(grad)


def _norm(grad: Array, p: float) -> np.floating[Any]:
    wide = np.promote_types(grad.dtype, np.float32)  # float16 would overflow
    return np.linalg.norm(grad.ravel("K").astype(wide, copy=False), p)


def _gradient_values(parameters: Tensor | Iterable[Tensor]) -> list[Array]:
    grads = [p.grad for p in ([parameters] if isinstance(parameters, Tensor) else parameters)]
    if not grads and isinstance(parameters, Iterator):
        warnings.warn(
            "nothing was clipped, since this generator of parameters is empty or used up: "
            "call model.parameters() again, or keep a list",
            stacklevel=3,
        )
    return [g.rows.values if isinstance(g, SparseGrad) else g.array for g in grads if g is not None]
