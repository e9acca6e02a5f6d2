"""Layer normalization: each vector is brought to mean 0 and variance 1, then scaled and shifted."""

from collections.abc import Sequence

from tinygrad_nlp.api.creation import ones, zeros
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.operands import apply_summing, floating
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.module import Module, Parameter
from tinygrad_nlp.ops import activations
from tinygrad_nlp.support.dtypes import DType
from tinygrad_nlp.support.subscripts import Sizes, as_shape


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """(input - mean) / sqrt(variance + eps) * weight + bias, over the last dimensions."""
    shape = as_shape([normalized_shape])
    if not shape or input.shape[-len(shape) :] != shape:
        raise ShapeError(
            f"LayerNorm({shape}) got input of shape {input.shape}: it must end in {shape}"
        )
    for name, tensor in ("weight", weight), ("bias", bias):
        if tensor is not None and tensor.shape != shape:
            raise ShapeError(f"LayerNorm({shape}) needs a {name} of that shape, not {tensor.shape}")
    op = activations.Standardize(tuple(range(-len(shape), 0)), float(eps))
    output = apply_summing(op, floating(input))
    output = output if weight is None else output * weight
    return output if bias is None else output + bias


class LayerNorm(Module):
    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        *,
        dtype: DType | None = None,
    ) -> None:
        self.normalized_shape = shape = as_shape([normalized_shape])
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self.weight = Parameter(ones(shape, dtype=dtype)) if elementwise_affine else None
        self.bias = Parameter(zeros(shape, dtype=dtype)) if elementwise_affine and bias else None

    def forward(self, input: Tensor) -> Tensor:
        return layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        affine = f"elementwise_affine={self.elementwise_affine}, bias={self.bias is not None}"
        return f"{self.normalized_shape}, eps={self.eps}, {affine}"
