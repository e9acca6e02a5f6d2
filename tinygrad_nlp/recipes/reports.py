"""Parts that several reports share: learning curves, and a table of parameter counts."""

import math
from collections import Counter
from typing import Any

from tinygrad_nlp import nn
from tinygrad_nlp.recipes.plots import history_figure
from tinygrad_nlp.support.display import Table


def curves(result: Any) -> Any:
    """A figure of a training result's learning curves, or None if it has no epochs."""
    return history_figure(result.history, result.best_epoch) if result.history else None


def weights(model: nn.Module) -> Table:
    """The number of parameters in each part of a model. Tied weights are counted once."""
    sizes: Counter[str] = Counter()
    for name, weight in model.named_parameters():
        sizes[name.partition(".")[0]] += math.prod(weight.shape)
    rows = [[name, f"{size:,}"] for name, size in [*sizes.items(), ("in all", sizes.total())]]
    return Table(["part", "parameters"], rows)
