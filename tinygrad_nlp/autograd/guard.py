"""Catching a rule that edits its arguments.

Its own gradient may well be right. But Add hands one array to both of its inputs, so the edit
spoils the gradient of some other op.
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
    """Only the checks raise this. To look in every backward pass would double its cost."""


def run_guarded(node: Node, grad: Gradient) -> Sent:
    """`node.run_rule(grad)`, watched."""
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
