"""Layers and losses, with PyTorch's names, parameter layouts and initialisation."""

from tinygrad_nlp.nn import functional, init, utils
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
from tinygrad_nlp.nn.cells import GRUCell, LSTMCell, RNNCell
from tinygrad_nlp.nn.containers import ModuleDict, ModuleList, ParameterList, Sequential
from tinygrad_nlp.nn.convolution import Conv1d, MaxPool1d
from tinygrad_nlp.nn.dropout import Dropout
from tinygrad_nlp.nn.embedding import Embedding, EmbeddingBag
from tinygrad_nlp.nn.linear import Flatten, Linear
from tinygrad_nlp.nn.loss_layers import (
    BCELoss,
    BCEWithLogitsLoss,
    CrossEntropyLoss,
    L1Loss,
    MSELoss,
    NLLLoss,
)
from tinygrad_nlp.nn.module import Module, Parameter
from tinygrad_nlp.nn.normalization import LayerNorm
from tinygrad_nlp.nn.recurrent import GRU, LSTM, RNN
from tinygrad_nlp.nn.similarity import CosineSimilarity

__all__ = [
    "functional", "init", "utils",
    "Module", "ModuleList", "ModuleDict", "Parameter", "ParameterList", "Sequential",
    "Conv1d", "CosineSimilarity", "Flatten", "MaxPool1d",
    "Dropout", "Embedding", "EmbeddingBag", "Linear", "LayerNorm", "MultiheadAttention",
    "RNN", "LSTM", "GRU", "RNNCell", "LSTMCell", "GRUCell",
    "GELU", "Identity", "LeakyReLU", "LogSoftmax", "ReLU", "Sigmoid", "Softmax", "Tanh",
    "LogSigmoid", "SiLU",
    "BCELoss", "BCEWithLogitsLoss", "CrossEntropyLoss", "L1Loss", "MSELoss", "NLLLoss",
]  # fmt: skip
