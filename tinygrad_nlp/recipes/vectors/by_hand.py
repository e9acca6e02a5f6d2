"""The gradient of `SkipGram.run_loss` by a formula, without autograd. A test compares the two.

Training needs the gradient, but not the loss. Skipping the loss saves a quarter of a step's time.
"""

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.sparse import SparseGrad, merge_rows
from tinygrad_nlp.models import SkipGram
from tinygrad_nlp.ops import Piece
from tinygrad_nlp.ops.activations import Sigmoid
from tinygrad_nlp.support.dtypes import Array


def set_gradients(model: SkipGram, runs: Array, noise: Array, weights: Array) -> None:
    """Set the gradients, as `zero_grad()` and `model.run_loss(...).backward()` would."""
    contexts = np.concatenate([runs, noise], 1)
    v = model.centre.weight.array.take(runs, 0)
    u = model.context.weight.array.take(contexts, 0)
    is_true = np.arange(contexts.shape[1]) < runs.shape[1]
    # As in any classifier, a logit's gradient is the predicted probability minus the target.
    with np.errstate(over="ignore"):
        predicted = Sigmoid().forward(v @ u.swapaxes(1, 2))
    error = (predicted - is_true.astype(v.dtype)) * weights
    _set_rows(model.centre.weight, runs, error @ u)
    _set_rows(model.context.weight, contexts, error.swapaxes(1, 2) @ v)


def _set_rows(table: Tensor, ids: Array, values: Array) -> None:
    table.grad = SparseGrad(merge_rows([Piece(ids, values)], table.shape))
