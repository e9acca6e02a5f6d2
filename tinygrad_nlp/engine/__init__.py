"""The engine. Read tensor.py, graph.py and gradients.py; each other file serves one feature.

The files that Tensor's class is built from load before it. They reach it, and what loads after
it, through this package when they are called: `engine.Tensor`, `engine.apply`.
"""

from tinygrad_nlp.engine import higher_order as higher_order
from tinygrad_nlp.engine import hooks as hooks
from tinygrad_nlp.engine import sparse as sparse
from tinygrad_nlp.engine.tensor import Tensor as Tensor
from tinygrad_nlp.engine.tensor import apply as apply
from tinygrad_nlp.engine.tensor import wrap as wrap
