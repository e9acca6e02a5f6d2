"""Random arguments for the rows of the op table, in one file for each family.

A sampler takes a random generator and returns a `Sample`. Shapes include 0-d and empty tensors,
dims are often negative, and ids repeat. The values avoid the points where a function has no
derivative, such as 0 for ReLU, or a tie for max.
"""

# ruff: noqa: F401
# mypy: implicit-reexport

from tinygrad_nlp.testing.samplers import (
    activations,
    arithmetic,
    common,
    engine,
    indexing,
    large,
    layers,
    losses,
    matrices,
    reductions,
    sequences,
    shapes,
)

# These names were in this module before it became a package, and they still import from it.
from tinygrad_nlp.testing.samplers.draws import (
    Rng,
    Shape,
    between,
    broadcastable,
    ids,
    mask,
    pick,
    shape,
    values,
)
from tinygrad_nlp.testing.samplers.sample import Sample
