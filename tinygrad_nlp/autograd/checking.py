"""Holding backward rules against finite differences, which need only the forward pass.

    df/dx ~ (f(x + eps) - f(x - eps)) / (2 eps)

The error of this central difference shrinks with eps^2, while rounding error grows as 1 / eps. In
float64 both are tiny at eps = 1e-6. In float32 no eps is good, so the check always runs in float64.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tinygrad_nlp.autograd.differentiate import as_tuple, grad, gradients
from tinygrad_nlp.autograd.guard import RuleEditedArguments, run_guarded, unchanged
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.engine.grad_mode import enable_grad
from tinygrad_nlp.support.dtypes import Array


class GradcheckError(RuntimeError):
    """A backward rule disagrees with finite differences."""


class Comparison(NamedTuple):
    """Both answers for one element of one input."""

    input: int
    element: tuple[int, ...]
    analytical: float
    numerical: float

    @property
    def error(self) -> float:
        return abs(self.analytical - self.numerical)

    def agrees(self, atol: float, rtol: float) -> bool:
        return self.error <= atol + rtol * abs(self.numerical) < np.inf  # False for NaN

    def __str__(self) -> str:
        return (
            f"input {self.input}, element {list(self.element)}: backward gives "
            f"{self.analytical:.8g}, finite differences give {self.numerical:.8g}"
        )


def gradcheck(
    func: Callable[..., Any],
    inputs: Tensor | Sequence[Any],
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
) -> bool:
    """Check the gradient of `func(*inputs)` at every element of every input that requires grad.

    The inputs, and their `grad`, are left as they were. `func` must give the same result each
    time it is called: put a model in eval mode, or seed its dropout inside `func`. The inputs are
    lent float64 arrays; a float32 matrix that `func` multiplies them with must be an input too.
    """
    try:
        comparisons = compare_gradients(func, as_tuple(inputs), eps)
        faults = [f"wrong gradient for {c}" for c in comparisons if not c.agrees(atol, rtol)]
    except RuleEditedArguments as error:
        faults = [str(error)]
    if faults and raise_exception:
        raise GradcheckError(faults[0])
    return not faults


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Tensor | Sequence[Any],
    grad_outputs: Tensor | Sequence[Tensor] | None = None,
    **options: Any,
) -> bool:
    """`gradcheck` of the gradient itself, which checks second derivatives. It takes its options.

    In a failure, the inputs past `func`'s own are the upstream gradients.
    """
    return gradcheck(*gradient_function(func, as_tuple(inputs), grad_outputs), **options)


def gradient_function(
    func: Callable[..., Any], inputs: Sequence[Any], grad_outputs: Any = None
) -> tuple[Callable[..., Any], list[Any]]:
    """The gradient as a function of the inputs and the upstream gradients, and those arguments."""

    def tracked_outputs(arguments: Sequence[Any]) -> list[Tensor]:
        return [y for y in as_tuple(func(*arguments)) if y.requires_grad]

    def differentiate(*arguments: Any) -> list[Tensor]:
        own, upstreams = arguments[: len(inputs)], arguments[len(inputs) :]
        wanted = [x for x in own if isinstance(x, Tensor) and x.requires_grad]
        found = grad(tracked_outputs(own), wanted, upstreams, create_graph=True, allow_unused=True)
        return [gradient for gradient in found if gradient is not None]

    if grad_outputs is None:
        rng = np.random.default_rng(1)
        with in_float64(inputs), enable_grad():
            drawn = [np.asarray(rng.standard_normal(y.shape)) for y in tracked_outputs(inputs)]
        grad_outputs = [wrap(array).requires_grad_() for array in drawn]
    return differentiate, [*inputs, *as_tuple(grad_outputs)]


def compare_gradients(
    func: Callable[..., Any], inputs: Sequence[Any], eps: float = 1e-6
) -> list[Comparison]:
    checked = {at: x for at, x in enumerate(inputs) if isinstance(x, Tensor) and x.requires_grad}
    if not checked:
        raise ValueError("gradcheck needs at least one input with requires_grad=True")

    def run() -> list[Tensor]:
        return [out for out in as_tuple(func(*inputs)) if out.is_floating_point()]

    with in_float64(inputs), enable_grad():
        arrays = [x.array for x in checked.values()]
        with unchanged(arrays, lambda at: f"a forward rule edits input {list(checked)[at]}"):
            outputs = run()
        # An upstream gradient of ones would miss a rule that ignores it, or that permutes it.
        rng = np.random.default_rng(0)
        upstreams = [rng.standard_normal(output.shape) for output in outputs]
        analytical = _backward_gradients(outputs, list(checked.values()), upstreams)

        comparisons = []
        for (position, x), gradient in zip(checked.items(), analytical):
            for element in np.ndindex(x.shape):
                slopes = central_difference(lambda: [y.array for y in run()], x.array, element, eps)
                numerical = sum(np.sum(s * upstream) for s, upstream in zip(slopes, upstreams))
                found = Comparison(position, element, float(gradient[element]), float(numerical))
                comparisons.append(found)
        return comparisons


def central_difference(
    function: Callable[[], list[Array]], x: Array, element: tuple[int, ...], eps: float
) -> list[Array]:
    """How fast each output of `function` changes as x[element] is nudged."""
    original = x[element]
    x[element] = original + eps
    above = [np.array(y) for y in function()]  # copies, since an output may be a view of x
    x[element] = original - eps
    below = [np.array(y) for y in function()]
    x[element] = original
    with np.errstate(all="ignore"):  # an output that stays at -inf has slope 0, not NaN
        return [np.where(a == b, 0, a - b) / (2 * eps) for a, b in zip(above, below)]


def _backward_gradients(
    outputs: list[Tensor], inputs: list[Tensor], upstreams: list[Array]
) -> list[Array]:
    """Zero for an input that backward never reaches, so that a stray detach() is caught too."""
    tracked = [(y, wrap(np.asarray(up))) for y, up in zip(outputs, upstreams) if y.requires_grad]
    found: Sequence[Tensor | None] = [None] * len(inputs)
    if tracked:
        roots, weights = zip(*tracked)
        found = gradients(roots, inputs, weights, True, run_guarded)
    return [np.zeros(x.shape) if g is None else g.array for x, g in zip(inputs, found)]


@contextmanager
def in_float64(inputs: Sequence[Any]) -> Iterator[None]:
    """Lend the tensors float64 copies of their arrays. A model that holds them sees those too."""
    originals = {x: x.array for x in inputs if isinstance(x, Tensor) and x.is_floating_point()}
    try:
        for tensor, array in originals.items():
            tensor.array = array.astype(np.float64)
        yield
    finally:
        for tensor, array in originals.items():
            tensor.array = array
