"""Detecting a backward rule that edits its arguments in place.

The gradient of such a rule may be correct. But Add returns one array for both of its inputs, so the
edit can make the gradient of another op wrong.
"""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from tinygrad_nlp.engine.gradients import Gradient, Sent
from tinygrad_nlp.engine.graph import Node
from tinygrad_nlp.engine.scattered import Scattered
from tinygrad_nlp.ops import Array, Op


class RuleEditedArguments(RuntimeError):
    """Only the gradient check raises this. Checking every backward pass would double its time."""


def run_guarded(node: Node, grad: Gradient) -> Sent:
    """Call `node.run_rule(grad)`, and raise an error if the rule edits its arguments."""
    if isinstance(grad, Scattered):  # only the engine's own rules take one
        return node.run_rule(grad)
    own = np.array(grad)
    with unchanged([own, *node.saved], lambda at: _argument(node.op, "backward", at)):
        return node.run_rule(own)


def forward_guarded(op: Op, inputs: Sequence[Array]) -> Array:
    with unchanged(inputs, lambda at: _argument(op, "forward", at)):
        return np.array(op.forward(*inputs))


@contextmanager
def unchanged(arrays: Sequence[Array], culprit: Callable[[int], str]) -> Iterator[None]:
    """If the block edits an array, put it back and raise. `culprit` is given its position."""
    copies = [np.array(array) for array in arrays]
    yield
    changed = [at for at, copy in enumerate(copies) if arrays[at].tobytes() != copy.tobytes()]
    for at in changed:
        if arrays[at].flags.writeable:
            arrays[at][...] = copies[at]
    if changed:
        raise RuleEditedArguments(
            f"{culprit(changed[0])} in place, which other rules use too. "
            "Make a new array, as np.where does, or edit a .copy()."
        )


def _argument(op: Op, rule: str, position: int) -> str:
    names = list(inspect.signature(getattr(op, rule)).parameters)
    return f"{type(op).__name__}.{rule} edits its argument {names[min(position, len(names) - 1)]}"
