"""Layers as plain functions: `import tinygrad_nlp.nn.functional as F`.

Each is defined in the file of its layer.
"""

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.nn.activations import (
    gelu,
    leaky_relu,
    log_softmax,
    logsigmoid,
    relu,
    silu,
    softmax,
    softplus,
)
from tinygrad_nlp.nn.attention import scaled_dot_product_attention
from tinygrad_nlp.nn.convolution import avg_pool1d, conv1d, max_pool1d, pad
from tinygrad_nlp.nn.dropout import dropout
from tinygrad_nlp.nn.embedding import embedding, embedding_bag, one_hot
from tinygrad_nlp.nn.linear import linear
from tinygrad_nlp.nn.losses import (
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    cross_entropy,
    l1_loss,
    mse_loss,
    nll_loss,
)
from tinygrad_nlp.nn.normalization import layer_norm
from tinygrad_nlp.nn.similarity import cosine_similarity, normalize

sigmoid = Tensor.sigmoid
tanh = Tensor.tanh

__all__ = [
    "dropout", "embedding", "embedding_bag", "linear", "one_hot", "layer_norm",
    "scaled_dot_product_attention",
    "gelu", "leaky_relu", "log_softmax", "logsigmoid", "relu", "sigmoid", "softmax", "tanh",
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "mse_loss",
    "nll_loss", "l1_loss", "silu", "softplus",
    "avg_pool1d", "conv1d", "max_pool1d", "pad", "cosine_similarity", "normalize",
]  # fmt: skip
