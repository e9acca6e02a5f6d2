"""The checks and hints for part 1. The inputs come from the samplers of the gradient checks."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tinygrad_nlp.exercises.checks.corners import numbers, with_corners
from tinygrad_nlp.exercises.checks.ops import one_array, op_task
from tinygrad_nlp.exercises.task import Case
from tinygrad_nlp.testing import samplers as s

CHAIN_RULE = "That is only the local derivative. The chain rule multiplies it by `grad`."
INTEGERS = "An array of integers cuts off the fractions. Start from np.zeros(table.shape)."
SHAPE_OF_X = "The gradient must have the shape of x: repeat it along the axis that was summed."


def drawn(
    sampler: Callable[[s.Rng], s.Sample], names: str, min_dims: int = 1
) -> Callable[[s.Rng], Case]:
    """A sampler's inputs, without the corner cases that teach nothing, such as empty arrays."""

    def case(rng: s.Rng) -> Case:
        while True:
            arguments = sampler(rng).args
            if all(x.size and x.ndim >= min_dims for x in arguments if isinstance(x, np.ndarray)):
                return dict(zip(names.split(), arguments))

    return case


def _along_an_axis(rng: s.Rng) -> Case:
    case = drawn(s.common.tensor_and_dim, "x axis")(rng)
    return {"axis": s.pick(rng, None, *[case["axis"]] * 3), "x": case["x"]}


def _large_too(rng: s.Rng) -> Case:
    return {"x": one_array(rng)["x"] * s.pick(rng, 1, 1, 1, 1000)}


PAIRS = [
    {"a": numbers(2, 1), "b": numbers(3)},
    {"a": numbers(2, 2), "b": np.array(-1.5)},
    {"a": np.array([0.0, 2.0, 1.5]), "b": np.array([3.0, 0.0, 1.5])},
]
SQUASHED = [{"x": numbers(2, 2, 2)}, {"x": np.array([-1000.0, -8.0, 0.0, 8.0, 1000.0])}]
CORNERS: dict[str, list[Case]] = {
    "Add": [*PAIRS],
    "Mul": [*PAIRS],
    "Sum": [
        {"axis": axis, "x": numbers(*shape)}
        for shape in [(2, 2), (2, 1, 3), (2, 3, 2)]
        for axis in [None, 0, 1, -1, -2]
    ],
    "Transpose": [
        {"x": numbers(*shape), "axis0": axis0, "axis1": axis1}
        for shape in [(2, 3), (2, 2, 2), (2, 3, 1, 2)]
        for axis0, axis1 in [(0, 1), (-1, 0), (-1, -2), (1, 1)]
    ],
    "MatMul": [
        {"a": numbers(*batch_of_a, 2, 3), "b": numbers(*batch_of_b, 3, 2)}
        for batch_of_a, batch_of_b in [((), ()), ((2,), ()), ((), (2,)), ((2, 1), (3,))]
    ],
    "ReLU": [{"x": numbers(2, 2, 2)}, {"x": np.array([-1000.0, 0.0, 0.001, 1000.0])}],
    "Sigmoid": [*SQUASHED],
    "Tanh": [*SQUASHED],
    "Gather": [
        {"ids": np.array(1), "table": numbers(3, 2)},
        {"ids": np.array([2, 0, 2, 2]), "table": numbers(4, 2)},
        {"ids": np.array([[[1, 0]], [[1, 1]]]), "table": numbers(3, 2)},
        {"ids": np.array([299, 128]), "table": numbers(300, 1)},
    ],
}

# fmt: off
TASKS = with_corners([
    op_task("Add", drawn(s.common.tensor_pair, "a b"), [
        ("return grad, grad", "return np.ones_like(grad), np.ones_like(grad)", CHAIN_RULE),
        ("return grad, grad", "return grad / 2, grad / 2",
         "Do not split the gradient between the inputs: each input gets all of it."),
        ("return grad, grad", "return grad * a, grad * b",
         "The derivative of a sum is 1, whatever its inputs are."),
    ]),
    op_task("Mul", drawn(s.common.tensor_pair, "a b"), [
        ("grad * b, grad * a", "grad * a, grad * b",
         "The gradients are swapped: each input's gradient uses the other input."),
        ("grad * b, grad * a", "b + 0 * a, a + 0 * b", CHAIN_RULE),
        ("grad * b, grad * a", "b, a", CHAIN_RULE),
    ]),
    op_task("Sum", _along_an_axis, [
        ("np.broadcast_to(grad, x.shape)", "np.ones_like(x)", CHAIN_RULE),
        ("np.broadcast_to(grad, x.shape)", "grad", SHAPE_OF_X),
        ("if self.axis is not None:", "return (grad,)\n        if False:", SHAPE_OF_X),
        ("np.expand_dims(grad, self.axis)", "grad",
         "Put the summed axis back first. Broadcasting aligns shapes from the right."),
    ]),
    op_task("Transpose", drawn(s.matrices.transpose, "x axis0 axis1", min_dims=2), [
        ("grad.swapaxes(self.axis0, self.axis1)", "grad", "The gradient must be swapped back."),
        ("grad.swapaxes(self.axis0, self.axis1)", "grad.T",
         "`.T` reverses all axes. Swap only the two that forward swapped."),
        ("grad.swapaxes(self.axis0, self.axis1)", "grad.reshape(x.shape)",
         "reshape gives the right shape, but it does not move the elements back."),
    ]),
    op_task("MatMul", drawn(s.matrices.matmul, "a b", min_dims=2), [
        ("b.swapaxes(-1, -2), a.swapaxes(-1, -2)", "b.T, a.T",
         "`.T` reverses the batch axes too. Use swapaxes(-1, -2)."),
        ("b.swapaxes(-1, -2), a.swapaxes(-1, -2)", "b, a",
         "The other input must be transposed. Check that the shapes match."),
        ("a.swapaxes(-1, -2) @ grad", "grad.swapaxes(-1, -2) @ a",
         "That is the transpose of b's gradient. In a matrix product, the order matters."),
        ("return a @ b", "return a * b",
         "`*` multiplies element by element. The matrix product is `@`."),
    ]),
    # At 0, finite differences give neither 0 nor 1. So the solution's own rule is expected.
    replace(op_task("ReLU", one_array, [
        ("x > 0", "x >= 0", "At x = 0 the gradient is 0. It passes only where x > 0."),
        ("grad * (x > 0)", "1.0 * (x > 0)", CHAIN_RULE),
        ("grad * (x > 0)", "grad * out", "Where x > 0, the derivative is 1, and not x."),
        ("grad * (x > 0)", "np.maximum(grad, 0)",
         "The sign of x decides where the gradient passes, and not the sign of `grad`."),
        ("np.maximum(x, 0)", "np.max(x, 0)",
         "np.max finds the maximum along an axis. np.maximum compares element by element."),
    ]), expect=None),
    op_task("Sigmoid", _large_too, [
        ("grad * out * (1 - out)", "out * (1 - out)", CHAIN_RULE),
        ("out * (1 - out)", "x * (1 - x)", "The y in y (1 - y) is the output, `out`, and not x."),
        ("1 / (1 + np.exp(-x))", "np.exp(x) / (1 + np.exp(x))",
         "e^1000 overflows, and inf / inf is NaN. In 1 / (1 + e^-x), inf does no harm."),
        ("out * (1 - out)", "np.exp(-x) / (1 + np.exp(-x)) ** 2",
         "e^1000 overflows, and inf / inf is NaN. Write the derivative with `out`."),
        ("np.exp(-x)", "np.exp(x)", "A minus sign is missing: the sigmoid rises with x."),
    ]),
    op_task("Tanh", one_array, [
        ("grad * (1 - out**2)", "1 - out**2", CHAIN_RULE),
        ("out**2", "x**2", "The y in 1 - y^2 is the output, `out`, and not x."),
        ("out**2", "np.tanh(out) ** 2", "`out` is tanh(x) already."),
        ("np.tanh(x)", "(np.exp(x) - np.exp(-x)) / (np.exp(x) + np.exp(-x))",
         "e^1000 overflows, and inf / inf is NaN. Use np.tanh."),
    ]),
    op_task("Gather", drawn(s.indexing.embedding, "ids table"), [
        ("np.add.at(table_grad, self.ids, grad)", "table_grad[self.ids] += grad",
         "If an id is repeated, `g[ids] += grad` keeps only one of its gradients, and so does `=`. "
         "np.add.at(g, ids, grad) adds them all."),
        ("return (table_grad,)", "return (grad,)",
         "The gradient must have the table's shape: put each row of `grad` where it came from."),
        ("np.zeros_like(table)", "table.copy()", "Start from zeros, not from the table's values."),
        ("np.zeros_like(table)", "np.zeros(table.shape, int)", INTEGERS),
        ("(table_grad,)", "(table_grad.astype(int),)", INTEGERS),
    ]),
], CORNERS)
# fmt: on
