"""Random arguments for the rows of the op table, in one file for each family.

A sampler takes a random generator and returns a `Sample`. Shapes include 0-d and empty tensors,
dims are often negative, and ids repeat. Values keep clear of kinks and ties, where there is no
derivative for finite differences to find.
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
