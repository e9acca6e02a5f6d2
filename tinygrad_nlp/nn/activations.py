"""The common activation functions, such as ReLU, GELU and softmax, as functions and as layers."""

import warnings
from collections.abc import Callable

from tinygrad_nlp.engine import Tensor, apply
from tinygrad_nlp.engine.operands import floating
from tinygrad_nlp.engine.writes import edit
from tinygrad_nlp.nn.module import Module
from tinygrad_nlp.ops import activations, tuned
from tinygrad_nlp.support.dtypes import DType


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """`max(0, x)` for each element. With `inplace=True`, the result overwrites the input."""
    return edit(input, Tensor.relu) if inplace else input.relu()


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """`x` where `x > 0`, else `negative_slope * x`: a ReLU that has a gradient below zero too."""
    return _maybe_in_place(lambda x: x.where(x > 0, x * negative_slope), input, inplace)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """`x * Phi(x)`, where Phi is the cumulative distribution function of the standard normal.

    GELU is a smooth form of ReLU. `approximate="tanh"` computes Phi with GPT-2's tanh formula.
    """
    if approximate not in ("none", "tanh"):
        raise ValueError(f"approximate must be 'none' or 'tanh', got {approximate!r}")
    op = activations.TanhGELU if approximate == "tanh" else activations.GELU
    return apply(tuned.twin_if_large(op(), input.array), floating(input))


def logsigmoid(input: Tensor) -> Tensor:
    """`log(sigmoid(x))`, computed so that the result stays finite for very negative x."""
    return apply(activations.LogSigmoid(), floating(input))


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """`x * sigmoid(x)`: a smooth form of ReLU, also called swish."""
    return _maybe_in_place(lambda x: x * x.sigmoid(), input, inplace)


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """`log(1 + exp(beta * x)) / beta`: a smooth form of ReLU.

    Where `beta * x` is above `threshold`, the result is x itself.
    """
    return input.where(input * beta > threshold, logsigmoid(input * -beta) / -beta)


def softmax(input: Tensor, dim: int | None = None, *, dtype: DType | None = None) -> Tensor:
    """`exp(x_i) / sum_j exp(x_j)` along `dim`: turns logits into probabilities that sum to 1.

    The shape stays the same. Always pass `dim`, the dimension of the classes. A wrong `dim` raises
    no error, but the probabilities may then sum to 1 over the examples of the batch.

    >>> logits = torch.tensor([[0.0, 0.0], [0.0, 2.0]])
    >>> F.softmax(logits, dim=-1)
    tensor([[0.5000, 0.5000],
            [0.1192, 0.8808]])
    """
    return input.softmax(_old_default_dim(input) if dim is None else dim, dtype)


def log_softmax(input: Tensor, dim: int | None = None, *, dtype: DType | None = None) -> Tensor:
    """`log(softmax(x))` along `dim`, computed so that a tiny probability does not give -inf."""
    return input.log_softmax(_old_default_dim(input) if dim is None else dim, dtype)


def _maybe_in_place(function: Callable[[Tensor], Tensor], x: Tensor, inplace: bool) -> Tensor:
    return edit(x, function) if inplace else function(x)


def _old_default_dim(input: Tensor) -> int:
    dim = 0 if input.ndim in (0, 1, 3) else 1
    warnings.warn(
        f"softmax was given no dim, and uses dim={dim} as PyTorch does: "
        "pass the dimension of the classes, such as dim=-1",
        stacklevel=3,
    )
    return dim


class _InPlace(Module):
    inplace = False

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace


class ReLU(_InPlace):
    """The rectified linear unit: `max(0, x)` for each element. The shape stays the same.

    The gradient is 0 where `x <= 0`, so a unit whose input is always negative stops learning.

    >>> nn.ReLU()(torch.tensor([-2.0, 0.0, 3.0]))
    tensor([0., 0., 3.])
    """

    def forward(self, input: Tensor) -> Tensor:
        """max(0, input), in the shape of the input."""
        return relu(input, self.inplace)


class LeakyReLU(_InPlace):
    """A ReLU with a small slope below zero, so that a negative input still gets a gradient."""

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        self.negative_slope = negative_slope
        self.inplace = inplace

    def forward(self, input: Tensor) -> Tensor:
        """`x` where `x > 0`, else `negative_slope * x`."""
        return leaky_relu(input, self.negative_slope, self.inplace)

    def extra_repr(self) -> str:
        """The slope below zero."""
        return f"negative_slope={self.negative_slope}"


class Sigmoid(Module):
    """`1 / (1 + exp(-x))` for each element: turns a logit into a probability between 0 and 1.

    The shape stays the same. Do not put this layer before BCEWithLogitsLoss, because that loss
    applies the sigmoid itself.

    >>> nn.Sigmoid()(torch.tensor([-2.0, 0.0, 2.0]))
    tensor([0.1192, 0.5000, 0.8808])
    """

    def forward(self, input: Tensor) -> Tensor:
        """Values between 0 and 1, in the shape of the input."""
        return input.sigmoid()


class Tanh(Module):
    """`(exp(x) - exp(-x)) / (exp(x) + exp(-x))` for each element: a value between -1 and 1.

    The shape stays the same. Far from 0 the curve is flat, so the gradient is almost 0. This is
    called saturation.

    >>> nn.Tanh()(torch.tensor([-1.0, 0.0, 1.0, 10.0]))
    tensor([-0.7616,  0.0000,  0.7616,  1.0000])
    """

    def forward(self, input: Tensor) -> Tensor:
        """Values between -1 and 1, in the shape of the input."""
        return input.tanh()


class LogSigmoid(Module):
    """log(sigmoid(x)) for each element, as in the loss of negative sampling."""

    def forward(self, input: Tensor) -> Tensor:
        """Log-probabilities, in the shape of the input."""
        return logsigmoid(input)


class SiLU(_InPlace):
    """`x * sigmoid(x)`: a smooth ReLU, also called swish. Llama's feed-forward layers use it."""

    def forward(self, input: Tensor) -> Tensor:
        """x * sigmoid(x) for each element."""
        return silu(input, self.inplace)


class GELU(Module):
    """The Gaussian error linear unit, `x * Phi(x)`: the smooth ReLU that BERT and GPT use.

    Phi is the cumulative distribution function of the standard normal distribution.
    `approximate="tanh"` computes Phi with GPT-2's tanh formula. The shape stays the same. Unlike
    ReLU, GELU gives small negative values for negative inputs.

    >>> nn.GELU()(torch.tensor([-1.0, 0.0, 1.0]))
    tensor([-0.1587,  0.0000,  0.8413])
    """

    def __init__(self, approximate: str = "none") -> None:
        self.approximate = approximate

    def forward(self, input: Tensor) -> Tensor:
        """x * Phi(x) for each element."""
        return gelu(input, self.approximate)

    def extra_repr(self) -> str:
        """Which formula it uses: "none" for the exact one, or "tanh"."""
        return f"approximate={self.approximate!r}"


class _AlongDim(Module):
    def __init__(self, dim: int | None = None) -> None:
        self.dim = dim

    def extra_repr(self) -> str:
        """The dimension along which the probabilities sum to 1."""
        return f"dim={self.dim}"


class Softmax(_AlongDim):
    """`exp(x_i) / sum_j exp(x_j)` along `dim`: turns logits into probabilities that sum to 1.

    The shape stays the same. Do not put this layer before CrossEntropyLoss, because that loss
    applies the softmax itself.

    >>> nn.Softmax(dim=-1)(torch.tensor([1.0, 2.0, 3.0]))
    tensor([0.0900, 0.2447, 0.6652])
    """

    def forward(self, input: Tensor) -> Tensor:
        """Probabilities along `dim`, in the shape of the input."""
        return softmax(input, self.dim)


class LogSoftmax(_AlongDim):
    """`x_i - log(sum_j exp(x_j))` along `dim`: turns logits into log-probabilities, for NLLLoss.

    The shape stays the same. The result stays finite where `softmax(x).log()` would give -inf.

    >>> nn.LogSoftmax(dim=-1)(torch.tensor([0.0, 200.0]))
    tensor([-200.,    0.])
    """

    def forward(self, input: Tensor) -> Tensor:
        """Log-probabilities along `dim`, in the shape of the input."""
        return log_softmax(input, self.dim)


class Identity(Module):
    """A layer that returns its input. It accepts any arguments, so it can replace another layer."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__()

    def forward(self, input: Tensor) -> Tensor:
        """The input itself, not a copy."""
        return input
