"""The set of built-in ops, as opposed to the ops that a user wrote.

A built-in op has no side effects, so the tools in explain/ may run it a second time. A user's op
may print, count or draw random numbers, so it must run exactly once.
"""

from types import ModuleType

from tinygrad_nlp.ops import (
    activations,
    arithmetic,
    indexing,
    losses,
    matrix,
    recurrent,
    reductions,
    shape,
    special,
    tuned,
)
from tinygrad_nlp.ops.base import Op


class EngineOp(Op):
    """An op that the engine makes for its own work: for a view, an in-place edit or a Function."""


def ops_in(*families: ModuleType) -> set[type[Op]]:
    """The op classes of some files in ops/."""
    found = [value for family in families for value in vars(family).values()]
    return {value for value in found if isinstance(value, type) and issubclass(value, Op)} - {Op}


BUILT_IN = ops_in(
    activations, arithmetic, indexing, losses, matrix, recurrent, reductions, shape, special, tuned
)


def is_built_in(op: Op) -> bool:
    """Whether it is one of the ops in this folder. A user's subclass of one is not."""
    return type(op) in BUILT_IN
