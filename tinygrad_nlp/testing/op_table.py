"""Every op, a public call that uses it, and a sampler of that call's inputs.

A row's name is the same in this package and in PyTorch. So the same table is used to compare with
finite differences and with PyTorch. A row with no op is a function that is built from other ops.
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
from tinygrad_nlp.testing import samplers
from tinygrad_nlp.testing.samplers.sample import Call, Sample


class OpRow(NamedTuple):
    """One function to check: its public name, the op that it runs, and a sampler of arguments."""

    name: str
    op: type[Op] | None
    sampler: Callable[[np.random.Generator], Sample]

    def sample(self, seed: int) -> Sample:
        """Random arguments for the call. The same seed gives the same ones."""
        return self.sampler(np.random.default_rng(seed))

    def bind(self, library: ModuleType, seed: int, dtype: Any = np.float64) -> Call:
        """A function and its floating point inputs, as tensors of `library` that require grad."""
        function: Any = functools.reduce(getattr, self.name.split("."), library)
        return self.sample(seed).bind(function, library, dtype)


OP_TABLE = (
    # Arithmetic
    OpRow("add", arithmetic.Add, samplers.common.tensor_and_operand),
    OpRow("mul", arithmetic.Mul, samplers.common.tensor_and_operand),
    OpRow("sub", arithmetic.Sub, samplers.common.tensor_and_operand),
    OpRow("div", arithmetic.Div, samplers.common.tensor_and_operand),
    OpRow("neg", arithmetic.Neg, samplers.common.any_tensor),
    OpRow("pow", arithmetic.Pow, samplers.arithmetic.power),
    OpRow("exp", arithmetic.Exp, samplers.common.any_tensor),
    OpRow("log", arithmetic.Log, samplers.common.positive_tensor),
    OpRow("sqrt", arithmetic.Sqrt, samplers.common.positive_tensor),
    OpRow("sin", arithmetic.Sin, samplers.common.any_tensor),
    OpRow("cos", arithmetic.Cos, samplers.common.any_tensor),
    OpRow("abs", arithmetic.Abs, samplers.common.any_tensor),
    OpRow("maximum", arithmetic.Maximum, samplers.common.tensor_pair),
    OpRow("minimum", arithmetic.Minimum, samplers.common.tensor_pair),
    OpRow("clamp", arithmetic.ClampMin, samplers.arithmetic.clamp_min),
    OpRow("clamp", arithmetic.ClampMax, samplers.arithmetic.clamp_max),
    OpRow("clone", arithmetic.Copy, samplers.common.any_tensor),
    OpRow("square", None, samplers.common.any_tensor),
    OpRow("rsqrt", None, samplers.common.positive_tensor),
    OpRow("log2", None, samplers.common.positive_tensor),
    OpRow("log10", None, samplers.common.positive_tensor),
    OpRow("remainder", None, samplers.arithmetic.remainder),
    OpRow("log1p", special.Log1p, samplers.common.positive_tensor),
    OpRow("expm1", special.Expm1, samplers.common.any_tensor),
    OpRow("atan", special.Atan, samplers.common.any_tensor),
    OpRow("asin", special.Asin, samplers.common.tensor_within_one),
    OpRow("acos", special.Acos, samplers.common.tensor_within_one),
    OpRow("tan", None, samplers.common.tensor_within_one),
    OpRow("sinh", None, samplers.common.any_tensor),
    OpRow("cosh", None, samplers.common.any_tensor),
    OpRow("reciprocal", None, samplers.common.positive_tensor),
    OpRow("nan_to_num", None, samplers.common.any_tensor),
    OpRow("logaddexp", None, samplers.common.tensor_pair),
    OpRow("addcmul", None, samplers.arithmetic.three_tensors),
    OpRow("addcdiv", None, samplers.arithmetic.three_tensors),
    OpRow("lerp", None, samplers.arithmetic.three_tensors),
    # Activations
    OpRow("relu", activations.ReLU, samplers.common.any_tensor),
    OpRow("sigmoid", activations.Sigmoid, samplers.common.any_tensor),
    OpRow("tanh", activations.Tanh, samplers.common.any_tensor),
    OpRow("erf", activations.Erf, samplers.common.any_tensor),
    OpRow("nn.functional.logsigmoid", activations.LogSigmoid, samplers.common.any_tensor),
    OpRow("nn.functional.gelu", activations.GELU, samplers.common.any_tensor),
    OpRow("nn.functional.gelu", activations.TanhGELU, samplers.activations.tanh_gelu),
    OpRow("nn.functional.silu", None, samplers.common.any_tensor),
    OpRow("nn.functional.softplus", None, samplers.common.any_tensor),
    OpRow("nn.functional.leaky_relu", None, samplers.common.any_tensor),
    OpRow("softmax", activations.Softmax, samplers.common.tensor_and_dim),
    OpRow("log_softmax", activations.LogSoftmax, samplers.common.tensor_and_dim),
    OpRow("nn.functional.glu", None, samplers.activations.glu),
    OpRow("nn.functional.elu", None, samplers.common.any_tensor),
    OpRow("nn.functional.selu", None, samplers.common.any_tensor),
    OpRow("nn.functional.mish", None, samplers.common.any_tensor),
    OpRow("nn.functional.hardtanh", None, samplers.activations.hardtanh),
    OpRow("nn.functional.prelu", None, samplers.activations.prelu),
    # Matrices
    OpRow("transpose", matrix.Transpose, samplers.matrices.transpose),
    OpRow("matmul", matrix.MatMul, samplers.matrices.matmul),
    OpRow("dot", None, samplers.matrices.two_vectors),
    OpRow("outer", None, samplers.matrices.two_vectors),
    OpRow("mv", None, samplers.matrices.mv),
    OpRow("mm", None, samplers.matrices.mm),
    OpRow("bmm", None, samplers.matrices.bmm),
    OpRow("einsum", None, samplers.matrices.einsum),
    OpRow("tril", None, samplers.matrices.triangle),
    OpRow("triu", None, samplers.matrices.triangle),
    OpRow("nn.functional.cosine_similarity", None, samplers.matrices.cosine_similarity),
    OpRow("nn.functional.linear", matrix.Linear, samplers.matrices.linear),
    OpRow("nn.functional.embedding_bag", matrix.Pool, samplers.matrices.embedding_bag),
    OpRow("addmm", None, samplers.matrices.addmm),
    OpRow("baddbmm", None, samplers.matrices.baddbmm),
    OpRow("cdist", None, samplers.matrices.two_matrices),
    OpRow("tensordot", None, samplers.matrices.two_matrices),
    OpRow("diagonal", shape.Diagonal, samplers.matrices.diagonal),
    OpRow("diag", None, samplers.matrices.one_matrix),
    OpRow("trace", None, samplers.matrices.one_matrix),
    OpRow("nn.functional.bilinear", None, samplers.matrices.bilinear),
    OpRow("nn.functional.pairwise_distance", None, samplers.matrices.two_matrices),
    # Reductions
    OpRow("sum", reductions.Sum, samplers.reductions.any_reduction),
    OpRow("mean", reductions.Mean, samplers.reductions.nonempty_reduction),
    OpRow("var", reductions.Var, samplers.reductions.variance),
    OpRow("cumsum", reductions.CumSum, samplers.common.tensor_and_dim),
    OpRow("std", None, samplers.reductions.variance),
    OpRow("norm", reductions.Norm, samplers.reductions.norm),
    OpRow("amax", reductions.Max, samplers.reductions.nonempty_reduction),
    OpRow("amin", reductions.Min, samplers.reductions.nonempty_reduction),
    OpRow("max", None, samplers.reductions.max_or_min),
    OpRow("min", None, samplers.reductions.max_or_min),
    OpRow("sort", None, samplers.reductions.sort),
    OpRow("topk", None, samplers.reductions.topk),
    OpRow("logsumexp", reductions.LogSumExp, samplers.reductions.nonempty_reduction),
    OpRow("prod", None, samplers.reductions.prod),
    OpRow("cumprod", None, samplers.reductions.prod),
    OpRow("median", None, samplers.common.nonempty_tensor_and_dim),
    OpRow("linalg.norm", None, samplers.reductions.matrix_norm),
    OpRow("linalg.svd", None, samplers.matrices.svd),
    OpRow("linalg.svdvals", None, samplers.matrices.singular_values),
    OpRow("dist", None, samplers.matrices.two_points),
    OpRow("linalg.vector_norm", None, samplers.reductions.vector_norm),
    # Shapes
    OpRow("reshape", shape.Reshape, samplers.shapes.reshape),
    OpRow("Tensor.view", None, samplers.shapes.reshape),
    OpRow("squeeze", None, samplers.common.tensor_and_dim),
    OpRow("unsqueeze", None, samplers.shapes.unsqueeze),
    OpRow("flatten", None, samplers.common.tensor_and_dim),
    OpRow("permute", shape.Permute, samplers.shapes.permute),
    OpRow("Tensor.expand", shape.Expand, samplers.shapes.expand),
    OpRow("cat", shape.Cat, samplers.shapes.cat),
    OpRow("stack", shape.Stack, samplers.shapes.stack),
    OpRow("split", None, samplers.shapes.split),
    OpRow("chunk", None, samplers.shapes.chunk),
    OpRow("unbind", None, samplers.common.nonempty_tensor_and_dim),
    OpRow("flip", None, samplers.shapes.flip),
    OpRow("roll", None, samplers.shapes.roll),
    OpRow("Tensor.repeat", None, samplers.shapes.repeat),
    OpRow("repeat_interleave", None, samplers.shapes.repeat_interleave),
    OpRow("nn.functional.pad", None, samplers.shapes.pad),
    OpRow("swapaxes", None, samplers.shapes.two_different_dims),
    OpRow("movedim", None, samplers.shapes.two_different_dims),
    OpRow("tile", None, samplers.shapes.repeat),
    OpRow("Tensor.unfold", None, samplers.shapes.unfold),
    # Indexing
    OpRow("index_select", None, samplers.indexing.index_select),
    OpRow("masked_select", None, samplers.indexing.masked_select),
    OpRow("scatter", None, samplers.indexing.scatter),
    OpRow("nn.functional.embedding", indexing.Embedding, samplers.indexing.embedding),
    OpRow("Tensor.__getitem__", indexing.Index, samplers.indexing.getitem),
    OpRow("Tensor.__setitem__", indexing.IndexPut, samplers.indexing.setitem),
    OpRow("Tensor.index_add", indexing.IndexAdd, samplers.indexing.index_add),
    OpRow("gather", indexing.Gather, samplers.indexing.gather),
    OpRow("where", indexing.Where, samplers.indexing.where),
    OpRow("masked_fill", None, samplers.indexing.masked_fill),
    OpRow("index_fill", None, samplers.indexing.index_fill),
    OpRow("index_copy", None, samplers.indexing.index_copy),
    OpRow("scatter_add", None, samplers.indexing.scatter_add),
    OpRow("masked_scatter", None, samplers.indexing.masked_scatter),
    # Layers
    OpRow("nn.functional.layer_norm", activations.Standardize, samplers.layers.layer_norm),
    OpRow("nn.functional.conv1d", None, samplers.layers.conv1d),
    OpRow("nn.functional.max_pool1d", None, samplers.layers.pool1d),
    OpRow("nn.functional.avg_pool1d", None, samplers.layers.pool1d),
    OpRow("nn.functional.rms_norm", None, samplers.layers.rms_norm),
    OpRow("nn.functional.batch_norm", None, samplers.layers.batch_norm),
    OpRow("nn.functional.conv2d", None, samplers.layers.conv2d),
    OpRow("nn.functional.max_pool2d", None, samplers.layers.pool2d),
    OpRow("nn.functional.avg_pool2d", None, samplers.layers.pool2d),
    OpRow("nn.functional.adaptive_max_pool1d", None, samplers.layers.adaptive_pool),
    OpRow("nn.functional.adaptive_avg_pool1d", None, samplers.layers.adaptive_pool),
    OpRow("nn.functional.adaptive_max_pool2d", None, samplers.layers.adaptive_pool),
    OpRow("nn.functional.adaptive_avg_pool2d", None, samplers.layers.adaptive_pool),
    # Sequences
    OpRow("nn.functional.scaled_dot_product_attention", None, samplers.sequences.attention),
    OpRow("nn.MultiheadAttention", None, samplers.sequences.multihead_attention),
    OpRow("nn.RNNCell", None, samplers.sequences.rnn_cell),
    OpRow("nn.LSTMCell", None, samplers.sequences.lstm_cell),
    OpRow("nn.GRUCell", None, samplers.sequences.gru_cell),
    OpRow("nn.RNN", None, samplers.sequences.rnn),
    OpRow("nn.LSTM", recurrent.LSTMSequence, samplers.sequences.lstm),
    OpRow("nn.GRU", None, samplers.sequences.gru),
    OpRow("nn.utils.rnn.pad_sequence", None, samplers.sequences.pad_sequence),
    # Losses
    OpRow("nn.functional.l1_loss", None, samplers.losses.prediction_and_target),
    OpRow("nn.functional.cross_entropy", losses.CrossEntropy, samplers.losses.cross_entropy),
    OpRow("nn.functional.cross_entropy", None, samplers.losses.soft_cross_entropy),
    OpRow("nn.functional.nll_loss", None, samplers.losses.nll_loss),
    OpRow(
        "nn.functional.binary_cross_entropy",
        losses.BinaryCrossEntropy,
        samplers.losses.binary_cross_entropy,
    ),
    OpRow(
        "nn.functional.binary_cross_entropy_with_logits",
        None,
        samplers.losses.binary_cross_entropy_with_logits,
    ),
    OpRow("nn.functional.mse_loss", None, samplers.losses.prediction_and_target),
    OpRow("nn.functional.kl_div", None, samplers.losses.kl_div),
    OpRow("nn.functional.huber_loss", None, samplers.losses.prediction_and_target),
    OpRow("nn.functional.smooth_l1_loss", None, samplers.losses.prediction_and_target),
    OpRow("nn.functional.margin_ranking_loss", None, samplers.losses.margin_ranking_loss),
    OpRow("nn.functional.cosine_embedding_loss", None, samplers.losses.cosine_embedding_loss),
    OpRow("nn.functional.triplet_margin_loss", None, samplers.losses.triplet_margin_loss),
)
