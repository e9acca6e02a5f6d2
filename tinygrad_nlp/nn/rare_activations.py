"""The less common activation functions, such as ELU, GLU and PReLU, as functions and as layers."""

from tinygrad_nlp.api.creation import empty, empty_like
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn import init
from tinygrad_nlp.nn.activations import _InPlace, _maybe_in_place, softplus
from tinygrad_nlp.nn.module import Module, Parameter

SELU_ALPHA = 1.6732632423543772
SELU_SCALE = 1.0507009873554805


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The gated linear unit: `a * sigmoid(b)`, where a and b are the two halves along `dim`."""
    if input.size(dim) % 2:
        raise ShapeError(
            f"glu splits dimension {dim} in half, but its size is odd in shape {input.shape}"
        )
    values, gates = input.chunk(2, dim)
    return (values * gates.sigmoid()).contiguous()


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """The exponential linear unit: `x` where `x > 0`, else `alpha * (exp(x) - 1)`."""
    return _maybe_in_place(lambda x: x.where(x > 0, alpha * x.clamp(max=0).expm1()), input, inplace)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """`1.0507 * elu(x, alpha=1.6733)`. These constants keep a mean of 0 and a variance of 1."""
    return _maybe_in_place(lambda x: SELU_SCALE * elu(x, SELU_ALPHA), input, inplace)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """`x * tanh(softplus(x))`: a smooth form of ReLU."""
    return _maybe_in_place(lambda x: x * softplus(x).tanh(), input, inplace)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """x, clamped to [min_val, max_val]."""

    def clamped(x: Tensor) -> Tensor:  # unlike in clamp, the slope at a bound is 0
        return x.where(
            (x > min_val) & (x < max_val), x.detach().clamp(min_val, max_val).to(x.dtype)
        )

    return _maybe_in_place(clamped, input, inplace)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """min(max(0, x), 6)."""
    return hardtanh(input, 0, 6, inplace)


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """A leaky ReLU with a learned slope. `weight` has one, or one per channel (dimension 1)."""
    slopes = weight.reshape([-1, *[1] * (input.ndim - 2)] if input.ndim else [])
    return input.where(input > 0, input * slopes)


def gumbel_softmax(logits: Tensor, tau: float = 1, hard: bool = False, *, dim: int = -1) -> Tensor:
    """A differentiable random sample from `softmax(logits)`, as an almost one-hot vector.

    A lower temperature `tau` makes the sample closer to one-hot. With `hard=True`, the value is
    exactly one-hot, but the gradient is still that of the soft sample. This is called the
    straight-through estimator.
    """
    gumbel_noise = -empty(logits.shape, dtype=logits.dtype).exponential_().log()
    soft = ((logits + gumbel_noise) / tau).softmax(dim)
    if not hard:
        return soft
    return empty_like(soft).scatter_(dim, soft.argmax(dim, True), 1.0) - soft.detach() + soft


class GLU(Module):
    """The gated linear unit: the second half of the input is a gate for the first half."""

    def __init__(self, dim: int = -1) -> None:
        self.dim = dim

    def forward(self, input: Tensor) -> Tensor:
        """a * sigmoid(b), for the two halves along `dim`. That dimension is halved."""
        return glu(input, self.dim)

    def extra_repr(self) -> str:
        """The dimension that is halved."""
        return f"dim={self.dim}"


class ELU(Module):
    """The exponential linear unit: like ReLU above 0. Below 0, it falls smoothly towards -alpha."""

    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        self.alpha = alpha
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        """`x` where `x > 0`, else `alpha * (exp(x) - 1)`."""
        return elu(input, self.alpha, self.inplace)


class SELU(_InPlace):
    """An ELU that is scaled to keep a mean of 0 and a variance of 1 from layer to layer."""

    def forward(self, input: Tensor) -> Tensor:
        """1.0507 * elu(x, alpha=1.6733) for each element."""
        return selu(input, self.inplace)


class Mish(_InPlace):
    """A smooth ReLU that gives small negative values below zero."""

    def forward(self, input: Tensor) -> Tensor:
        """x * tanh(softplus(x)) for each element."""
        return mish(input, self.inplace)


class Softplus(Module):
    """`log(1 + exp(beta * x)) / beta`: a smooth form of ReLU.

    Where `beta * x` is above `threshold`, the result is x itself.
    """

    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        self.beta = beta
        self.threshold = threshold

    def forward(self, input: Tensor) -> Tensor:
        """log(1 + exp(beta * x)) / beta, or x itself where beta * x is above `threshold`."""
        return softplus(input, self.beta, self.threshold)


class Hardtanh(Module):
    """A tanh made of straight lines: the slope is 1 between the two bounds, and 0 outside."""

    def __init__(self, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> None:
        self.min_val = min_val
        self.max_val = max_val
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        """Clamp each element to [min_val, max_val]."""
        return hardtanh(input, self.min_val, self.max_val, self.inplace)


class ReLU6(Hardtanh):
    """min(max(0, x), 6): a ReLU that stops at 6."""

    def __init__(self, inplace: bool = False) -> None:
        super().__init__(0, 6, inplace)


class PReLU(Module):
    """A LeakyReLU with a learned slope. It has one slope, or one for each channel (dimension 1)."""

    def __init__(self, num_parameters: int = 1, init: float = 0.25) -> None:
        self.num_parameters = num_parameters
        self.init = init
        self.weight = Parameter(empty(num_parameters))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Set every slope to `init`."""
        init.constant_(self.weight, self.init)

    def forward(self, input: Tensor) -> Tensor:
        """`x` where `x > 0`, else `weight * x`."""
        return prelu(input, self.weight)
