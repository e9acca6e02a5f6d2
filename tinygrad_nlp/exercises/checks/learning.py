"""Part 3."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_nlp.exercises.checks.graphs import value_and_gradients
from tinygrad_nlp.exercises.checks.ops import op_task, upstream
from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.ops import Array
from tinygrad_nlp.testing import samplers as s

OVERFLOW = "e^1000 overflows. Take each row's largest score from that row first."
ONE_MAXIMUM = "Each row needs its own maximum, or a row far below the others becomes 0 / 0."


def _scores(rng: s.Rng, sizes: s.Shape) -> Array:
    """Some rows are huge, and some are far apart within."""
    scores = s.values(rng, sizes)
    return s.pick(
        rng, scores, scores, scores + 1000 * s.ids(rng, 3, (*sizes[:-1], 1)), scores * 500
    )


def _rows(rng: s.Rng) -> Case:
    return {"x": _scores(rng, (*s.shape(rng, 0, 2, min_size=1), s.between(rng, 2, 3)))}


def _classes(rng: s.Rng) -> Case:
    rows, classes = s.between(rng, 1, 3), s.between(rng, 2, 3)
    return {"targets": s.ids(rng, classes, (rows,)), "scores": _scores(rng, (rows, classes))}


def _noise(rng: s.Rng) -> Case:
    p, training = s.pick(rng, 0.2, 0.7), s.pick(rng, True, True, False)
    return {"x": "Tensor(np.full((100, 100), 3.0))", "p": p, "training": training}


def _dropped(work: Any, x: str, p: float, training: bool) -> dict[str, Any]:
    """Only what any way of drawing the mask has in common."""
    leaf, rng = eval(x, vars(work)), np.random.default_rng(0)
    first, second = (work.dropout(leaf, p, training, rng) for _ in range(2))
    y, grad = value_and_gradients(work, first, {"x": leaf}).values()
    assert grad is not None and np.allclose(grad, upstream(y.shape) * y / 3), (  # noqa: PT018
        "The gradient does not come back through the mask. Multiply the Tensor, not its `.data`."
    )
    assert np.ndim(y) == 2, "The result must have the shape of x."
    if training and 0 < np.mean(y == 0) < 1:
        is_varied = np.ptp(y, 0).all() and np.ptp(y, 1).all() and np.any(y != second.data)
        assert is_varied, "Draw anew for each number and each call, from `rng`."
    return {
        "The share of zeros": round(float(np.mean(y == 0)), 1),
        "The other values": np.unique(y[y != 0].round(9))[:5],
    }


def _steps(rng: s.Rng) -> Case:
    """A second weight, if there is one, gets no gradient in the first step."""
    count, steps = s.between(rng, 1, 2), s.between(rng, 1, 3)
    sizes, scale = (s.between(rng, 1, 2),), s.pick(rng, 1, 1, 1, 1e-5)
    grads: list[Any] = [[scale * s.values(rng, sizes) for _ in range(count)] for _ in range(steps)]
    grads[0][1:] = [None] * (count - 1)
    weights = [s.values(rng, sizes) for _ in range(count)]
    return {"weights": weights, "lr": 0.1, "grads_in_each_step": grads}


def _stepping(name: str) -> Callable[..., Any]:
    def run(work: Any, weights: list[Array], lr: float, grads_in_each_step: Any) -> Any:
        tensors = [work.Tensor(weight.copy()) for weight in weights]
        optimizer = getattr(work, name)(tensors, lr)
        for grads in grads_in_each_step:
            for tensor, grad in zip(tensors, grads):
                tensor.grad = grad
            optimizer.step()
        return {"The weights at the end": np.array([tensor.data for tensor in tensors])}

    return run


UPHILL = "The gradient points uphill: step against it."
NO_GRADIENT = "if weight.grad is None", "if False", "Skip a weight whose `grad` is None."
LOST = "The step is lost: a new array must be assigned to `weight.data`."

# fmt: off
TASKS = [
    op_task("Softmax", _rows, [
        ("x - x.max(-1, keepdims=True)", "x", OVERFLOW),
        ("x.max(-1, keepdims=True)", "x.max()", ONE_MAXIMUM),
        ("powers.sum(-1, keepdims=True)", "powers.sum()", "Each row sums to 1 by itself."),
        ("powers.sum(-1, keepdims=True)", "powers.sum(-1)",
         "Without keepdims=True, the sums line up with the columns, and not the rows."),
        ("out * (grad - (grad * out).sum(-1, keepdims=True))", "grad * out * (1 - out)",
         "That is the sigmoid's rule. Here each score also moves all other probabilities."),
    ]),
    op_task("CrossEntropy", _classes, [
        ("scores - scores.max(1, keepdims=True)", "scores", OVERFLOW),
        ("scores.max(1, keepdims=True)", "scores.max()", ONE_MAXIMUM),
        ("np.log(np.exp(z).sum(1)) - z[", "-np.log(Softmax().forward(z))[",
         "A tiny probability rounds to 0, whose log is -inf. Use log(sum(e^z)) - z[target]."),
        ("losses.mean()", "losses.sum()", "The loss is the mean over the rows, not their sum."),
        (" / len(scores)", "", "The loss is a mean, so its gradient is divided by the rows too."),
        ("grad * (Softmax", "(Softmax", "The chain rule multiplies by `grad`, which may not be 1."),
        ("z[np.arange(len(z)), self.targets]", "z[:, self.targets]",
         "That picks every target from every row. Pair them up: z[np.arange(rows), targets]."),
    ]),
    Task("dropout", _noise, _dropped, count=12, mistakes=[
        ("(kept / (1 - p))", "kept", "Divide the numbers that stay by 1 - p, to keep the mean."),
        ("(1 - p)", "p", "A share of 1 - p stays, so divide by that."),
        (">= p", "< p", "p is the chance of being dropped, and not of being kept."),
        ("if not training", "if False", "Outside training, nothing is dropped."),
    ]),
    Task("SGD", _steps, _stepping("SGD"), [
        ("v = self.v[i] =", "v =", "The velocity is forgotten between steps: store it in self.v."),
        ("+ weight.grad", "+ (1 - self.momentum) * weight.grad",
         "That is a running mean, as in Adam. Here the gradient is added whole."),
        ("weight.data - self.lr", "weight.data + self.lr", UPHILL),
        ("weight.data = weight", "_ = weight", LOST),
        NO_GRADIENT,
    ]),
    Task("Adam", _steps, _stepping("Adam"), [
        ("m_hat / (np.sqrt(v_hat)", "m / (np.sqrt(v)",
         "The bias correction is missing: divide m by 1 - beta1^t, and v by 1 - beta2^t."),
        ("np.sqrt(v_hat)", "np.sqrt(v)", "v needs its bias correction too."),
        ("* m_hat", "* m", "m needs its bias correction too."),
        ("self.t += 1", "self.t = 1", "The bias correction raises each beta to the power t."),
        ("self.t += 1", "pass", "Count the step first: at t = 0 the correction divides by 0."),
        ("self.t += 1\n        for i, weight in enumerate(self.weights):",
         "for i, weight in enumerate(self.weights):\n            self.t += weight.grad is not None",
         "t goes up once in each step, and not once for each weight."),
        ("np.sqrt(v_hat) + self.eps", "np.sqrt(v_hat + self.eps)", "eps goes outside the root."),
        ("np.sqrt(v_hat)", "v_hat", "v is a mean of squares: divide by its root."),
        ("            weight.data =", "            self.m[i], self.v[i] = m_hat, v_hat\n"
         "            weight.data =", "Store m and v, and not their corrected forms."),
        ("weight.data - self.lr", "weight.data + self.lr", UPHILL),
        ("weight.data = weight", "_ = weight", LOST),
        NO_GRADIENT,
    ]),
]
# fmt: on
