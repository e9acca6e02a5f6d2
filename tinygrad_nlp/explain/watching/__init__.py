"""The watcher, which checks a whole training run for mistakes. See docs/diagnosis.md.

watcher.py     observes every op and backward pass, and prints the findings and the report
run.py         the training of one model: which check runs when
checks.py      which checks ran, were skipped or failed
report.py      the report at the end of a run
layers.py      how much the weights of each layer changed
targets.py     how many targets counted, and the baseline loss
step.py        one backward pass, and extra backward passes through a copy of its graph
objectives.py  which outputs and targets the loss compares, and mistakes in its formula
mixing.py      whether an output depends on other examples, or on later tokens
feeding.py     whether a decoder gets its own target as input
alignment.py   whether a reshape mixes the logits of different tokens
padding.py     whether the loss depends on padding
weights.py     whether the weights change, in the right direction, and differ between units
reach.py       whether every weight is updated
unused.py      whether any backward pass reaches the weights
progress.py    why the loss did not fall
batches.py     whether the batches are sorted by label
modes.py       whether dropout is on in training and off in evaluation
places.py      finds the user's line of code, models and optimizers
owners.py      the models and optimizers of one run, and the names of its weights
"""

from tinygrad_nlp.explain.watching.watcher import Watcher, watch

__all__ = ["Watcher", "watch"]
