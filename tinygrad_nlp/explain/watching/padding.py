"""Checks whether the loss depends on padding: whether a gradient reaches the padded positions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tinygrad_nlp.engine.graph import Node
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.watching.checks import CannotCheck
from tinygrad_nlp.explain.watching.step import Step, ids_of
from tinygrad_nlp.ops import Array, arithmetic, matrix, reductions, shape

HARMFUL_SHARE = 0.2  # a model copes with padding below this fraction of positions or of gradient
FEWEST_TOKENS = 6  # in a smaller vocabulary, one id can repeat by chance
SMALLEST_SIDE = 4  # a smaller batch of ids has too little padding to show a wrong view
MOSTLY_PADDED = 0.5  # in a real batch, all sequences but the longest end in padding


class Padding(NamedTuple):
    token: int
    time_axis: int
    mask: Array


def padding_of(node: Node, at_start: bool = False) -> Padding | None:
    """Padding is an id that occurs only at the ends of sequences, in runs of different lengths."""
    ids = ids_of(node)
    if ids is None or ids.ndim != 2 or min(ids.shape) < 2:
        return None
    declared = getattr(node.op, "padding_idx", None)
    if declared is None and len(np.unique(ids)) < FEWEST_TOKENS:
        return None
    for axis, sequences in (1, ids), (0, ids.T):
        rows = sequences[:, ::-1] if at_start else sequences
        token = int(np.bincount(np.abs(rows[:, -1])).argmax()) if declared is None else declared
        if _fills_ends(rows == token):
            return Padding(token, axis, ids == token)
    return None


def _fills_ends(is_pad: Array) -> bool:
    is_at_ends = (is_pad[:, 1:] >= is_pad[:, :-1]).all() and not is_pad[:, 0].any()
    return bool(is_at_ends and np.ptp(is_pad.sum(1)) > 1)


def check_scrambling(step: Step) -> Iterator[Finding]:
    """Finds a `view` of the ids that should be a transpose, from the pattern of their padding."""
    for entry in step.entries:
        ids = ids_of(entry)
        if ids is None or ids.ndim != 2 or min(ids.shape) < SMALLEST_SIDE or padding_of(entry):
            continue
        sequences = ids.reshape(ids.shape[::-1])
        token = np.bincount(np.abs(sequences[:, -1])).argmax()
        is_common = (sequences[:, -1] == token).mean() >= MOSTLY_PADDED
        if is_common and _fills_ends(sequences == token):
            yield step.finding(
                "mixed-examples",
                f"ids of shape {sequences.shape} were reshaped to {ids.shape}, which mixes the "
                "tokens of different examples. To swap batch and time, use transpose, not view or "
                "reshape.",
                entry,
            )


def check_padding(step: Step) -> Iterator[Finding]:
    if not any(padding_of(entry) or padding_of(entry, at_start=True) for entry in step.entries):
        raise CannotCheck("none found in the ids of a trainable embedding")
    step.require_probes()
    for entry in step.entries:
        padding, grad = padding_of(entry), step.gradients.get(entry)
        # Padding in front is the usual way to let a recurrent layer end on a real token.
        if not padding and any(isinstance(user.op, reductions.Mean) for user in step.users[entry]):
            padding = padding_of(entry, at_start=True)
        if padding is None or grad is None or padding.mask.mean() < HARMFUL_SHARE:
            continue
        pull = np.abs(grad).reshape(*padding.mask.shape, -1).sum(-1)
        share = pull[padding.mask].sum() / pull.sum()
        if share >= HARMFUL_SHARE and not _is_harmless(step, entry, padding):
            yield step.finding(
                "reads-padding",
                f"{share:.0%} of the gradient goes to padding (id {padding.token}), so predictions "
                "depend on how much padding a batch has. Mask the padding in means, in attention "
                "and in the loss. For a recurrent layer, take the output at each sequence's last "
                "real token, or use pack_padded_sequence.",
                entry,
            )


def _is_harmless(step: Step, entry: Node, padding: Padding) -> bool:
    """Whether more padding would change nothing, although a gradient reaches the padding."""
    if any(isinstance(n.op, reductions.Max) and n.saved[1].ndim > 2 for n in step.nodes):
        return True  # max pooling: it counts once, however long it is
    reader = step.users[entry][0]
    while isinstance(reader.op, arithmetic.Mul | arithmetic.Copy) and step.users[reader]:
        reader = step.users[reader][0]  # dropout and weights leave zeros as they are
    if isinstance(reader.op, shape.Reshape) and reader.shape[:-1] == entry.shape[:1]:
        return True  # a window of fixed width, with weights for each position
    if (
        isinstance(reader.op, reductions.Sum | matrix.MatMul)
        and not entry.saved[0][padding.mask].any()
    ):
        width = padding.mask.shape[padding.time_axis]
        divisions = [n for n in step.users[reader] if isinstance(n.op, arithmetic.Div)]
        return not any((node.saved[2] == width).all() for node in divisions)
    return False
