"""The fully connected layer."""

import math
from collections.abc import Sequence

from tinygrad_nlp.api.creation import empty
from tinygrad_nlp.engine import Tensor, apply
from tinygrad_nlp.engine.operands import check_same_dtype
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.module import Module, Parameter
from tinygrad_nlp.ops import matrix
from tinygrad_nlp.support.dtypes import DType


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """input @ weight.T + bias, for input (..., in), weight (out, in) and bias (out,)."""
    operands = (input, weight) if bias is None else (input, weight, bias)
    if not (isinstance(input, Tensor) and isinstance(weight, Tensor) and _fit(*operands)):
        _refuse(*operands)
    return apply(matrix.Linear(), *operands)


def _fit(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> bool:
    x, w = input.array, weight.array
    has_one_dtype = x.dtype == w.dtype and (bias is None or bias.array.dtype == w.dtype)
    return has_one_dtype and w.ndim == 2 and x.shape[-1:] == w.shape[1:]


def _refuse(input: Tensor, weight: Tensor, *bias: Tensor) -> None:
    check_same_dtype("Linear", input, weight, *bias)
    if weight.ndim != 2:
        raise ShapeError(f"Linear needs a weight of shape (out, in), got {weight.shape}")
    raise ShapeError(
        f"Linear(in_features={weight.shape[1]}) got input of shape {input.shape}: "
        f"its last dimension must be {weight.shape[1]}"
    )


class Linear(Module):
    """y = x W^T + b. Weights and bias start uniform within 1 / sqrt(in_features)."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        self.in_features = in_features
        self.out_features = out_features
        self.weight = Parameter(empty(out_features, in_features, dtype=dtype, device=device))
        self.bias = Parameter(empty(out_features, dtype=dtype)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = 1 / math.sqrt(self.in_features) if self.in_features else 0
        for parameter in self.parameters():
            parameter.detach().uniform_(-bound, bound)

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}"


class Flatten(Module):
    """By default all but the batch dimension, to make a Linear layer's input."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_dim, self.end_dim)

    def extra_repr(self) -> str:
        return f"start_dim={self.start_dim}, end_dim={self.end_dim}"


class Unflatten(Module):
    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        self.dim, self.unflattened_size = dim, unflattened_size

    def forward(self, input: Tensor) -> Tensor:
        return input.unflatten(self.dim, self.unflattened_size)
