"""Every op, a public call that uses it, and a sampler of that call's inputs.

A row's name is the same in this package and in PyTorch, so one table serves both for checking
against finite differences and for checking against PyTorch. Rows with no op are compositions.
"""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from tinygrad_nlp.ops import (
    Op,
    activations,
    arithmetic,
    indexing,
    losses,
    matrix,
    recurrent,
    reductions,
    shape,
)
from tinygrad_nlp.testing import composed_samplers as c
from tinygrad_nlp.testing import layer_samplers as layers
from tinygrad_nlp.testing import samplers as s


class OpRow(NamedTuple):
    name: str
    op: type[Op] | None
    sampler: Callable[[np.random.Generator], s.Sample]

    def sample(self, seed: int) -> s.Sample:
        return self.sampler(np.random.default_rng(seed))

    def bind(
        self, library: ModuleType, seed: int, dtype: Any = np.float64
    ) -> tuple[Callable[..., Any], list[Any]]:
        """A function and its floating point inputs, as tensors of `library` that require grad."""
        function: Any = functools.reduce(getattr, self.name.split("."), library)
        return self.sample(seed).bind(function, library, dtype)


F = "nn.functional."

OP_TABLE = (
    OpRow("add", arithmetic.Add, s.broadcast_pair),
    OpRow("mul", arithmetic.Mul, s.broadcast_pair),
    OpRow("sub", arithmetic.Sub, s.broadcast_pair),
    OpRow("div", arithmetic.Div, s.broadcast_pair),
    OpRow("neg", arithmetic.Neg, s.any_tensor),
    OpRow("pow", arithmetic.Pow, s.power),
    OpRow("exp", arithmetic.Exp, s.any_tensor),
    OpRow("log", arithmetic.Log, s.positive_tensor),
    OpRow("sqrt", arithmetic.Sqrt, s.positive_tensor),
    OpRow("sin", arithmetic.Sin, s.any_tensor),
    OpRow("cos", arithmetic.Cos, s.any_tensor),
    OpRow("abs", arithmetic.Abs, s.any_tensor),
    OpRow("maximum", arithmetic.Maximum, s.tensor_pair),
    OpRow("minimum", arithmetic.Minimum, s.tensor_pair),
    OpRow("clamp", arithmetic.ClampMin, s.bounds),
    OpRow("clamp", arithmetic.ClampMax, s.upper_bound),
    OpRow("clone", arithmetic.Copy, s.any_tensor),
    OpRow("square", None, s.any_tensor),
    OpRow("rsqrt", None, s.positive_tensor),
    OpRow("log2", None, s.positive_tensor),
    OpRow("log10", None, s.positive_tensor),
    OpRow("remainder", None, c.division),
    # Activations
    OpRow("relu", activations.ReLU, s.any_tensor),
    OpRow("sigmoid", activations.Sigmoid, s.any_tensor),
    OpRow("tanh", activations.Tanh, s.any_tensor),
    OpRow("erf", activations.Erf, s.any_tensor),
    OpRow(F + "logsigmoid", activations.LogSigmoid, s.any_tensor),
    OpRow(F + "gelu", activations.GELU, s.any_tensor),
    OpRow(F + "gelu", activations.TanhGELU, s.tanh_form),
    OpRow(F + "silu", None, s.any_tensor),
    OpRow(F + "softplus", None, s.any_tensor),
    OpRow(F + "leaky_relu", None, s.any_tensor),
    OpRow("softmax", activations.Softmax, s.one_dim),
    OpRow("log_softmax", activations.LogSoftmax, s.one_dim),
    # Matrices
    OpRow("transpose", matrix.Transpose, s.two_dims),
    OpRow("matmul", matrix.MatMul, s.product),
    OpRow("dot", None, c.vectors),
    OpRow("outer", None, c.vectors),
    OpRow("mv", None, c.matrix_and_vector),
    OpRow("mm", None, c.matrices),
    OpRow("bmm", None, c.batches_of_matrices),
    OpRow("einsum", None, c.equation),
    OpRow("tril", None, c.triangle),
    OpRow("triu", None, c.triangle),
    OpRow(F + "cosine_similarity", None, c.directions),
    OpRow(F + "linear", matrix.Linear, s.linear),
    OpRow(F + "embedding_bag", matrix.Pool, s.bags),
    # Reductions
    OpRow("sum", reductions.Sum, s.reduction),
    OpRow("mean", reductions.Mean, s.nonempty_reduction),
    OpRow("var", reductions.Var, s.spread),
    OpRow("cumsum", reductions.CumSum, s.one_dim),
    OpRow("std", None, s.spread),
    OpRow("norm", reductions.Norm, s.norm),
    OpRow("amax", reductions.Max, s.nonempty_reduction),
    OpRow("amin", reductions.Min, s.nonempty_reduction),
    OpRow("max", None, s.extreme),
    OpRow("min", None, s.extreme),
    OpRow("sort", None, s.sorting),
    OpRow("topk", None, s.top),
    OpRow("logsumexp", reductions.LogSumExp, s.nonempty_reduction),
    # Shapes
    OpRow("reshape", shape.Reshape, s.new_shape),
    OpRow("Tensor.view", None, s.new_shape),
    OpRow("squeeze", None, s.one_dim),
    OpRow("unsqueeze", None, s.new_dim),
    OpRow("flatten", None, s.one_dim),
    OpRow("permute", shape.Permute, s.permutation),
    OpRow("Tensor.expand", shape.Expand, s.expansion),
    OpRow("cat", shape.Cat, s.parts_to_cat),
    OpRow("stack", shape.Stack, s.parts_to_stack),
    OpRow("split", None, s.parts),
    OpRow("chunk", None, s.chunks),
    OpRow("unbind", None, c.filled_dim),
    OpRow("flip", None, c.reversal),
    OpRow("roll", None, c.rotation),
    OpRow("Tensor.repeat", None, c.tiling),
    OpRow("repeat_interleave", None, c.stretching),
    OpRow(F + "pad", None, c.padding),
    # Indexing
    OpRow("index_select", None, c.selection),
    OpRow("masked_select", None, c.masked),
    OpRow("scatter", None, c.scattering),
    OpRow(F + "embedding", indexing.Embedding, s.lookup),
    OpRow("Tensor.__getitem__", indexing.Index, s.subscript),
    OpRow("Tensor.__setitem__", indexing.IndexPut, s.assignment),
    OpRow("Tensor.index_add", indexing.IndexAdd, s.addition),
    OpRow("gather", indexing.Gather, s.gathering),
    OpRow("where", indexing.Where, s.choice),
    OpRow("masked_fill", None, s.masking),
    # Layers
    OpRow(F + "layer_norm", activations.Standardize, layers.normalization),
    OpRow(F + "scaled_dot_product_attention", None, layers.attention),
    OpRow("nn.MultiheadAttention", None, layers.multihead_attention),
    OpRow("nn.RNNCell", None, layers.rnn_cell),
    OpRow("nn.LSTMCell", None, layers.lstm_cell),
    OpRow("nn.GRUCell", None, layers.gru_cell),
    OpRow("nn.RNN", None, layers.rnn),
    OpRow("nn.LSTM", recurrent.LSTMSequence, layers.lstm),
    OpRow("nn.GRU", None, layers.gru),
    OpRow("nn.utils.rnn.pad_sequence", None, layers.ragged),
    OpRow(F + "conv1d", None, c.convolution),
    OpRow(F + "max_pool1d", None, c.pooling),
    OpRow(F + "avg_pool1d", None, c.pooling),
    # Losses
    OpRow(F + "l1_loss", None, c.distance),
    OpRow(F + "cross_entropy", losses.CrossEntropy, s.smoothed_class_ids),
    OpRow(F + "cross_entropy", None, s.class_probabilities),
    OpRow(F + "nll_loss", None, s.class_ids),
    OpRow(F + "binary_cross_entropy", losses.BinaryCrossEntropy, s.binary_probabilities),
    OpRow(F + "binary_cross_entropy_with_logits", None, s.binary_logits),
    OpRow(F + "mse_loss", None, s.regression),
)
