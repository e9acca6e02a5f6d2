"""Checks whether a decoder gets, as its input, the same token that it must predict.

Input ids that equal the targets suggest this mistake. But the encoder of an autoencoder also reads
the targets, and that is correct. A gradient shows the difference: a decoder's output depends on the
token of its own time step, and on no later token.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.watching.checks import CannotCheck
from tinygrad_nlp.explain.watching.mixing import from_row, reached_cells
from tinygrad_nlp.explain.watching.objectives import IGNORED, Form, Objective, hot_columns
from tinygrad_nlp.explain.watching.step import Step, ids_of
from tinygrad_nlp.ops import Array, matrix

FEWEST_STEPS = 3  # one time step to compare, one before it and one after it
FEWEST_WORDS = 3  # fewer different words could equal their targets by chance
MOST_PROBES = 4  # each costs a backward pass
OWN_GUESSES = 0.5  # if a step is fed predictions, at most this fraction equals the targets


class Reading(NamedTuple):
    """The ids that one embedding looks up: a row for each time step, a column for each text."""

    entries: list[Node]
    ids: Array
    cells: Array  # the index of each id in the concatenated ids of all entries


def check_feeding(step: Step, objectives: list[Objective]) -> Iterator[Finding]:
    objectives = [objective for objective in objectives if objective.form is Form.CLASSES]
    objectives.sort(key=lambda objective: objective.node.made_at)
    readings = list(_readings(step))
    if not objectives or not readings:
        raise CannotCheck("the model does not both read and predict tokens")
    step.require_probes()
    labels = np.concatenate([objective.counted_labels() for objective in objectives])
    owners = [(one, row) for one in objectives for row in range(one.scores.shape[0])]
    matches = ((one, *match) for one in readings for match in _matches(one, labels))
    for reading, time, text, target in islice(matches, MOST_PROBES):
        objective, row = owners[target]
        grads = from_row(step, objective.scores, row)
        size = reading.ids.size // len(reading.entries)
        reached = np.concatenate([reached_cells(grads, e, (size,)) for e in reading.entries])
        if _stops_at(reached[reading.cells], time, text):
            yield step.finding(
                "sees-target",
                "at each position, the input token is the same as the target. The model will learn "
                "to copy its input instead of predicting. Shift the targets by one position: feed "
                "token t - 1 to predict token t.",
                objective.node,
            )
            return


def _stops_at(reached: Array, time: int, text: int) -> bool:
    """Whether an output depends on this token, on no later one, and on no other text."""
    own = reached[:, text]
    is_a_sequence = reached.shape[1] > 1 or own[:time].any()  # or else a batch of single words
    is_causal = own[time] and not own[time + 1 :].any()
    return bool(is_a_sequence and is_causal and reached.sum() == own.sum())


def _readings(step: Step) -> Iterator[Reading]:
    loops: dict[tuple[Vertex | None, int], list[tuple[Node, Array]]] = defaultdict(list)
    for entry in step.entries:
        if (ids := _tokens(entry)) is None:
            continue
        table = next(filter(None, entry.parents))
        loops[table.parents[0] if table.parents else table, ids.size].append((entry, ids))
        if ids.size >= FEWEST_STEPS and ids.ndim in (1, 2):
            cells: Array = np.arange(ids.size).reshape(len(ids), -1)
            for grid in cells, cells.T:  # either dimension may be time
                if len(grid) >= FEWEST_STEPS:
                    yield Reading([entry], ids.reshape(-1)[grid], grid)
    for loop in loops.values():
        if len(loop) >= FEWEST_STEPS:
            steps = np.stack([ids.reshape(-1) for _, ids in loop])
            cells = np.arange(steps.size).reshape(steps.shape)
            yield Reading([entry for entry, _ in loop], steps, cells)


def _tokens(entry: Node) -> Array | None:
    """The ids of a lookup, or of a layer's one-hot input."""
    if not isinstance(entry.op, matrix.Linear | matrix.MatMul):
        return ids_of(entry)
    inputs = entry.saved[1]
    ids = hot_columns(inputs.reshape(-1, inputs.shape[-1]))
    return None if ids is None else ids.reshape(inputs.shape[:-1])


def _matches(reading: Reading, labels: Array) -> Iterator[tuple[int, int, int]]:
    """For each alignment in which the ids equal the targets: a time step, a text and a target."""
    texts = reading.ids.shape[1]
    steps, rest = divmod(len(labels), texts)
    if rest or steps < FEWEST_STEPS:
        return
    order = np.arange(len(labels))
    for grid in order.reshape(steps, texts), order.reshape(texts, steps).T:
        targets = labels[grid]
        # Where a token comes twice in a row, a correct decoder reads its target too.
        is_telling = (targets != IGNORED) & (targets != np.roll(targets, 1, 0))
        is_telling[0] = False  # it may read a start token
        for start in range(len(reading.ids) - steps + 1):
            is_equal = is_telling & (reading.ids[start : start + steps] == targets)
            is_fed = _fed_steps(is_equal, is_telling, len(reading.entries) > 1)
            is_copy = is_equal & is_fed[:, None]
            has_sequel = np.argwhere(is_copy[:-1] & is_telling[1:])
            if len(has_sequel) and len(np.unique(targets[is_copy])) >= FEWEST_WORDS:
                time, text = has_sequel[0]
                yield start + time, text, grid[time, text]
        if texts == 1:
            return  # the two orders are the same


def _fed_steps(is_equal: Array, is_telling: Array, is_a_loop: bool) -> Array:
    """The steps whose inputs are their targets. A partial match (spelling correction) is fine."""
    equal, telling = is_equal.sum(1), is_telling.sum(1)
    is_fed = np.asarray(equal == telling)
    if is_fed.all():
        return is_fed
    # With teacher forcing at random, a loop's other steps are fed the model's own predictions.
    if is_a_loop and (is_fed | (equal <= OWN_GUESSES * telling)).all():
        return np.asarray(is_fed & (telling > FEWEST_WORDS))
    return np.zeros_like(is_fed)
