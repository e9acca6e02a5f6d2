"""`torch.nn.parameter`, another path from which scripts import Parameter and Buffer."""

from tinygrad_nlp.nn.buffer import Buffer
from tinygrad_nlp.nn.lazy import UninitializedBuffer, UninitializedParameter
from tinygrad_nlp.nn.module import Parameter

__all__ = ["Buffer", "Parameter", "UninitializedBuffer", "UninitializedParameter"]
