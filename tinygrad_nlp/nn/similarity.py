"""Comparing vectors: cosine similarity, pairwise distance and the bilinear layer."""

import numpy as np

from tinygrad_nlp.api.creation import empty
from tinygrad_nlp.api.einsum import einsum
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.nn.module import Module, Parameter


def normalize(input: Tensor, p: float = 2.0, dim: int = 1, eps: float = 1e-12) -> Tensor:
    """`x / max(|x|, eps)`: scales each vector along `dim` to length 1, measured by the p-norm.

    The shape stays the same. `dim` is 1 by default, so for (batch, length, width) pass `dim=-1`.

    >>> F.normalize(torch.tensor([[3.0, 4.0], [0.0, 2.0]]))
    tensor([[0.6000, 0.8000],
            [0.0000, 1.0000]])
    """
    return input / input.norm(p, dim, keepdim=True).clamp(min=eps)


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """`dot(x1, x2) / (|x1| |x2|)`: 1 for the same direction, 0 for a right angle, -1 for opposites.

    The inputs are broadcast, and the result has no dimension `dim`: two inputs (N, width) give
    (N,). It compares row i with row i, not all pairs. `dim` is 1 by default, so for two single
    vectors pass `dim=0`.

    >>> words = torch.tensor([[5.0, 0.0], [0.0, 1.0], [-3.0, 4.0]])
    >>> F.cosine_similarity(words, torch.tensor([[1.0, 0.0]]))
    tensor([ 1.0000,  0.0000, -0.6000])
    """
    shape = np.broadcast_shapes(x1.shape, x2.shape)
    first, second = (normalize(x.expand(shape), 2, dim, eps) for x in (x1, x2))
    return (first * second).sum(dim)


class CosineSimilarity(Module):
    """`dot(x1, x2) / (|x1| |x2|)`: the cosine of the angle between two vectors, from -1 to 1."""

    def __init__(self, dim: int = 1, eps: float = 1e-8) -> None:
        self.dim = dim
        self.eps = eps

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        """Compare along `dim`. By default, two inputs (N, width) give (N,)."""
        return cosine_similarity(x1, x2, self.dim, self.eps)


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """The distance between matching rows: the p-norm of `x1 - x2 + eps` along the last dimension.

    It compares row i with row i. For the distances between all pairs, use `torch.cdist`.
    """
    return (x1 - x2 + eps).norm(p, -1, keepdim)


class PairwiseDistance(Module):
    """The distance between matching rows of two tensors. With p=2 it is Euclidean."""

    def __init__(self, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False) -> None:
        self.norm = p
        self.eps = eps
        self.keepdim = keepdim

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        """From two inputs (..., width) to distances (...), or (..., 1) with `keepdim`."""
        return pairwise_distance(x1, x2, self.norm, self.eps, self.keepdim)


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """What a Bilinear layer computes: output k is `input1 @ weight[k] @ input2 + bias[k]`."""
    output = einsum("...i,kij,...j->...k", input1, weight, input2)
    return output if bias is None else output + bias


class Bilinear(Module):
    """A learned comparison of two vectors: output k is `x1 @ weight[k] @ x2 + bias[k]`."""

    bias: Parameter | None

    def __init__(
        self, in1_features: int, in2_features: int, out_features: int, bias: bool = True
    ) -> None:
        self.in1_features = in1_features
        self.in2_features = in2_features
        self.out_features = out_features
        self.weight = Parameter(empty(out_features, in1_features, in2_features))
        self.register_parameter("bias", Parameter(empty(out_features)) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the weight and the bias uniformly from [-k, k], for `k = 1 / sqrt(in1_features)`."""
        bound = self.weight.shape[1] ** -0.5
        self.weight.detach().uniform_(-bound, bound)
        if self.bias is not None:
            self.bias.detach().uniform_(-bound, bound)

    def forward(self, input1: Tensor, input2: Tensor) -> Tensor:
        """From (..., in1_features) and (..., in2_features) to (..., out_features)."""
        return bilinear(input1, input2, self.weight, self.bias)
