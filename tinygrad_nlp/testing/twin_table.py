"""Gradient checks for the tuned twins and the engine's own ops, which op_table.py does not reach.

These rows are for this package alone. PyTorch runs only those of the op table.
"""

from tinygrad_nlp.autograd.differentiate import Seed
from tinygrad_nlp.autograd.function import FunctionOp
from tinygrad_nlp.engine import views, writes
from tinygrad_nlp.ops import Op, indexing, tuned
from tinygrad_nlp.ops.catalog import ops_in
from tinygrad_nlp.testing import samplers
from tinygrad_nlp.testing.op_table import OpRow

# These rows are run in float32, on large inputs.
TWIN_TABLE = (
    OpRow("nn.functional.cross_entropy", tuned.CrossEntropy, samplers.large.cross_entropy),
    OpRow("nn.functional.cross_entropy", tuned.CrossEntropy, samplers.large.smoothed_cross_entropy),
    OpRow("nn.functional.dropout", tuned.Mul, samplers.large.dropout),
    OpRow("mul", tuned.Mul, samplers.large.mul),
    OpRow("relu", tuned.ReLU, samplers.large.any_tensor),
    OpRow("nn.functional.gelu", tuned.GELU, samplers.large.any_tensor),
    OpRow("nn.functional.gelu", tuned.TanhGELU, samplers.large.tanh_gelu),
    OpRow("softmax", tuned.Softmax, samplers.large.softmax),
    OpRow("nn.functional.layer_norm", tuned.Standardize, samplers.large.layer_norm),
    # With SciPy
    OpRow("erf", tuned.Erf, samplers.large.medium_tensor),
    OpRow("nn.functional.gelu", tuned.ExactGELU, samplers.large.medium_tensor),
    OpRow("nn.functional.embedding_bag", tuned.Pool, samplers.large.embedding_bag),
    OpRow("nn.functional.embedding", indexing.Embedding, samplers.large.sparse_embedding),
)

# A hook's two ops do not support create_graph=True.
HOOK_ROW = OpRow("nn.Module.register_full_backward_hook", None, samplers.engine.backward_hook)

ENGINE_TABLE = (
    OpRow("Tensor.__setitem__", writes.IndexPut, samplers.engine.assignments),
    OpRow("Tensor.__setitem__", indexing.IndexPut, samplers.engine.scalar_assignment),
    OpRow("Tensor.mul_", views.View, samplers.engine.views_after_an_edit),
    OpRow("autograd.grad", writes.IndexAdd, samplers.engine.gradient_of_lookups),
    OpRow("autograd.grad", Seed, samplers.engine.identity),
    OpRow("autograd.Function", FunctionOp, samplers.engine.custom_function),
    OpRow("nn.functional.embedding", indexing.Embedding, samplers.engine.sparse_embedding),
    HOOK_ROW,
)


def is_twin(op: type[Op]) -> bool:
    """Whether the op is a faster form of a textbook op."""
    return op in ops_in(tuned) or op in (writes.IndexPut, writes.IndexAdd)


def name_of(op: type[Op]) -> str:
    """Such as "Mul". A twin may have the same name, so its module is added: "tuned.Mul"."""
    module = op.__module__.rpartition(".")[2]
    return f"{module}.{op.__name__}" if is_twin(op) else op.__name__
