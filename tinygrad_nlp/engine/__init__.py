"""The autograd engine. Read tensor.py, graph.py and gradients.py. Each other file adds one feature.

Some files are imported before the class Tensor exists, because it inherits from them or uses them.
They write `engine.Tensor` and `engine.apply`, which Python looks up only when the code runs.
"""

from tinygrad_nlp.engine import higher_order as higher_order
from tinygrad_nlp.engine import hooks as hooks
from tinygrad_nlp.engine import sparse as sparse
from tinygrad_nlp.engine.tensor import Tensor as Tensor
from tinygrad_nlp.engine.tensor import apply as apply
from tinygrad_nlp.engine.tensor import wrap as wrap
