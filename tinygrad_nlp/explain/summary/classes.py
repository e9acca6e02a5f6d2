"""Finds the tensors that have a value for each class, and the classes to keep in a large one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tinygrad_nlp.explain.record import Item
from tinygrad_nlp.explain.summary.predictions import Prediction
from tinygrad_nlp.ops import activations, arithmetic, indexing, matrix, shape

LIKELIEST = 5  # the number of most likely classes shown for each prediction
MOST_ROWS = 200  # predictions shown
KEEP_THE_CLASSES = (
    activations.Softmax, activations.LogSoftmax, arithmetic.Log, arithmetic.Copy, arithmetic.Div,
    shape.Reshape, shape.Permute, matrix.Transpose, indexing.Index, indexing.IndexPut,
)  # fmt: skip


@dataclass
class Classes:
    dim: int
    predictions: list[Prediction] = field(default_factory=list)

    def that_matter(self, most: int) -> list[int]:
        """The targets, then the most likely class of each row, then the next most likely."""
        rows = [(x, int(row)) for x in self.predictions for row in np.flatnonzero(x.counts)[:most]]
        likeliest = [each.likeliest(row, LIKELIEST) for each, row in rows[:most]]
        targets = [int(each.target_ids[row]) for each, row in rows[:most]]
        ranked = [id for rank in zip(*likeliest) for id in rank]
        return list(dict.fromkeys(targets + ranked))[:most]


def classes_of(predictions: Sequence[Prediction]) -> dict[Item, Classes]:
    """The scores that each loss was given, and what they were before a reshape or a softmax."""
    found: dict[Item, Classes] = {}
    for prediction in predictions:
        for item, dim in _sources(prediction).items():
            found.setdefault(item, Classes(dim)).predictions.append(prediction)
    return found


def _sources(prediction: Prediction) -> dict[Item, int]:
    if (scores := prediction.scores_item) is None:
        return {}
    found = {scores: len(scores.shape or ()) - 1}
    waiting = [scores]
    for item in waiting:
        for input in item.inputs if _keeps_the_classes(item, found[item]) else []:
            sizes = input.shape or ()
            if input.op and sizes.count(prediction.classes) == 1 and input not in found:
                waiting.append(input)
                found[input] = sizes.index(prediction.classes)
    return found


def _keeps_the_classes(item: Item, dim: int) -> bool:
    """Whether this op's inputs have the classes that its result has in dimension `dim`."""
    if isinstance(item.op, shape.Cat | shape.Stack):
        return item.op.dim % len(item.shape or ()) != dim  # or else each input is one class
    if isinstance(item.op, arithmetic.Add):
        return not all(x.op for x in item.inputs)  # a bias or a mask, and not a residual
    return isinstance(item.op, KEEP_THE_CLASSES)
