"""Putting a model in eval mode temporarily, and restoring its mode afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager

from tinygrad_nlp import nn


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Inside the block, `model` is in eval mode. Then each of its modules gets its own mode back.

    Do not `yield` inside the block: the caller's code would then run with the mode changed.
    """
    modes = [(module, module.training) for module in model.modules()]
    if not any(was_training for _, was_training in modes):  # the usual case, once for each token
        yield
        return
    try:
        model.eval()
        yield
    finally:
        for module, was_training in modes:
            if module.training != was_training:
                module.train(was_training)  # a subclass's `train` may do more than set the flag
        # `train` also sets the modules inside, and one of them may be shared with another parent.
        for module, was_training in modes:
            module.training = was_training
