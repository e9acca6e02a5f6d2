"""Activations that fewer models use, each a formula of the commoner ones."""

from tinygrad_nlp.api.creation import empty, empty_like
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn import init
from tinygrad_nlp.nn.activations import _InPlace, _maybe_in_place, softplus
from tinygrad_nlp.nn.module import Module, Parameter

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """A gated linear unit: the second half decides how much of the first goes on."""
    if input.size(dim) % 2:
        raise ShapeError(f"glu halves dimension {dim}, which is odd in shape {input.shape}")
    values, gates = input.chunk(2, dim)
    return (values * gates.sigmoid()).contiguous()


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    return _maybe_in_place(lambda x: x.where(x > 0, alpha * x.clamp(max=0).expm1()), input, inplace)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    return _maybe_in_place(lambda x: SELU_SCALE * elu(x, SELU_ALPHA), input, inplace)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    return _maybe_in_place(lambda x: x * softplus(x).tanh(), input, inplace)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    def clamped(x: Tensor) -> Tensor:  # unlike in clamp, the slope at a bound is 0
        return x.where(
            (x > min_val) & (x < max_val), x.detach().clamp(min_val, max_val).to(x.dtype)
        )

    return _maybe_in_place(clamped, input, inplace)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    return hardtanh(input, 0, 6, inplace)


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """A leaky ReLU whose slope is learned: one, or one for each channel in dimension 1."""
    slopes = weight.reshape([-1, *[1] * (input.ndim - 2)] if input.ndim else [])
    return input.where(input > 0, input * slopes)


def gumbel_softmax(logits: Tensor, tau: float = 1, hard: bool = False, *, dim: int = -1) -> Tensor:
    """A random, nearly one-hot choice that passes gradients. `hard` rounds only its value."""
    soft = ((logits - empty(logits.shape, dtype=logits.dtype).exponential_().log()) / tau).softmax(
        dim
    )
    if not hard:
        return soft
    return empty_like(soft).scatter_(dim, soft.argmax(dim, True), 1.0) - soft.detach() + soft


class GLU(Module):
    def __init__(self, dim: int = -1) -> None:
        self.dim = dim

    def forward(self, input: Tensor) -> Tensor:
        return glu(input, self.dim)

    def extra_repr(self) -> str:
        return f"dim={self.dim}"


class ELU(Module):
    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        self.alpha, self.inplace = alpha, inplace

    def forward(self, input: Tensor) -> Tensor:
        return elu(input, self.alpha, self.inplace)


class SELU(_InPlace):
    def forward(self, input: Tensor) -> Tensor:
        return selu(input, self.inplace)


class Mish(_InPlace):
    def forward(self, input: Tensor) -> Tensor:
        return mish(input, self.inplace)


class Softplus(Module):
    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        self.beta, self.threshold = beta, threshold

    def forward(self, input: Tensor) -> Tensor:
        return softplus(input, self.beta, self.threshold)


class Hardtanh(Module):
    def __init__(self, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> None:
        self.min_val, self.max_val, self.inplace = min_val, max_val, inplace

    def forward(self, input: Tensor) -> Tensor:
        return hardtanh(input, self.min_val, self.max_val, self.inplace)


class ReLU6(Hardtanh):
    def __init__(self, inplace: bool = False) -> None:
        super().__init__(0, 6, inplace)


class PReLU(Module):
    def __init__(self, num_parameters: int = 1, init: float = 0.25) -> None:
        self.num_parameters, self.init = num_parameters, init
        self.weight = Parameter(empty(num_parameters))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        init.constant_(self.weight, self.init)

    def forward(self, input: Tensor) -> Tensor:
        return prelu(input, self.weight)
