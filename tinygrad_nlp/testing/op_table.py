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
    special,
)
from tinygrad_nlp.testing import composed_samplers as c
from tinygrad_nlp.testing import layer_samplers as layers
from tinygrad_nlp.testing import rare_samplers as r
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
    # Rarer functions
    OpRow("log1p", special.Log1p, s.positive_tensor),
    OpRow("expm1", special.Expm1, s.any_tensor),
    OpRow("atan", special.Atan, s.any_tensor),
    OpRow("asin", special.Asin, r.within_one),
    OpRow("acos", special.Acos, r.within_one),
    OpRow("tan", None, r.within_one),
    OpRow("sinh", None, s.any_tensor),
    OpRow("cosh", None, s.any_tensor),
    OpRow("reciprocal", None, s.positive_tensor),
    OpRow("nan_to_num", None, s.any_tensor),
    OpRow("logaddexp", None, s.tensor_pair),
    OpRow("addcmul", None, r.three_alike),
    OpRow("addcdiv", None, r.three_alike),
    OpRow("lerp", None, r.three_alike),
    OpRow("addmm", None, r.sum_with_product),
    OpRow("baddbmm", None, r.sum_with_products),
    OpRow("prod", None, r.factors),
    OpRow("cumprod", None, r.factors),
    OpRow("median", None, c.filled_dim),
    OpRow("linalg.norm", None, r.matrix_norm),
    OpRow("linalg.vector_norm", None, r.vector_norm),
    OpRow("cdist", None, r.rows_of_two),
    OpRow("tensordot", None, r.rows_of_two),
    OpRow("swapaxes", None, r.two_places),
    OpRow("movedim", None, r.two_places),
    OpRow("diagonal", None, r.diagonal),
    OpRow("diag", None, r.matrix),
    OpRow("trace", None, r.matrix),
    OpRow("tile", None, c.tiling),
    OpRow("Tensor.unfold", None, r.windows),
    OpRow("index_fill", None, r.filling),
    OpRow("index_copy", None, r.copying),
    OpRow("scatter_add", None, r.scattered_sum),
    OpRow("masked_scatter", None, r.masked_source),
    OpRow(F + "glu", None, r.halves),
    OpRow(F + "elu", None, s.any_tensor),
    OpRow(F + "selu", None, s.any_tensor),
    OpRow(F + "mish", None, s.any_tensor),
    OpRow(F + "hardtanh", None, r.between_bounds),
    OpRow(F + "prelu", None, r.slopes),
    OpRow(F + "bilinear", None, r.bilinear),
    OpRow(F + "pairwise_distance", None, r.rows_of_two),
    OpRow(F + "rms_norm", None, r.root_mean_square),
    OpRow(F + "batch_norm", None, r.channels),
    OpRow(F + "conv2d", None, r.grid),
    OpRow(F + "max_pool2d", None, r.grid_pooling),
    OpRow(F + "avg_pool2d", None, r.grid_pooling),
    OpRow(F + "adaptive_max_pool1d", None, r.adapting),
    OpRow(F + "adaptive_avg_pool1d", None, r.adapting),
    OpRow(F + "adaptive_max_pool2d", None, r.adapting),
    OpRow(F + "adaptive_avg_pool2d", None, r.adapting),
    OpRow(F + "kl_div", None, r.divergence),
    OpRow(F + "huber_loss", None, c.distance),
    OpRow(F + "smooth_l1_loss", None, c.distance),
    OpRow(F + "margin_ranking_loss", None, r.rankings),
    OpRow(F + "cosine_embedding_loss", None, r.signed_pairs),
    OpRow(F + "triplet_margin_loss", None, r.triplets),
)
