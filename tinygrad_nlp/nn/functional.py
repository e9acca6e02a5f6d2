"""Layers and losses as plain functions: `import tinygrad_nlp.nn.functional as F`.

Each function is defined in the same file as its layer.
"""

from tinygrad_nlp.api.aliases import sigmoid, tanh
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
from tinygrad_nlp.nn.batch_norm import batch_norm
from tinygrad_nlp.nn.convolution import conv1d, conv2d
from tinygrad_nlp.nn.dropout import dropout, dropout1d, dropout2d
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
from tinygrad_nlp.nn.normalization import layer_norm, rms_norm
from tinygrad_nlp.nn.pooling import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    avg_pool1d,
    avg_pool2d,
    max_pool1d,
    max_pool2d,
)
from tinygrad_nlp.nn.rare_activations import (
    elu,
    glu,
    gumbel_softmax,
    hardtanh,
    mish,
    prelu,
    relu6,
    selu,
)
from tinygrad_nlp.nn.rare_losses import (
    cosine_embedding_loss,
    huber_loss,
    kl_div,
    margin_ranking_loss,
    smooth_l1_loss,
    triplet_margin_loss,
)
from tinygrad_nlp.nn.similarity import bilinear, cosine_similarity, normalize, pairwise_distance
from tinygrad_nlp.nn.windows import pad

__all__ = [
    "dropout", "embedding", "embedding_bag", "linear", "one_hot", "layer_norm",
    "scaled_dot_product_attention",
    "gelu", "leaky_relu", "log_softmax", "logsigmoid", "relu", "sigmoid", "softmax", "tanh",
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "mse_loss",
    "nll_loss", "l1_loss", "silu", "softplus",
    "avg_pool1d", "conv1d", "max_pool1d", "pad", "cosine_similarity", "normalize",
    "batch_norm", "rms_norm", "conv2d", "max_pool2d", "avg_pool2d", "adaptive_avg_pool1d",
    "adaptive_avg_pool2d", "adaptive_max_pool1d", "adaptive_max_pool2d", "dropout1d", "dropout2d",
    "bilinear", "pairwise_distance", "elu", "glu", "gumbel_softmax", "hardtanh", "mish", "prelu",
    "relu6", "selu", "kl_div", "huber_loss", "smooth_l1_loss", "margin_ranking_loss",
    "cosine_embedding_loss", "triplet_margin_loss",
]  # fmt: skip
