"""Weight initialization. Each function fills a tensor in place, outside the computation graph.

Xavier and Kaiming initialization keep the variance of the activations about the same from layer to
layer. Xavier suits tanh and similar functions. Kaiming suits ReLU, which sets half of its inputs to
zero. `fan_in` and `fan_out` are a layer's numbers of inputs and outputs.
"""

import math

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.random import Generator, outline, stream

__all__ = [
    "calculate_gain",
    "constant_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]


def constant_(tensor: Tensor, val: float) -> Tensor:
    """Fill the tensor with `val`, in place."""
    tensor.detach().fill_(val)
    return tensor


def zeros_(tensor: Tensor) -> Tensor:
    """Fill the tensor with 0, in place.

    Use this for biases. If all weights were 0, all hidden units would learn the same thing.
    """
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    """Fill the tensor with 1, in place."""
    return constant_(tensor, 1)


def eye_(tensor: Tensor) -> Tensor:
    """Fill a matrix with the identity matrix, in place: 1 on the diagonal and 0 elsewhere."""
    rows, columns = tensor.shape
    tensor.detach().copy_(np.eye(rows, columns))
    return tensor


def uniform_(
    tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Fill the tensor with samples from the uniform distribution between `a` and `b`, in place."""
    tensor.detach().uniform_(a, b, generator=generator)
    return tensor


def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Fill the tensor with samples from the normal distribution with this `mean` and `std`."""
    tensor.detach().normal_(mean, std, generator=generator)
    return tensor


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> Tensor:
    """Fill the tensor with samples from a truncated normal distribution, which stay in [a, b]."""
    if not a < b:
        raise ValueError(f"trunc_normal_ needs a below b, got {a} and {b}")
    if not tensor.is_meta:
        tensor.detach().copy_(stream().truncated_normal(tensor.array, mean, std, a, b))
    return tensor


def xavier_normal_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    """Xavier (Glorot) initialization, with samples from a normal distribution.

    The standard deviation is `gain * sqrt(2 / (fan_in + fan_out))`, for a weight matrix of shape
    (fan_out, fan_in).
    """
    return normal_(tensor, 0, _xavier_std(tensor, gain))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    """Xavier (Glorot) initialization, with samples from the uniform distribution on [-k, k].

    `k = gain * sqrt(6 / (fan_in + fan_out))`, for a weight matrix of shape (fan_out, fan_in). This
    keeps the variance of the activations and of the gradients about the same from layer to layer.
    The tensor needs at least 2 dimensions, so do not use this for biases.

    >>> weight = nn.init.xavier_uniform_(torch.empty(200, 400))
    >>> round(weight.abs().max().item(), 2)  # k = sqrt(6 / 600)
    0.1
    """
    return _uniform_with_std(tensor, _xavier_std(tensor, gain))


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    """Kaiming (He) initialization for layers with ReLU, with samples from a normal distribution.

    The standard deviation is `gain / sqrt(fan_in)`, for a weight matrix of shape (fan_out, fan_in).
    The gain is `calculate_gain(nonlinearity, a)`, which is `sqrt(2)` by default. `mode="fan_out"`
    uses `fan_out` instead of `fan_in`.
    """
    return normal_(tensor, 0, _kaiming_std(tensor, a, mode, nonlinearity))


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    """Kaiming (He) initialization for layers with ReLU, with uniform samples from [-k, k].

    `k = gain * sqrt(3 / fan_in)`, for a weight matrix of shape (fan_out, fan_in). The variance and
    the arguments are the same as in `kaiming_normal_`.
    """
    return _uniform_with_std(tensor, _kaiming_std(tensor, a, mode, nonlinearity))


def orthogonal_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    """Fill the tensor with a random orthogonal matrix, times `gain`.

    The rows are orthonormal. If there are fewer columns than rows, the columns are orthonormal.
    """
    if tensor.is_meta:
        return tensor
    rows = len(tensor)
    columns = _fans(tensor)["fan_in"]
    q, r = np.linalg.qr(stream().tall_normal(outline((rows, columns), tensor.dtype)))
    q = q * np.sign(np.diag(r))  # without this, QR makes some directions more likely than others
    tensor.detach().copy_(gain * (q if rows >= columns else q.T).reshape(tensor.shape))
    return tensor


# Older courses leave the underscore out.
constant = constant_
normal = normal_
orthogonal = orthogonal_
uniform = uniform_
xavier_normal = xavier_normal_
xavier_uniform = xavier_uniform_
kaiming_normal = kaiming_normal_
kaiming_uniform = kaiming_uniform_


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The recommended factor for the initial weights of a layer with this activation function.

    The factor compensates for how much the function shrinks its input. `param` is the negative
    slope of "leaky_relu".
    """
    slope = 0.01 if param is None else param
    gains = {"linear": 1, "conv1d": 1, "conv2d": 1, "sigmoid": 1, "tanh": 5 / 3, "selu": 3 / 4}
    gains |= {"relu": math.sqrt(2), "leaky_relu": math.sqrt(2 / (1 + slope**2))}
    if nonlinearity not in gains:
        raise ValueError(f"unknown nonlinearity {nonlinearity!r}: choose from {', '.join(gains)}")
    return gains[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, ...]:
    """A private function of PyTorch. Code that was copied from PyTorch's layers calls it."""
    return tuple(_fans(tensor).values())


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / max(sum(_fans(tensor).values()), 1))


def _kaiming_std(tensor: Tensor, slope: float, mode: str, nonlinearity: str) -> float:
    if mode not in ("fan_in", "fan_out"):
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', got {mode!r}")
    return calculate_gain(nonlinearity, slope) / math.sqrt(max(_fans(tensor)[mode], 1))


def _uniform_with_std(tensor: Tensor, std: float) -> Tensor:
    return uniform_(tensor, -math.sqrt(3) * std, math.sqrt(3) * std)


def _fans(tensor: Tensor) -> dict[str, int]:
    """How many inputs feed one output, and how many outputs one input feeds."""
    if tensor.ndim < 2:
        raise ShapeError(f"this initialisation needs at least 2 dimensions, got {tensor.shape}")
    outputs, inputs, *window = tensor.shape
    return {"fan_in": inputs * math.prod(window), "fan_out": outputs * math.prod(window)}
