"""Grading an op: its gradients are compared with finite differences, on random inputs.

Students' folders hold records of their teacher's tasks (see records.py), and a record stores the
labels and the error messages that `op_task` gives. So their wording must not change.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tinygrad_nlp.autograd.checking import central_difference
from tinygrad_nlp.autograd.guard import unchanged
from tinygrad_nlp.engine.gradients import fit_to_input
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.exercises.task import Case, Mistake, Task
from tinygrad_nlp.ops import Array, Op
from tinygrad_nlp.testing import samplers as s

# `backward` is tested again with `grad` times this, because positive integers hide some mistakes.
FRACTION = -0.35


def one_array(rng: s.Rng) -> Case:
    return {"x": s.values(rng, s.shape(rng, 1, min_size=1))}


def op_task(
    name: str,
    cases: Callable[[s.Rng], Case] = one_array,
    mistakes: Sequence[Mistake] = (),
    points: float = 1,
) -> Task:
    """Return a `Task` in which the student writes the `Op` subclass `name`.

    The student's output is compared with the solution's, and the student's gradients are compared
    with finite differences. `cases(rng)` returns a dict with the arguments of the op's constructor
    and then the op's inputs. By default, it returns one random array `x`. `mistakes` and `points`
    are the same as in `Task`.
    """

    def run(work: Any, **case: Any) -> dict[str, Any]:
        op, inputs = _built(getattr(work, name), case)
        return both_ways(op, inputs, 1) | both_ways(op, inputs, FRACTION)

    def both_ways(op: Op, inputs: dict[str, Array], scale: float) -> dict[str, Any]:
        with unchanged(list(inputs.values()), lambda at: f"forward edits {list(inputs)[at]}"):
            out = op.forward(*inputs.values())
        if out is None:
            return {"The output": None}
        grad = np.asarray(scale * upstream(np.shape(out)))
        arguments = {"grad": grad, "out": np.array(out), **inputs}
        arrays = list(arguments.values())
        with unchanged(arrays, lambda at: f"backward edits {list(arguments)[at]}"):
            grads = op.backward(*arrays)
        assert isinstance(grads, tuple | list) and len(grads) == len(inputs), (  # noqa: PT018
            f"backward must return a tuple with a gradient for each of: {', '.join(inputs)}. "
            "A tuple of one needs a comma: return (g,)"
        )
        summed = {n: _summed(g, x, op) for (n, x), g in zip(inputs.items(), grads)}
        return _named(out, summed, scale)

    def expect(work: Any, **case: Any) -> dict[str, Any]:
        op, inputs = _built(getattr(work, name), case)
        out = np.array(op.forward(*inputs.values()))
        grads = {name: np.zeros(x.shape) for name, x in inputs.items()}
        for key, x in inputs.items():
            for at in np.ndindex(x.shape):
                (slope,) = central_difference(lambda: [op.forward(*inputs.values())], x, at, 1e-5)
                grads[key][at] = np.sum(slope * upstream(out.shape))
        scaled = {name: FRACTION * grad for name, grad in grads.items()}
        return _named(out, grads, 1) | _named(out, scaled, FRACTION)

    return Task(name, cases, run, mistakes, expect, points)


def upstream(shape: tuple[int, ...]) -> Array:
    """The gradient 2, 3, 4, ... It is easy to follow, and exposes a rule that ignores it."""
    return np.arange(2.0, 2 + np.prod(shape)).reshape(shape)


def _built(kind: Callable[..., Op], case: Case) -> tuple[Op, dict[str, Array]]:
    settings = inspect.signature(kind).parameters.keys() & case.keys()
    op = kind(**{name: case[name] for name in settings})
    inputs = {name: value for name, value in case.items() if name not in settings}
    op.needs_grad = [True] * len(inputs)
    return op, inputs


def _summed(grad: Any, x: Array, op: Op) -> Any:
    """A gradient may stay in the broadcast shape. Any other is shown as it is."""
    try:
        return grad if grad is None else fit_to_input(np.asarray(grad), x, op)
    except ShapeError:
        return grad


def _named(out: Any, grads: dict[str, Any], scale: float) -> dict[str, Any]:
    given = f"grad = {2 * scale:g}"
    if np.size(out) != 1:
        given += f", {3 * scale:g}, ... in the output's shape"
    return {"The output": out} | {f"The gradient of {x}, for {given}": g for x, g in grads.items()}
