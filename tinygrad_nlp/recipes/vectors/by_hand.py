"""The gradient of `SkipGram.run_loss`, written out. A test holds it against autograd's.

Training needs the gradient but not the loss. Leaving that out saves a quarter of a step.
"""

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.sparse import SparseGrad, merge_rows
from tinygrad_nlp.models import SkipGram
from tinygrad_nlp.ops import Piece
from tinygrad_nlp.ops.activations import Sigmoid
from tinygrad_nlp.support.dtypes import Array


def set_gradients(model: SkipGram, runs: Array, noise: Array, weights: Array) -> None:
    """What `zero_grad()` and then `model.run_loss(runs, noise, weights).backward()` would leave."""
    contexts = np.concatenate([runs, noise], 1)
    v = model.centre.weight.array.take(runs, 0)
    u = model.context.weight.array.take(contexts, 0)
    is_true = np.arange(contexts.shape[1]) < runs.shape[1]
    # As in any classifier, a score's gradient is what was predicted, less what was true.
    with np.errstate(over="ignore"):
        predicted = Sigmoid().forward(v @ u.swapaxes(1, 2))
    error = (predicted - is_true.astype(v.dtype)) * weights
    _set_rows(model.centre.weight, runs, error @ u)
    _set_rows(model.context.weight, contexts, error.swapaxes(1, 2) @ v)


def _set_rows(table: Tensor, ids: Array, values: Array) -> None:
    table.grad = SparseGrad(merge_rows([Piece(ids, values)], table.shape))
