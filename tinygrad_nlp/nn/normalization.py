"""Layer normalization: each vector is brought to mean 0 and variance 1, then scaled and shifted."""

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
    output = apply_summing(tuned.twin_if_large(op, input.array), floating(input))
    output = output if weight is None else output * weight
    return output if bias is None else output + bias


class LayerNorm(Module):
    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        self.normalized_shape = shape = as_shape([normalized_shape])
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self.weight = (
            Parameter(ones(shape, dtype=dtype, device=device)) if elementwise_affine else None
        )
        self.bias = Parameter(zeros(shape, dtype=dtype)) if elementwise_affine and bias else None

    def reset_parameters(self) -> None:
        for parameter, start in zip(self.parameters(), (1, 0)):
            parameter.detach().fill_(start)

    def forward(self, input: Tensor) -> Tensor:
        return layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        affine = f"elementwise_affine={self.elementwise_affine}, bias={self.bias is not None}"
        return f"{self.normalized_shape}, eps={self.eps}, {affine}"


def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """input / sqrt(mean(input^2) + eps) * weight: LayerNorm without the mean, as in Llama."""
    shape = as_shape([normalized_shape])
    if not shape or input.shape[-len(shape) :] != shape or getattr(weight, "shape", shape) != shape:
        raise ShapeError(
            f"RMSNorm({shape}) got input of shape {input.shape}: it must end in {shape}"
        )
    x = input.float() if input.dtype.itemsize < 4 else input  # squares overflow float16
    squares = x.square().mean(range(-len(shape), 0), keepdim=True)
    output = x / (squares + (float(np.finfo(x.dtype).eps) if eps is None else eps)).sqrt()
    return (output if weight is None else output * weight).to(input.dtype).contiguous()


class RMSNorm(Module):
    def __init__(
        self,
        normalized_shape: Sizes,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        self.normalized_shape = shape = as_shape([normalized_shape])
        self.eps, self.elementwise_affine = eps, elementwise_affine
        self.weight = (
            Parameter(ones(shape, dtype=dtype, device=device)) if elementwise_affine else None
        )

    def reset_parameters(self) -> None:
        for parameter in self.parameters():
            parameter.detach().fill_(1)

    def forward(self, input: Tensor) -> Tensor:
        return rms_norm(input, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        return (
            f"{self.normalized_shape}, eps={self.eps}, elementwise_affine={self.elementwise_affine}"
        )
