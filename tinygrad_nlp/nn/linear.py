"""The linear (fully connected) layer, and the layers Flatten and Unflatten that go with it."""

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
    """`input @ weight.T + bias`: what a Linear layer computes, with weights that you pass.

    `input` is (..., in), `weight` is (out, in), `bias` is (out,) and the result is (..., out).

    >>> weight = torch.tensor([[1.0, 1.0, 1.0], [1.0, 0.0, -1.0]])
    >>> F.linear(torch.tensor([1.0, 2.0, 3.0]), weight)
    tensor([ 6., -2.])
    """
    operands = (input, weight) if bias is None else (input, weight, bias)
    check_same_dtype("Linear", *operands)
    if weight.ndim != 2:
        raise ShapeError(f"Linear needs a weight of shape (out, in), got {weight.shape}")
    in_features = weight.shape[1]
    if input.ndim == 0 or input.shape[-1] != in_features:
        raise ShapeError(
            f"Linear(in_features={in_features}) got input of shape {input.shape}: "
            f"its last dimension must be {in_features}"
        )
    return apply(matrix.Linear(), *operands)


class Linear(Module):
    """`y = x W^T + b`: each output is a weighted sum of all the inputs, plus a bias.

    This is also called a fully connected layer. It takes (..., in_features) and gives
    (..., out_features). `weight` is (out_features, in_features). The input must be floating point,
    so pass token ids through an Embedding first.

    >>> nn.Linear(3, 2)(torch.ones(5, 3)).shape
    (5, 2)
    """

    bias: Parameter | None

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
        self.register_parameter(
            "bias", Parameter(empty(out_features, dtype=dtype, device=device)) if bias else None
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the weight and the bias uniformly from [-k, k], for `k = 1 / sqrt(in_features)`."""
        bound = 1 / math.sqrt(self.weight.shape[1] or 1)
        self.weight.detach().uniform_(-bound, bound)  # the same memory, outside the graph
        if self.bias is not None:
            self.bias.detach().uniform_(-bound, bound)

    def forward(self, input: Tensor) -> Tensor:
        """From (..., in_features) to (..., out_features)."""
        return linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        """The two sizes, and whether there is a bias."""
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}"


class Flatten(Module):
    """Merges dimensions into one: by default all but the first, which is the batch."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim = start_dim
        self.end_dim = end_dim

    def forward(self, input: Tensor) -> Tensor:
        """Merge the dimensions from `start_dim` to `end_dim`, both included."""
        return input.flatten(self.start_dim, self.end_dim)

    def extra_repr(self) -> str:
        """The first and the last dimension to merge."""
        return f"start_dim={self.start_dim}, end_dim={self.end_dim}"


class Unflatten(Module):
    """Splits one dimension into several: the inverse of Flatten."""

    def __init__(self, dim: int, unflattened_size: Sequence[int]) -> None:
        self.dim = dim
        self.unflattened_size = unflattened_size

    def forward(self, input: Tensor) -> Tensor:
        """Reshape dimension `dim` to `unflattened_size`."""
        return input.unflatten(self.dim, self.unflattened_size)


class NonDynamicallyQuantizableLinear(Linear):
    """A Linear layer under the class name that PyTorch uses for attention's `out_proj`.

    As in PyTorch, code that tests `type(m) == nn.Linear` therefore skips `out_proj`.
    """
