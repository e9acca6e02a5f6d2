"""Helpers for training: gradient clipping, padding and packing, and parameters as one vector."""

from tinygrad_nlp.nn.utils import rnn
from tinygrad_nlp.nn.utils.clipping import clip_grad_norm_, clip_grad_value_
from tinygrad_nlp.nn.utils.vectors import parameters_to_vector, vector_to_parameters

clip_grad_norm = clip_grad_norm_  # its old name

__all__ = [
    "clip_grad_norm_",
    "clip_grad_value_",
    "parameters_to_vector",
    "rnn",
    "vector_to_parameters",
]
