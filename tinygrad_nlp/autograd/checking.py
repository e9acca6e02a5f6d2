"""The gradient check: comparing the backward pass with finite differences.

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
    """The gradient of one input element: `analytical` by backward, `numerical` by differences."""

    input: int
    element: tuple[int, ...]
    analytical: float
    numerical: float

    @property
    def error(self) -> float:
        """How far apart the two answers are."""
        return abs(self.analytical - self.numerical)

    def agrees(self, atol: float, rtol: float) -> bool:
        """Whether the error is within atol + rtol |numerical|."""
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
    """Compare the gradients of `func(*inputs)` from the backward pass with finite differences.

    It checks every element of every input that requires grad. The inputs and their `grad` do not
    change. `func` must give the same result in every call: put a model in eval mode, or seed its
    dropout inside `func`. During the check, the inputs are converted to float64. So if `func`
    multiplies them with a float32 matrix, pass that matrix as an input too.

    It returns True if all agree. Otherwise it raises a `GradcheckError` that gives both numbers, or
    returns False if `raise_exception` is False.

    >>> x = torch.tensor([1.0, 2.0], requires_grad=True)
    >>> torch.autograd.gradcheck(lambda x: x * x, [x])
    True
    >>> torch.autograd.gradcheck(lambda x: x * x.detach(), [x], raise_exception=False)
    False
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
    """Check the second derivatives of `func`, by running `gradcheck` on its gradient.

    It takes the options of `gradcheck`. An error message numbers the inputs of `func` first, and
    then the upstream gradients.
    """
    return gradcheck(*gradient_function(func, as_tuple(inputs), grad_outputs), **options)


def gradient_function(
    func: Callable[..., Any], inputs: Sequence[Any], grad_outputs: Any = None
) -> tuple[Callable[..., Any], list[Any]]:
    """The gradient as a function of the inputs and the upstream gradients, and those arguments."""

    def tracked_outputs(arguments: Sequence[Any]) -> list[Tensor]:
        return [y for y in as_tuple(func(*arguments)) if y.requires_grad]

    def differentiate(*arguments: Any) -> list[Tensor]:
        own = arguments[: len(inputs)]
        upstreams = arguments[len(inputs) :]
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
    """The gradient by backward and by finite differences, at each element of each input.

    `func` may return many numbers, and a gradient needs one loss. So the loss is a weighted sum of
    the outputs. Its weights are the upstream gradients, and they are random: weights of 1 would
    miss a rule that ignores its upstream gradient, or that puts it in the wrong order.
    """
    positions = [at for at, x in enumerate(inputs) if isinstance(x, Tensor) and x.requires_grad]
    if not positions:
        raise ValueError("gradcheck needs at least one input with requires_grad=True")
    checked = [inputs[at] for at in positions]

    def forward() -> list[Array]:
        return [output.array for output in float_outputs(func, inputs)]

    with in_float64(inputs), enable_grad():
        # The first answer: one forward pass, and one backward pass.
        arrays = [x.array for x in checked]
        with unchanged(arrays, lambda at: f"a forward rule edits input {positions[at]}"):
            outputs = float_outputs(func, inputs)
        rng = np.random.default_rng(0)
        upstreams = [rng.standard_normal(output.shape) for output in outputs]
        by_backward = backward_gradients(outputs, checked, upstreams)

        # The second answer: two more forward passes for each element.
        comparisons = []
        for position, x, gradient in zip(positions, checked, by_backward):
            for element in np.ndindex(x.shape):
                slopes = central_difference(forward, x.array, element, eps)
                numerical = 0.0
                for slope, upstream in zip(slopes, upstreams):
                    numerical += float(np.sum(slope * upstream))
                analytical = float(gradient[element])
                comparisons.append(Comparison(position, element, analytical, numerical))
        return comparisons


def central_difference(
    function: Callable[[], list[Array]], x: Array, element: tuple[int, ...], eps: float
) -> list[Array]:
    """How fast each output of `function` changes with x[element]. `function` must read x itself."""
    original = x[element]
    x[element] = original + eps
    outputs_above = [np.array(y) for y in function()]  # copies, since an output may be a view of x
    x[element] = original - eps
    outputs_below = [np.array(y) for y in function()]
    x[element] = original

    slopes = []
    with np.errstate(all="ignore"):
        for above, below in zip(outputs_above, outputs_below):
            # An output that stays at -inf has not changed, though -inf minus -inf is NaN.
            change = np.where(above == below, 0, above - below)
            slopes.append(change / (2 * eps))
    return slopes


def float_outputs(func: Callable[..., Any], inputs: Sequence[Any]) -> list[Tensor]:
    """The outputs that can have a gradient. The indices from `sort`, for example, cannot."""
    return [output for output in as_tuple(func(*inputs)) if output.is_floating_point()]


def backward_gradients(
    outputs: list[Tensor], inputs: list[Tensor], upstreams: list[Array]
) -> list[Array]:
    """Each input's gradient. It is zero if the backward pass does not reach that input."""
    roots = []
    weights = []
    for output, upstream in zip(outputs, upstreams):
        if output.requires_grad:
            roots.append(output)
            weights.append(wrap(np.asarray(upstream)))
    if not roots:
        return [np.zeros(x.shape) for x in inputs]
    found = gradients(roots, inputs, weights, retain_graph=True, run_rule=run_guarded)
    return [np.zeros(x.shape) if each is None else each.array for x, each in zip(inputs, found)]


@contextmanager
def in_float64(inputs: Sequence[Any]) -> Iterator[None]:
    """Make these tensors float64 during a `with` block, also inside a model that holds them."""
    originals = {x: x.array for x in inputs if isinstance(x, Tensor) and x.is_floating_point()}
    try:
        for tensor, array in originals.items():
            tensor.array = array.astype(np.float64)
        yield
    finally:
        for tensor, array in originals.items():
            tensor.array = array
