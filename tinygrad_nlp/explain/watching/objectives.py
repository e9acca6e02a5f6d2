"""Finds the outputs and targets that a loss compares, and checks the loss for common mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.explain.diagnosis import squashed_twice
from tinygrad_nlp.explain.findings import Finding, sources
from tinygrad_nlp.explain.watching.checks import CannotCheck
from tinygrad_nlp.explain.watching.step import Step
from tinygrad_nlp.ops import Array, activations, arithmetic, indexing, losses, reductions, shape
from tinygrad_nlp.ops.catalog import ops_in

# The ops that may come between a comparison and the total loss: weights, masks, squares and means.
BOOKKEEPING = ops_in(arithmetic, reductions, shape)
ELEMENTWISE = ops_in(arithmetic)
TOLERANCE = 0.05  # for a sum of probabilities: wide enough for float16, or an added epsilon
SMALLEST_TABLE = 3  # in a smaller (N, N) result, the two sizes are often equal by chance
YES_ABOVE = 0.5  # a smoothed binary target is rounded to 0 or 1
IGNORED = -1  # in place of a label that does not count


class Form(Enum):
    """The kinds of comparison for which the baseline loss is known."""

    CLASSES = auto()
    YES_OR_NO = auto()
    SQUARED_ERROR = auto()
    ABSOLUTE_ERROR = auto()
    OTHER = auto()


@dataclass
class Objective:
    """`node` compares `scores`, the model's output, with targets."""

    node: Node
    scores: Node
    form: Form = Form.OTHER
    targets: Array | None = None
    losses: Array | None = None  # one for each target
    counts: Array | None = None  # whether each target counts in the loss. None if there is no mask.

    @property
    def labels(self) -> Array | None:
        """The class of each row of the scores, if each has one."""
        targets = self.targets
        if self.form is Form.CLASSES:
            return targets
        if self.form is Form.YES_OR_NO and targets is not None and targets.ndim:
            is_one_each = targets.size == len(targets)
            return (targets.reshape(-1) > YES_ABOVE).astype(int) if is_one_each else None
        return None

    def counted_labels(self) -> Array:
        """The labels, with IGNORED for those that a mask or `ignore_index` leaves out."""
        labels = np.asarray(self.labels)
        return labels if self.counts is None else np.where(self.counts, labels, IGNORED)


def objectives_of(step: Step) -> list[Objective]:
    """Walk down from the total to the comparisons, and note the masks on the way."""
    found, seen = [], set()
    stack: list[tuple[Vertex | None, Node | None, list[Array]]] = [(step.root, None, [])]
    while stack:
        node, user, masks = stack.pop()
        if not isinstance(node, Node) or node in seen or not node.saved:
            continue
        seen.add(node)
        if objective := _read(node, user):
            is_times_targets = isinstance(node.op, activations.LogSigmoid)  # and they are no mask
            objective.counts = _counts(objective, masks[:-1] if is_times_targets else masks)
            found.append(objective)
        elif type(node.op) in BOOKKEEPING or isinstance(node.op, indexing.Where):
            masks = masks + _masks_of(node)
            stack += [(parent, node, masks) for parent in node.parents]
    return found


def _masks_of(node: Node) -> list[Array]:
    """The mask that the op applies, if it is a product with a constant or a `where`."""
    if not node.shape or sum(map(bool, node.parents)) > 1:
        return []
    if isinstance(node.op, arithmetic.Mul):
        return [np.broadcast_to(_constant_of(node) != 0, node.shape)]
    if isinstance(node.op, indexing.Where):
        condition = node.saved[1] if node.parents[1] else ~node.saved[1]
        return [np.broadcast_to(condition, node.shape)]
    return []


def _counts(objective: Objective, masks: list[Array]) -> Array | None:
    size = 0 if objective.targets is None else objective.targets.size
    fitting = [mask.reshape(-1) for mask in masks if mask.size == size]
    return np.asarray(np.all(fitting, 0)) if fitting else None


def _read(node: Node, user: Node | None) -> Objective | None:
    op, (out, *inputs) = node.op, node.saved
    scores = next(filter(None, node.parents))
    if not isinstance(scores, Node) or not scores.saved or not out.size:
        return None
    if isinstance(op, losses.CrossEntropy):
        return Objective(node, scores, Form.CLASSES, inputs[1], out)
    if isinstance(op, losses.BinaryCrossEntropy):
        return Objective(node, scores, Form.YES_OR_NO, inputs[1], out)
    if (labels := _picked(node)) is not None:
        right = scores.saved[0][np.arange(len(labels)), labels]
        surprise = -np.log(right) if (right > 0).all() else -right
        return Objective(node, scores, Form.CLASSES, labels % scores.shape[1], surprise)
    if isinstance(op, activations.LogSigmoid) and not isinstance(scores.op, arithmetic.Neg):
        targets = _constant_of(user) if user else None
        if targets is None or targets.shape != out.shape:
            return Objective(node, scores)
        targets = np.minimum(targets, 1)  # they come multiplied by `pos_weight`
        return Objective(node, scores, Form.YES_OR_NO, targets, (1 - targets) * inputs[0] - out)
    if isinstance(op, activations.LogSoftmax | activations.Softmax | activations.Sigmoid):
        return Objective(node, node)
    targets = _constant_of(node) if isinstance(op, arithmetic.Sub) else None
    if targets is not None and targets.size > 1 and targets.shape == scores.shape:
        if user and _is_a_square(user):
            return Objective(node, scores, Form.SQUARED_ERROR, targets, np.square(out))
        if user and isinstance(user.op, arithmetic.Abs):
            return Objective(node, scores, Form.ABSOLUTE_ERROR, targets, np.abs(out))
        return Objective(node, scores)
    return None


def _is_a_square(node: Node) -> bool:
    """`x ** 2`, or `x * x`, which is what `square` and `mse_loss` record."""
    if isinstance(node.op, arithmetic.Mul):
        return node.parents[0] is node.parents[1]
    return isinstance(node.op, arithmetic.Pow)


def _picked(node: Node) -> Array | None:
    """The column that is taken from each row, as in `scores[range(N), labels]`."""
    table = node.saved[1]
    if isinstance(node.op, arithmetic.Mul) and table.shape == node.saved[2].shape:
        return hot_columns(_constant_of(node))
    if table.ndim != 2 or node.saved[0].size != len(table):
        return None
    if isinstance(node.op, indexing.Gather) and node.op.dim == 1:
        return node.saved[2].reshape(-1)
    if isinstance(node.op, indexing.Index) and len(node.op.index) == 2:
        rows, columns = node.op.index
        if np.array_equal(rows, np.arange(len(table))) and np.shape(columns) == np.shape(rows):
            return np.asarray(columns)
    return None


def hot_columns(rows: Array | None) -> Array | None:
    """The column of the 1 in each row, or None if the rows are not one-hot."""
    if rows is None or rows.ndim != 2 or rows.shape[1] < 2:
        return None
    is_one_hot = (np.count_nonzero(rows, 1) == 1).all() and (rows.max(1) == 1).all()
    return np.asarray(rows.argmax(1)) if is_one_hot else None


def _constant_of(node: Node) -> Array | None:
    return node.saved[1 + node.parents.index(None)] if None in node.parents else None


def check_loss(step: Step, objectives: list[Objective]) -> Iterator[Finding]:
    found = list(_broadcast(step))
    for node in step.nodes:
        for finding in squashed_twice([node]):
            found.append(step.finding(finding.kind, finding.message, next(sources(node))))
    if not objectives and not found:
        raise CannotCheck("unknown kind of loss")
    yield from found
    for objective in objectives:
        yield from _no_logarithm(step, objective)
        yield from _clipped(step, objective)


def _broadcast(step: Step) -> Iterator[Finding]:
    """Finds an (N, N) tensor that compares every output with every target, and is then summed."""
    for node in step.nodes:
        if len(node.shape) != 2 or node.shape[0] != node.shape[1] or node.shape[0] < SMALLEST_TABLE:
            continue
        size, shapes = node.shape[0], [array.shape for array in node.saved[1:]]
        is_crossed = sorted(shapes) in ([(size,), (size, 1)], [(1, size), (size, 1)])
        is_elementwise = type(node.op) in ELEMENTWISE
        if is_crossed and is_elementwise and None in node.parents and _is_added_up(node, step):
            yield step.finding(
                "broadcast-loss",
                f"shapes {shapes[0]} and {shapes[1]} broadcast to {node.shape}, so the loss "
                "compares every output with the target of every example. Give the outputs and the "
                "targets the same shape, for example with squeeze(-1).",
                node,
            )
            return


def _is_added_up(node: Node, step: Step) -> bool:
    while users := step.users[node]:
        node = users[0]
        if not (type(node.op) in BOOKKEEPING or len(node.parents) == 1):
            return False
        if isinstance(node.op, activations.Softmax | activations.LogSoftmax):
            return False
    return True


def _no_logarithm(step: Step, objective: Objective) -> Iterator[Finding]:
    """A loss that only raises the target's output, as `nll_loss` does, needs log-probabilities."""
    node, scores = objective.node, objective.scores
    if _picked(node) is None or len(step.users[scores]) > 1 or not _is_only_scaled(node, step):
        return
    values = scores.saved[0].astype(np.float64)
    totals = np.exp(values)
    if _is_one(totals.sum(1)) or (values <= 0).all():  # else normalized in some other way
        return
    given = "probabilities" if (values >= 0).all() and _is_one(values.sum(1)) else "logits"
    yield step.finding(
        "no-logarithm",
        "the loss takes the output for the target class, as nll_loss does. But the outputs are "
        f"{given}, not log-probabilities, so this is not the cross-entropy. End the model with "
        "log_softmax, or pass the logits to cross_entropy.",
        node,
    )


def _is_one(totals: Array) -> bool:
    return bool((np.abs(totals - 1) < TOLERANCE).all())


def _is_only_scaled(node: Node, step: Step, wholly: bool = False) -> bool:
    """Whether a term of the loss, or `wholly` the loss, is a weighted sum of these numbers."""
    scalings = arithmetic.Neg, arithmetic.Mul, arithmetic.Div, indexing.Where, shape.Reshape
    while (node.shape or wholly) and (users := step.users[node]):
        node = users[0]
        is_linear = isinstance(node.op, (*scalings, reductions.Sum, reductions.Mean))
        if len(users) > 1 or not is_linear or sum(map(bool, node.parents)) > 1:
            return False
    return True


def _clipped(step: Step, objective: Objective) -> Iterator[Finding]:
    if isinstance(objective.node.op, losses.CrossEntropy | activations.LogSigmoid):
        for source in sources(objective.node):
            is_bounded = np.abs(objective.node.saved[1]).max() <= 1 and source is objective.scores
            name = type(source.op).__name__
            if name == "ReLU" or (name == "Tanh" and is_bounded):
                yield step.finding(
                    "clipped-scores",
                    f"{name} is applied to the logits just before the loss. It limits their range, "
                    "so the model cannot learn some predictions. Remove the activation after the "
                    "last layer.",
                    source,
                )


def rewards_errors(step: Step, objective: Objective) -> bool:
    """Whether the loss has the wrong sign: it falls as the correct labels become less likely."""
    node, grad = objective.node, step.gradients.get(objective.node)
    if isinstance(node.op, arithmetic.Sub | activations.LogSigmoid):
        if objective.form is Form.OTHER:
            return False
        errors = step.users[node][0]  # the squares, or one of the two terms for yes and no
        if isinstance(node.op, activations.LogSigmoid) and step.users[errors]:
            errors = step.users[errors][0]
        return step.loss < 0 and _is_only_scaled(errors, step, wholly=True)
    if grad is None or objective.labels is None or grad.min() < 0 < grad.max():
        return False
    if isinstance(node.op, losses.CrossEntropy | losses.BinaryCrossEntropy):
        return bool(grad.sum() < 0 and np.ptp(grad[grad != 0]) == 0)  # rewards would vary
    is_likelihood = isinstance(objective.scores.op, activations.LogSoftmax | activations.Softmax)
    is_even = np.ptp(grad) == 0 or isinstance(objective.scores.op, activations.Softmax)
    return bool(is_likelihood and is_even and grad.sum() > 0)
