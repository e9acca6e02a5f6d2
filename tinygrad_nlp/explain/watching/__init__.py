"""Diagnosing a whole training run from the outside. docs/diagnosis.md lists what it finds.

watcher.py     hears of every op and rule, and prints the findings and the account
run.py         one model's training: which check runs when
checks.py      which checks ran, were skipped or failed
account.py     the evidence that ends a run
layers.py      how far each layer moved
targets.py     how many targets counted, and the loss of a guess
step.py        one backward pass, and gradients of our own through its graph
objectives.py  what the loss compares, and whether that is what it claims
mixing.py      whether an output depends on other examples, or on later tokens
feeding.py     whether a decoder is fed its own target
alignment.py   whether each token's scores reach the loss whole
padding.py     whether the loss depends on padding
weights.py     whether the weights move, downhill, and apart
reach.py       whether the updates reach every weight
unused.py      whether any backward pass reaches the weights at all
progress.py    why the loss did not fall
batches.py     whether the batches are sorted by label
modes.py       whether dropout is on in training and off in evaluation
places.py      finding the user's line, models and optimizers
owners.py      those of one run, and the names of its weights
"""

from tinygrad_nlp.explain.watching.watcher import Watcher, watch

__all__ = ["Watcher", "watch"]
