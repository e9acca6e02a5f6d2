"""Neural network layers and losses, with PyTorch's names, parameter shapes and initial weights."""

from tinygrad_nlp.nn import (
    batch_norm,
    cells,
    convolution,
    dropout,
    functional,
    init,
    linear,
    recurrent,
    utils,
)
from tinygrad_nlp.nn.activations import (
    GELU,
    Identity,
    LeakyReLU,
    LogSigmoid,
    LogSoftmax,
    ReLU,
    Sigmoid,
    SiLU,
    Softmax,
    Tanh,
)
from tinygrad_nlp.nn.attention import MultiheadAttention
from tinygrad_nlp.nn.batch_norm import BatchNorm1d, BatchNorm2d
from tinygrad_nlp.nn.buffer import Buffer
from tinygrad_nlp.nn.cells import GRUCell, LSTMCell, RNNCell
from tinygrad_nlp.nn.containers import (
    DataParallel,
    ModuleDict,
    ModuleList,
    ParameterDict,
    ParameterList,
    Sequential,
)
from tinygrad_nlp.nn.convolution import Conv1d, Conv2d
from tinygrad_nlp.nn.dropout import Dropout, Dropout1d, Dropout2d
from tinygrad_nlp.nn.embedding import Embedding, EmbeddingBag
from tinygrad_nlp.nn.lazy import (
    LazyBatchNorm1d,
    LazyBatchNorm2d,
    LazyConv1d,
    LazyConv2d,
    LazyLinear,
    UninitializedParameter,
)
from tinygrad_nlp.nn.linear import Flatten, Linear, Unflatten
from tinygrad_nlp.nn.loss_layers import (
    BCELoss,
    BCEWithLogitsLoss,
    CrossEntropyLoss,
    L1Loss,
    MSELoss,
    NLLLoss,
)
from tinygrad_nlp.nn.module import Module, Parameter
from tinygrad_nlp.nn.normalization import LayerNorm, RMSNorm
from tinygrad_nlp.nn.pooling import (
    AdaptiveAvgPool1d,
    AdaptiveAvgPool2d,
    AdaptiveMaxPool1d,
    AdaptiveMaxPool2d,
    AvgPool1d,
    AvgPool2d,
    MaxPool1d,
    MaxPool2d,
)
from tinygrad_nlp.nn.rare_activations import ELU, GLU, SELU, Hardtanh, Mish, PReLU, ReLU6, Softplus
from tinygrad_nlp.nn.rare_losses import (
    CosineEmbeddingLoss,
    HuberLoss,
    KLDivLoss,
    MarginRankingLoss,
    SmoothL1Loss,
    TripletMarginLoss,
)
from tinygrad_nlp.nn.recurrent import GRU, LSTM, RNN
from tinygrad_nlp.nn.similarity import Bilinear, CosineSimilarity, PairwiseDistance
from tinygrad_nlp.nn.transformer import (
    Transformer,
    TransformerDecoder,
    TransformerDecoderLayer,
    TransformerEncoder,
    TransformerEncoderLayer,
)

# PyTorch's names for classes that programs test with `isinstance`, or subclass.
NonDynamicallyQuantizableLinear = linear.NonDynamicallyQuantizableLinear
RNNBase = recurrent._Layers
RNNCellBase = cells._Cell
_BatchNorm = batch_norm._BatchNorm
_ConvNd = convolution._Conv
_DropoutNd = dropout._Dropout

__all__ = [
    "functional", "init", "utils",
    "Module", "ModuleList", "ModuleDict", "Parameter", "Buffer", "ParameterList", "Sequential",
    "Conv1d", "CosineSimilarity", "Flatten", "MaxPool1d",
    "Dropout", "Embedding", "EmbeddingBag", "Linear", "LayerNorm", "MultiheadAttention",
    "RNN", "LSTM", "GRU", "RNNCell", "LSTMCell", "GRUCell",
    "GELU", "Identity", "LeakyReLU", "LogSoftmax", "ReLU", "Sigmoid", "Softmax", "Tanh",
    "LogSigmoid", "SiLU",
    "BCELoss", "BCEWithLogitsLoss", "CrossEntropyLoss", "L1Loss", "MSELoss", "NLLLoss",
    "Transformer", "TransformerEncoder", "TransformerDecoder", "TransformerEncoderLayer",
    "TransformerDecoderLayer", "BatchNorm1d", "BatchNorm2d", "RMSNorm", "Conv2d", "MaxPool2d",
    "AvgPool1d", "AvgPool2d", "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d", "LazyLinear", "LazyConv1d", "LazyConv2d", "LazyBatchNorm1d",
    "LazyBatchNorm2d", "UninitializedParameter", "Dropout1d", "Dropout2d", "Unflatten", "Bilinear",
    "PairwiseDistance", "ParameterDict", "DataParallel", "ELU", "GLU", "Hardtanh", "Mish", "PReLU",
    "ReLU6", "SELU", "Softplus", "KLDivLoss", "HuberLoss", "SmoothL1Loss", "MarginRankingLoss",
    "CosineEmbeddingLoss", "TripletMarginLoss",
]  # fmt: skip
