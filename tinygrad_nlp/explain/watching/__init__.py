"""Diagnosing a whole training run from the outside. docs/diagnosis.md lists what it finds.

watcher.py     hears of every op and rule, and prints the findings
run.py         one model's training: which check runs when
step.py        one backward pass, and gradients of our own through its graph
objectives.py  what the loss compares, and whether that is what it claims
mixing.py      whether an output depends on other examples, or on its own target
padding.py     whether the loss depends on padding
weights.py     whether the weights move, downhill, and apart
unused.py      whether any backward pass reaches the weights at all
progress.py    why the loss did not fall
batches.py     whether the batches are sorted by label
modes.py       whether dropout is on in training and off in evaluation
places.py      the user's line, models and optimizers
"""

from tinygrad_nlp.explain.watching.watcher import Watcher, watch

__all__ = ["Watcher", "watch"]
