"""The checks and hints for part 3: softmax, cross-entropy, dropout and the optimizers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tinygrad_nlp.exercises.checks.corners import numbers, with_corners
from tinygrad_nlp.exercises.checks.graphs import value_and_gradients
from tinygrad_nlp.exercises.checks.noise import DRAWS, described_mask
from tinygrad_nlp.exercises.checks.ops import op_task, upstream
from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.ops import Array
from tinygrad_nlp.testing import samplers as s

OVERFLOW = "e^1000 overflows. First subtract each row's maximum from that row."
ONE_MAXIMUM = "Each row needs its own maximum, or a row far below the others becomes 0 / 0."


def _scores(rng: s.Rng, sizes: s.Shape) -> Array:
    """Logits. Some rows are huge, and in some the elements are far apart."""
    scores = s.values(rng, sizes)
    return s.pick(
        rng, scores, scores, scores + 1000 * s.ids(rng, 3, (*sizes[:-1], 1)), scores * 500
    )


def _rows(rng: s.Rng) -> Case:
    return {"x": _scores(rng, (*s.shape(rng, 0, 2, min_size=1), s.between(rng, 2, 3)))}


def _classes(rng: s.Rng) -> Case:
    rows, classes = s.between(rng, 1, 3), s.between(rng, 2, 3)
    return {"targets": s.ids(rng, classes, (rows,)), "scores": _scores(rng, (rows, classes))}


def _dropping(p: float, training: bool, shape: s.Shape = (40, -1)) -> Case:
    return {"x": f"np.linspace(-3, 3, {DRAWS}).reshape{shape}", "p": p, "training": training}


def _noise(rng: s.Rng) -> Case:
    return _dropping(s.between(rng, 1, 9) / 10, training=True)


def _dropped(work: Any, x: str, p: float, training: bool) -> dict[str, Any]:
    data = eval(x, {"np": np})

    def mask_from(rng: s.Rng) -> Array:
        leaf = work.Tensor(data.copy())
        result = work.dropout(leaf, p, training, rng)
        assert np.array_equal(leaf.data, data), "It edits x, which the caller still needs."
        y, grad = value_and_gradients(work, result, {"x": leaf}).values()
        assert y.shape == data.shape, "The result must have the shape of x."
        mask: Array = y / data
        assert grad is not None and np.allclose(grad, upstream(y.shape) * mask), (  # noqa: PT018
            "The gradient does not flow back through the mask. "
            "Multiply the Tensor, not its `.data`."
        )
        return mask

    return described_mask(mask_from)


def _steps(rng: s.Rng) -> Case:
    shapes = [(s.between(rng, 1, 2),) for _ in range(s.between(rng, 1, 3))]
    steps = [
        [None if rng.random() < 0.2 else s.values(rng, shape) for shape in shapes]
        for _ in range(s.between(rng, 1, 3))
    ]
    weights = [s.values(rng, shape) for shape in shapes]
    return {"weights": weights, "lr": s.pick(rng, 0.1, 0.5), "grads_in_each_step": steps}


def _history(*steps: Sequence[float | None]) -> Case:
    """Weights of one number each, with these gradients."""
    grads = [[None if g is None else np.array([g]) for g in step] for step in steps]
    return {"weights": [np.ones(1) for _ in steps[0]], "lr": 0.1, "grads_in_each_step": grads}


def _stepping(name: str) -> Callable[..., Any]:
    def run(work: Any, weights: list[Array], grads_in_each_step: Any, **settings: float) -> Any:
        later_lr = settings.pop("lr_after_the_first_step", settings["lr"])
        tensors = [work.Tensor(weight.copy()) for weight in weights]
        optimizer = getattr(work, name)(tensors, *settings.values())
        for grads in grads_in_each_step:
            for tensor, grad in zip(tensors, grads):
                tensor.grad = grad
            optimizer.step()
            optimizer.lr = later_lr
        return {f"weights[{i}] at the end": tensor.data for i, tensor in enumerate(tensors)}

    return run


EXTREME_SCORES = [
    np.array([[0.5, 0.5, -1.0]]),
    np.array([[2000.0, 0.0, -2000.0]]),
    np.array([[1000.0, 1001.0, 999.0], [-1000.0, -1001.0, -1002.0]]),
]
HISTORIES = [
    _history([2.0], [-0.5]),
    _history([1e-5], [3e-5]),  # here Adam's eps counts
    _history([500.0], [0.0]),
    {**_history([2.0], [-0.5]), "lr_after_the_first_step": 0.5},
    _history([2.0], [None], [-0.5]),
    _history([2.0, None, -0.5]),
    _history([2.0, 1.0, -0.5], [None, 3.0, 1.5], [1.0, None, 0.5]),
    _history(*([float(g)] for g in numbers(30))),
    {"weights": [numbers(2, 3)], "lr": 0.5, "grads_in_each_step": [[numbers(3, 2).T]] * 2},
]
CORNERS: dict[str, list[Case]] = {
    "Softmax": [{"x": x} for x in [numbers(12), numbers(2, 2), numbers(2, 2, 3), *EXTREME_SCORES]],
    "CrossEntropy": [
        *({"targets": np.ones(len(x), int), "scores": x} for x in EXTREME_SCORES),
        {"targets": np.array([1, 0]), "scores": numbers(2, 2)},
        {"targets": np.array([3, 0, 3, 1]), "scores": numbers(4, 5)},
        {"targets": np.array([299]), "scores": numbers(1, 300)},
    ],
    "dropout": [
        _dropping(0.2, training=True),
        _dropping(0.2, training=False),
        _dropping(0.7, training=True, shape=(DRAWS,)),
        _dropping(0.0, training=True, shape=(10, 20, -1)),
        _dropping(0.9, training=True, shape=(10, 20, -1)),
    ],
    "SGD": [*HISTORIES, *({**HISTORIES[0], "momentum": momentum} for momentum in (0.0, 0.5))],
    "Adam": HISTORIES,
}

UPHILL = "The gradient points to a higher loss: subtract the step, and do not add it."
NO_GRADIENT = "if weight.grad is None", "if False", "Skip a weight whose `grad` is None."
STOPS = "continue", "return", "Skip only the weight with no gradient: use `continue`, do not stop."
ZERO_GRADIENT = (
    "weight.grad is None",
    "weight.grad is None or not weight.grad.any()",
    "A gradient of 0 is still a gradient, and momentum still moves the weight. Skip only None.",
)
LOST = "The weight does not change: assign the new array to `weight.data`."

# fmt: off
TASKS = with_corners([
    op_task("Softmax", _rows, [
        ("x - x.max(-1, keepdims=True)", "x", OVERFLOW),
        ("x.max(-1, keepdims=True)", "x.max()", ONE_MAXIMUM),
        ("powers.sum(-1, keepdims=True)", "powers.sum()",
         "Each row must sum to 1: sum along the last axis only."),
        ("powers.sum(-1, keepdims=True)", "powers.sum(-1)",
         "Without keepdims=True, the sums line up with the columns, and not the rows."),
        ("out * (grad - (grad * out).sum(-1, keepdims=True))", "grad * out * (1 - out)",
         "That is the sigmoid's backward rule. Here each logit changes all the probabilities."),
    ]),
    op_task("CrossEntropy", _classes, [
        ("scores - scores.max(1, keepdims=True)", "scores", OVERFLOW),
        ("scores.max(1, keepdims=True)", "scores.max()", ONE_MAXIMUM),
        ("np.log(np.exp(z).sum(1)) - z[", "-np.log(Softmax().forward(z))[",
         "A tiny probability rounds to 0, whose log is -inf. Use log(sum(e^z)) - z[target]."),
        ("losses.mean()", "losses.sum()", "The loss is the mean over the rows, not their sum."),
        (" / len(scores)", "",
         "The loss is a mean, so divide its gradient by the number of rows too."),
        ("grad * (Softmax", "(Softmax", "The chain rule multiplies by `grad`, which may not be 1."),
        ("z[np.arange(len(z)), self.targets]", "z[:, self.targets]",
         "That picks every target from every row. Pair them up: z[np.arange(rows), targets]."),
    ]),
    Task("dropout", _noise, _dropped, count=2, mistakes=[
        ("(kept / (1 - p))", "kept",
         "Divide the elements that are kept by 1 - p, to keep the mean."),
        ("(1 - p)", "p", "A fraction 1 - p is kept, so divide by 1 - p."),
        (">= p", "< p", "p is the probability of being dropped, and not of being kept."),
        ("if not training", "if False", "Outside training, nothing is dropped."),
    ]),
    Task("SGD", _steps, _stepping("SGD"), [
        ZERO_GRADIENT,  # of two mistakes that fit equally well, the first gives the hint
        ("v = self.v[i] =", "v =", "The velocity is forgotten between steps: store it in self.v."),
        ("+ weight.grad", "+ (1 - self.momentum) * weight.grad",
         "That is a moving average, as in Adam. Here the whole gradient is added."),
        ("weight.data - self.lr", "weight.data + self.lr", UPHILL),
        ("weight.data = weight", "_ = weight", LOST),
        ("self.momentum", "0.9", "Use self.momentum, which may not be 0.9."),
        NO_GRADIENT,
        STOPS,
    ]),
    Task("Adam", _steps, _stepping("Adam"), [
        ZERO_GRADIENT,
        ("m_hat / (np.sqrt(v_hat)", "m / (np.sqrt(v)",
         "The bias correction is missing: divide m by 1 - beta1^t, and v by 1 - beta2^t."),
        ("np.sqrt(v_hat)", "np.sqrt(v)", "v needs its bias correction too."),
        ("* m_hat", "* m", "m needs its bias correction too."),
        ("self.t += 1", "self.t = 1", "The bias correction raises each beta to the power t."),
        ("self.t += 1", "pass", "Count the step first: at t = 0 the correction divides by 0."),
        ("self.t += 1\n        for i, weight in enumerate(self.weights):",
         "for i, weight in enumerate(self.weights):\n            self.t += weight.grad is not None",
         "t goes up once in each step, and not once for each weight."),
        ("np.sqrt(v_hat) + self.eps", "np.sqrt(v_hat + self.eps)",
         "eps goes outside the square root."),
        ("np.sqrt(v_hat)", "v_hat", "v is a mean of squares: divide by its square root."),
        ("            weight.data =", "            self.m[i], self.v[i] = m_hat, v_hat\n"
         "            weight.data =", "Store m and v, and not their corrected forms."),
        ("weight.data - self.lr", "weight.data + self.lr", UPHILL),
        ("weight.data = weight", "_ = weight", LOST),
        NO_GRADIENT,
        STOPS,
    ]),
], CORNERS)
# fmt: on
