"""Optimizers and learning rate schedulers."""

from tinygrad_nlp.optim import lr_scheduler
from tinygrad_nlp.optim.adam import Adam, AdamW, NAdam, NAdamW, SparseAdam
from tinygrad_nlp.optim.adaptive import Adadelta, Adagrad, Adamax, RMSprop
from tinygrad_nlp.optim.optimizer import Optimizer
from tinygrad_nlp.optim.sgd import SGD

__all__ = [
    "lr_scheduler", "Optimizer",
    "SGD", "Adagrad", "RMSprop", "Adam", "AdamW", "NAdam", "NAdamW", "SparseAdam",
    "Adadelta", "Adamax",
]  # fmt: skip
