"""Layer normalization and RMS normalization, which normalize each vector on its own."""

from collections.abc import Sequence

import numpy as np

from tinygrad_nlp.api.creation import ones, zeros
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.operands import apply_summing, floating
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.module import Module, Parameter
from tinygrad_nlp.ops import activations, tuned
from tinygrad_nlp.support.dtypes import DType
from tinygrad_nlp.support.subscripts import Sizes, as_shape


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """`(input - mean) / sqrt(variance + eps) * weight + bias`: layer normalization.

    The mean and the variance are over the last dimensions, whose sizes are `normalized_shape`.
    """
    shape = as_shape([normalized_shape])
    _check_shapes("LayerNorm", shape, input, weight, bias)
    op = activations.Standardize(tuple(range(-len(shape), 0)), float(eps))
    output = apply_summing(tuned.twin_if_large(op, input.array), floating(input))
    output = output if weight is None else output * weight
    return output if bias is None else output + bias


class LayerNorm(Module):
    """`(x - mean) / sqrt(variance + eps) * weight + bias`, for each vector on its own.

    The mean and the variance are over the last dimensions, whose sizes are `normalized_shape`. For
    input (batch, length, width), pass only the width. Otherwise the tokens of a text are normalized
    together. The shape stays the same. Unlike BatchNorm1d, this layer does the same in training
    mode and in evaluation mode.

    >>> nn.LayerNorm(3)(torch.tensor([[1.0, 2.0, 3.0], [10.0, 20.0, 30.0]])).detach()
    tensor([[-1.2247,  0.0000,  1.2247],
            [-1.2247,  0.0000,  1.2247]])
    """

    weight: Parameter | None
    bias: Parameter | None

    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        shape = as_shape([normalized_shape])
        self.normalized_shape = shape
        self.eps = eps
        self.elementwise_affine = elementwise_affine
        self.register_parameter("weight", None)
        self.register_parameter("bias", None)
        if elementwise_affine:
            self.weight = Parameter(ones(shape, dtype=dtype, device=device))
        if elementwise_affine and bias:
            self.bias = Parameter(zeros(shape, dtype=dtype, device=device))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Set the weight to 1 and the bias to 0."""
        if self.elementwise_affine and self.weight is not None:
            self.weight.detach().fill_(1)
        if self.elementwise_affine and self.bias is not None:
            self.bias.detach().fill_(0)

    def forward(self, input: Tensor) -> Tensor:
        """Normalize an input `(..., *normalized_shape)`. The shape stays the same."""
        return layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        """The normalized shape, eps, and which parameters there are."""
        affine = f"elementwise_affine={self.elementwise_affine}, bias={self.bias is not None}"
        return f"{self.normalized_shape}, eps={self.eps}, {affine}"


def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """`input / sqrt(mean(input^2) + eps) * weight`: root mean square normalization, as in Llama.

    The mean is over the last dimensions, whose sizes are `normalized_shape`.
    """
    shape = as_shape([normalized_shape])
    _check_shapes("RMSNorm", shape, input, weight, None)
    x = input.float() if input.dtype.itemsize < 4 else input  # squares overflow float16
    squares = x.square().mean(range(-len(shape), 0), keepdim=True)
    output = x / (squares + (float(np.finfo(x.dtype).eps) if eps is None else eps)).sqrt()
    return (output if weight is None else output * weight).to(input.dtype).contiguous()


class RMSNorm(Module):
    """`x / sqrt(mean(x^2) + eps) * weight`: root mean square normalization, as in Llama.

    Unlike LayerNorm, it does not subtract the mean, and it has no bias. The mean of the squares is
    over the last dimensions, whose sizes are `normalized_shape`. The shape stays the same. By
    default, `eps` is the machine epsilon of the dtype that the layer computes in.

    >>> nn.RMSNorm(2)(torch.tensor([3.0, 4.0])).detach()
    tensor([0.8485, 1.1314])
    """

    weight: Parameter | None

    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        shape = as_shape([normalized_shape])
        self.normalized_shape = shape
        self.eps = eps
        self.elementwise_affine = elementwise_affine
        self.register_parameter("weight", None)
        if elementwise_affine:
            self.weight = Parameter(ones(shape, dtype=dtype, device=device))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Set the weight to 1."""
        if self.elementwise_affine and self.weight is not None:
            self.weight.detach().fill_(1)

    def forward(self, input: Tensor) -> Tensor:
        """Normalize an input `(..., *normalized_shape)`. The shape stays the same."""
        return rms_norm(input, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        """The normalized shape, eps, and whether there is a weight."""
        return (
            f"{self.normalized_shape}, eps={self.eps}, elementwise_affine={self.elementwise_affine}"
        )


def _check_shapes(
    layer: str, shape: tuple[int, ...], input: Tensor, weight: Tensor | None, bias: Tensor | None
) -> None:
    if not shape or input.shape[-len(shape) :] != shape:
        raise ShapeError(
            f"{layer}({shape}) got input of shape {input.shape}: it must end in {shape}"
        )
    for name, tensor in ("weight", weight), ("bias", bias):
        if tensor is not None and tensor.shape != shape:
            raise ShapeError(f"{layer}({shape}) needs a {name} of that shape, not {tensor.shape}")
