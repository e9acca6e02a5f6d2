"""The two ways in which the suite compares a gradient with finite differences.

A float64 input is small, so each of its elements is changed in turn. The input of a tuned twin is
float32, and too large for that. So all its elements are changed at once, along a random direction
d. The slope in that direction must equal the dot product of the gradient and d. The gradient comes
from the twin, in float32. The slope comes from the forward pass, in float64.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tinygrad_nlp.autograd.checking import (
    backward_gradients,
    compare_gradients,
    float_outputs,
    in_float64,
)
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import enable_grad
from tinygrad_nlp.support.dtypes import Array

# Much stricter than gradcheck's defaults. The samplers avoid the points that have no derivative.
ATOL = 1e-7
RTOL = 1e-6

STEP = 1e-4  # the length of a step along a direction. Each element moves about 100 times less.
FLOAT32_RTOL = 1e-5  # of a typical element of the gradient


class Finding(NamedTuple):
    """One pair of numbers that was compared. If they disagree, `fault` gives both."""

    error: float
    fault: str | None


def compare(function: Callable[..., Any], inputs: Sequence[Tensor]) -> list[Finding]:
    """Compare the gradients of `function(*inputs)` with finite differences."""
    if any(x.dtype == np.float32 for x in inputs):
        with enable_grad():
            return _compare_along_directions(function, inputs)
    return [
        Finding(each.error, None if each.agrees(ATOL, RTOL) else str(each))
        for each in compare_gradients(function, inputs)
    ]


def first_fault(findings: list[Finding]) -> str | None:
    """Both numbers of the first pair that disagrees, if there is one."""
    return next((finding.fault for finding in findings if finding.fault), None)


def _compare_along_directions(
    function: Callable[..., Any], inputs: Sequence[Tensor]
) -> list[Finding]:
    rng = np.random.default_rng(0)
    outputs = float_outputs(function, inputs)
    upstreams = [rng.standard_normal(y.shape).astype(np.float32) for y in outputs]

    def loss() -> float:
        outputs = float_outputs(function, inputs)
        return sum(float(np.sum(y.array * up)) for y, up in zip(outputs, upstreams))

    # The first backward pass reuses a value from forward, and the second computes it again.
    tracked = [x for x in inputs if x.requires_grad]
    first_pass = backward_gradients(outputs, tracked, upstreams)
    second_pass = backward_gradients(outputs, tracked, upstreams)

    findings = []
    for position, x in enumerate(tracked):
        direction = rng.standard_normal(x.shape)
        direction /= np.linalg.norm(direction)
        with in_float64(inputs):
            numerical = _slope(loss, x, direction)
        for gradients in first_pass, second_pass:
            findings.append(_judge(position, gradients[position] * direction, numerical))
    return findings


def _slope(loss: Callable[[], float], x: Tensor, direction: Array) -> float:
    """The central difference of the loss as x moves along the direction."""
    original = x.array
    x.array = np.asarray(original + STEP * direction)
    above = loss()
    x.array = np.asarray(original - STEP * direction)
    below = loss()
    x.array = original
    return (above - below) / (2 * STEP)


def _judge(position: int, terms: Array, numerical: float) -> Finding:
    """The terms of the dot product may cancel, so the tolerance is relative to their norm."""
    analytical = float(terms.sum())
    error = abs(analytical - numerical)
    if error <= FLOAT32_RTOL * np.linalg.norm(terms) < np.inf:  # False for NaN
        return Finding(error, None)
    return Finding(
        error,
        f"input {position}, along a random direction: backward gives {analytical:.8g}, "
        f"finite differences give {numerical:.8g}",
    )
