"""Checks whether an output depends on other examples in the batch, or on later tokens.

It runs a backward pass from one output, and looks at which inputs get a gradient.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from tinygrad_nlp.engine.gradients import Gradient, Sent
from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.watching.checks import CannotCheck
from tinygrad_nlp.explain.watching.objectives import IGNORED, Objective
from tinygrad_nlp.explain.watching.padding import Padding, padding_of
from tinygrad_nlp.explain.watching.step import Step, ids_of
from tinygrad_nlp.ops import Array, activations, arithmetic, indexing, matrix, recurrent, reductions

FEWEST_ROWS = 6  # in a smaller batch, a triplet loss can correctly use every row
MOST_OBJECTIVES = 2  # with more losses, each covers one sequence or time step, not a batch
SMALLEST_SIDE = 3  # a batch of ids must contain the probed token and the next one
FEWEST_WORDS = 4  # fewer different ids in a batch are segment ids or flags, not words
SHIFTED_SHARE = 0.95  # most targets of a language model are the next token, but not at a text's end
FEWEST_PADS = 6  # fewer padded positions could have the same target by chance
# The token that is probed. The two differ, so that a swap of batch and time moves it.
SEQUENCE = 2
POSITION = 1
MOST_PARTNERS = 3  # a triplet loss correctly links an example to two others
SOFTMAXES = activations.Softmax | activations.LogSoftmax


def check_mixing(step: Step, objectives: list[Objective]) -> Iterator[Finding]:
    if not objectives:
        raise CannotCheck("unknown kind of loss")
    if len(objectives) > MOST_OBJECTIVES:
        raise CannotCheck("the loss is a sum of many losses")
    step.require_probes()
    objective = max(objectives, key=lambda objective: objective.labels is not None)
    rows = objective.scores.shape[0] if objective.scores.shape else 0
    if rows < FEWEST_ROWS:
        raise CannotCheck(f"fewer than {FEWEST_ROWS} outputs in a batch")
    if any(_compares_examples(node, step) for node in step.nodes):
        raise CannotCheck("the model seems to compare examples on purpose")
    layouts = {entry: _layout(entry, step) for entry in step.entries}
    layouts = {entry: layout for entry, layout in layouts.items() if rows in layout}
    # With one number for each token, a row may be a time step.
    is_per_token = objective.scores.shape in layouts.values() and objective.labels is None
    is_per_example = len(objective.scores.shape) <= 2 and not is_per_token
    if layouts and is_per_example and not _is_one_sequence(step, rows):
        yield from _among_examples(step, objective, layouts)
    else:
        yield from _among_tokens(step, objective, rows)


def _among_examples(
    step: Step, objective: Objective, layouts: dict[Node, tuple[int, ...]]
) -> Iterator[Finding]:
    """One output for each example: row i may depend on example i alone."""
    rows = objective.scores.shape[0]
    chosen, mixed = (rows - 2, rows - 3), []
    probes = [from_row(step, objective.scores, row) for row in chosen]
    for entry, layout in layouts.items():
        reached = [reached_cells(probe, entry, layout) for probe in probes]
        is_mixed = math.prod(layout) > rows or _is_plain(step, objective)
        for axis in (axis for axis, size in enumerate(layout) if size == rows):
            first, second = (set(np.nonzero(cells)[axis].tolist()) for cells in reached)
            if len(first) == len(second) == 1 and first != second:
                return  # these are the examples, and they are kept apart
            is_mixed &= all(
                len(found) > MOST_PARTNERS or (len(found) > 1 and row not in found)
                for row, found in zip(chosen, (first, second))
            )
        if is_mixed:
            mixed.append(entry)
    if mixed:
        yield _mixed(step, objective, rows)


def _among_tokens(step: Step, objective: Objective, rows: int) -> Iterator[Finding]:
    """One output for each token. Only the data can tell which axis of the ids is time."""
    words = {entry: ids for entry in step.entries if (ids := _words(entry)) is not None}
    entry = next((entry for entry, ids in words.items() if ids.size == rows), None)
    if entry is None or objective.labels is None:
        raise CannotCheck("cannot tell which output belongs to which input")
    ids, padding = words[entry], padding_of(entry)
    labels = objective.counted_labels()
    # The targets may be flattened as the ids are, or with batch and time swapped.
    grids = [np.arange(rows).reshape(ids.shape), np.arange(rows).reshape(ids.shape[::-1]).T]
    shifts = [(g, axis) for g in grids for axis in (0, 1) if _is_next_token(ids, labels[g], axis)]
    padded = [grid for grid in grids if padding and _is_padded_alike(labels[grid], padding)]
    if len(shifts) == 1:
        grid, time = shifts[0]
    elif padding:
        grid, time = padded[0] if padded else grids[0], padding.time_axis
    else:
        raise CannotCheck("cannot tell which dimension of the ids is time")
    row = np.moveaxis(grid, time, 0)[POSITION, SEQUENCE]
    reached = reached_cells(from_row(step, objective.scores, row), entry, ids.shape)
    sequences = np.flatnonzero(reached.any(time)).tolist()
    is_misplaced = sequences not in ([], [SEQUENCE])
    if is_misplaced and padding and not shifts:  # sorting may swap texts of the same length
        lengths = padding.mask.sum(time)
        is_misplaced = len(padded) == 1 and lengths[sequences[0]] != lengths[SEQUENCE]
    if len(sequences) > 1:
        yield _mixed(step, objective, ids.shape[1 - time])
    elif is_misplaced:
        yield step.finding(
            "misaligned-targets",
            "the logits of one sequence are compared with the targets of another, so the model "
            "trains on wrong labels. Before you flatten the logits and the targets, use transpose "
            "to put batch and time in the same order in both.",
            objective.node,
        )
    elif shifts and reached.take(POSITION + 1, time).any():
        softmaxes = (node for node in step.nodes if isinstance(node.op, activations.Softmax))
        yield step.finding(
            "sees-target",
            "the output at each position depends on the next token, which is its target. The model "
            "will learn to copy that token instead of predicting it. Use a causal mask in "
            "attention, and do not use bidirectional layers.",
            next(softmaxes, entry),
        )


def _words(entry: Node) -> Array | None:
    """A batch of sequences of ids. Positions and segments are the same in every sequence."""
    ids = ids_of(entry)
    if ids is None or ids.ndim != 2 or min(ids.shape) < SMALLEST_SIDE:
        return None
    if len(np.unique(ids)) < FEWEST_WORDS:
        return None
    return None if (ids == ids[0]).all() or (ids == ids[:, :1]).all() else ids


def _is_next_token(ids: Array, targets: Array, axis: int) -> bool:
    following, wanted = np.delete(ids, 0, axis), np.delete(targets, -1, axis)
    is_next = (following == wanted)[wanted != IGNORED]
    return is_next.size >= FEWEST_ROWS and bool(is_next.mean() > SHIFTED_SHARE)


def _is_padded_alike(targets: Array, padding: Padding) -> bool:
    """Whether the targets have one value wherever the ids have padding, as a tagger's do."""
    return bool(padding.mask.sum() >= FEWEST_PADS and np.ptp(targets[padding.mask]) == 0)


def from_row(step: Step, scores: Node, row: int) -> dict[Vertex, Array]:
    """The gradients from a backward pass that starts at one row of the model's output."""
    seed = np.zeros_like(scores.saved[0])
    seed[row] = np.random.default_rng(0).normal(size=scores.shape[1:])  # equal numbers could cancel
    return step.probe(scores, seed, partial(_without_batch_statistics, len(seed)))


def _without_batch_statistics(rows: int, node: Node, grad: Gradient) -> Sent:
    """BatchNorm mixes examples on purpose, so treat batch statistics as constants."""
    op, source = node.op, getattr(node.parents[0], "op", None)
    if isinstance(op, activations.Standardize) and 0 in op.dim:
        return [grad]
    is_statistic = isinstance(
        op, reductions.Sum | reductions.Mean | reductions.Var | reductions.Max
    )
    if is_statistic and _is_over_rows(node) and not isinstance(source, arithmetic.Exp):
        is_over_time = node.shape[:1] == (rows,) and len(node.saved[1]) % rows
        if not is_over_time:
            return [None]
    return node.run_rule(grad)


def _is_over_rows(node: Node) -> bool:
    return 0 in getattr(node.op, "dim", ())


def reached_cells(grads: dict[Vertex, Array], entry: Node, layout: tuple[int, ...]) -> Array:
    """For each example or token of the entry, whether any gradient arrived there."""
    if entry not in grads:
        return np.zeros(layout, bool)
    return np.asarray((np.abs(grads[entry]).reshape(*layout, -1) > 0).any(-1))


def _layout(entry: Node, step: Step) -> tuple[int, ...]:
    """The entry's shape without its features, or () if it does not hold examples."""
    if (ids := ids_of(entry)) is not None:
        return () if np.array_equal(ids.reshape(-1), np.arange(ids.size)) else ids.shape
    for user in step.users[entry]:
        if isinstance(user.op, recurrent.LSTMSequence):  # it has flattened time and batch
            sizes = user.op.batch_sizes
            return (len(sizes), sizes[0]) if sizes[0] == sizes[-1] else ()
    return entry.shape[:-1]


def _compares_examples(node: Node, step: Step) -> bool:
    """In-batch negatives, pairwise losses and graph networks mix examples on purpose."""
    if isinstance(node.op, indexing.IndexAdd):
        return True
    if len(node.parents) != 2 or node.parents[1] not in step.from_data:
        return False
    a, b = node.saved[1:]
    if isinstance(node.op, matrix.MatMul | matrix.Linear):
        return a.ndim == b.ndim == 2
    is_outer = node.saved[0].size > max(a.size, b.size)
    return is_outer and (a.ndim != b.ndim or len(a) != len(b))


def _is_one_sequence(step: Step, rows: int) -> bool:
    """Whether the rows are the words of a single sentence, which may well see each other."""
    return any(
        (isinstance(node.op, recurrent.LSTMSequence) and node.op.batch_sizes == [1] * rows)
        or (isinstance(node.op, SOFTMAXES) and node.shape[0] == 1)
        or (isinstance(node.op, SOFTMAXES) and math.prod(node.shape) == rows)  # a ranking
        or (isinstance(node.op, activations.Tanh) and node.shape[:-1] == (1,))
        for node in step.nodes
    )


def _is_plain(step: Step, objective: Objective) -> bool:
    """Whether no op slices or attends. If one does, a flat list of rows may be a sequence."""
    return not any(
        isinstance(node.op, indexing.Index | indexing.Gather | reductions.CumSum)
        or (isinstance(node.op, matrix.MatMul) and node.parents[1] in step.from_data)
        for node in step.nodes
        if node.made_at <= objective.scores.made_at and node.parents[0] in step.from_data
    )


def _mixed(step: Step, objective: Objective, examples: int) -> Finding:
    """The gradient has shown that examples are mixed. This function guesses which op does it."""
    culprit = objective.scores
    advice = "Check each dim= and batch_first, and any view or reshape that should be a transpose."
    for node in reversed(step.nodes):
        if isinstance(node.op, recurrent.LSTMSequence):
            if len(node.op.batch_sizes) == examples != node.op.batch_sizes[0]:
                culprit = node
                advice = "This LSTM treats the batch dimension as time: check batch_first."
        elif isinstance(node.op, SOFTMAXES):
            if _is_over_rows(node) and node.shape[0] == examples:
                culprit, advice = node, "This softmax is over the batch dimension: check its dim."
            elif len(node.shape) > 2 and node.shape[-2:] == (examples, examples):
                culprit, advice = node, "Attention is over the batch dimension: check batch_first."
    message = (
        "the output for one example depends on other examples in its batch, so predictions change "
        f"with the batch. {advice}"
    )
    return step.finding("mixed-examples", message, culprit)
