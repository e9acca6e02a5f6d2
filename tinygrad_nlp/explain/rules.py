"""`check_rules`, which tests each backward rule in a graph with finite differences.

Each node is tested alone, at the inputs that it had in the forward pass. Changing one element at a
time would take hours on a real model. So we change a whole input at once, in a random direction.
Only if that test fails do we search for a single element to report.
"""

import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tinygrad_nlp.autograd.checking import Comparison
from tinygrad_nlp.autograd.guard import RuleEditedArguments, forward_guarded, run_guarded
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.graph import Node
from tinygrad_nlp.engine.scattered import as_dense
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.explain.labels import Labels, norm
from tinygrad_nlp.explain.record import require_intact
from tinygrad_nlp.ops import Array

# The step size and the tolerance. An op that needs float32 can only be checked roughly.
FINE, ROUGH = (1e-6, 1e-4), (1e-3, 1e-2)


@dataclass(frozen=True)
class WrongRule:
    """An op whose backward rule disagrees with finite differences, as found by `check_rules`.

    `op` is the op's class name, such as "Mul". `name` is the name of its output tensor. `problem`
    describes the error.
    """

    op: str
    name: str
    problem: str

    def __str__(self) -> str:
        return f"{self.op}.backward is wrong at {self.name}: {self.problem}"


def check_rules(loss: Tensor) -> list[WrongRule]:
    """Test the backward rule of every node in the graph of `loss` with finite differences.

    It returns a `WrongRule` for each node that fails, so a correct graph gives `[]`. It computes in
    float64, with random upstream gradients. It skips points that have no derivative, such as ReLU
    at 0. It changes neither the graph nor any `.grad`.
    """
    labels = Labels(loss._start_of_walk(loss)[0])
    require_intact(labels.vertices, "check_rules")
    rng = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        return [
            WrongRule(type(node.op).__name__, labels.of(node), problem)
            for node in labels.vertices
            if isinstance(node, Node) and (problem := _find_problem(node, rng))
        ]


class _Verdict(NamedTuple):
    """The rate of change along one direction, by the rule and by finite differences."""

    analytical: float
    numerical: float
    allowed_error: float

    @property
    def excess(self) -> float:
        return float(
            np.nan_to_num(abs(self.analytical - self.numerical) / self.allowed_error, nan=np.inf)
        )


def _find_problem(node: Node, rng: np.random.Generator) -> str | None:
    twin = copy.copy(node)
    twin.op = copy.copy(node.op)  # an op may keep things from its forward pass
    inputs = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in node.saved[1:]]
    try:
        twin.saved = [np.asarray(twin.op.forward(*inputs)), *inputs]
    except RuntimeError:  # a Function that multiplies by a float32 tensor of its own
        inputs = node.saved[1:]
        twin.saved = [np.asarray(twin.op.forward(*inputs)), *inputs]
    upstream = rng.standard_normal(node.shape)
    # A stack of a thousand parts is checked as one input would be.
    directions = {
        at: np.asarray(
            rng.standard_normal(x.shape)
            * np.maximum(np.abs(np.nan_to_num(x, posinf=0, neginf=0)), 1)
        )
        for at, x in enumerate(inputs)
        if node.parents[at] and x.size
    }
    try:
        if _compare(twin, upstream, directions).excess <= 1:
            return None
    except (RuleEditedArguments, ShapeError, TypeError) as error:
        return str(error)

    position = max(directions, key=lambda at: _compare(twin, upstream, {at: directions[at]}).excess)
    return str(_worst_element(twin, upstream, position, directions[position]))


def _worst_element(node: Node, upstream: Array, position: int, direction: Array) -> Comparison:
    """Binary search for the element whose gradient has the largest error."""

    def along(cells: range) -> _Verdict:
        part = np.zeros(direction.size)
        part[cells.start : cells.stop] = direction.flat[cells.start : cells.stop]
        return _compare(node, upstream, {position: part.reshape(direction.shape)})

    cells = range(direction.size)
    while len(cells) > 1:
        halves = cells[: len(cells) // 2], cells[len(cells) // 2 :]
        cells = max(halves, key=lambda half: along(half).excess)
    verdict, nudge = along(cells), float(direction.flat[cells[0]])
    element = tuple(map(int, np.unravel_index(cells[0], direction.shape)))
    return Comparison(position, element, verdict.analytical / nudge, verdict.numerical / nudge)


def _compare(node: Node, upstream: Array, directions: dict[int, Array]) -> _Verdict:
    out, *inputs = node.saved
    size, tolerance = FINE if out.dtype == np.float64 else ROUGH

    def slope(step: float) -> Array:
        nudged = list(inputs)
        for at, direction in directions.items():
            nudged[at] = np.asarray(inputs[at] + step * direction, inputs[at].dtype)
        return np.asarray((forward_guarded(copy.copy(node.op), nudged) - out) / step, np.float64)

    right, left = slope(size), slope(-size)
    rounding = np.finfo(out.dtype).eps * np.maximum(np.abs(out), 1) / size
    # Where the two sides disagree there is a kink or an edge. Those outputs get no gradient.
    smooth = np.abs(right - left) <= tolerance * np.abs(right + left) + 8 * rounding
    smooth &= np.isfinite(right + left)
    weights = np.where(smooth, upstream, 0)
    terms = np.where(smooth, upstream * (right + left) / 2, 0)
    noise = np.where(smooth, upstream * (np.abs(right - left) + rounding), 0)

    sent, analytical = run_guarded(node, weights.astype(out.dtype)), 0.0
    for at, direction in directions.items():
        if (grad := sent[at]) is not None:
            dense = as_dense(grad)
            # At an edge, a correct rule may give 0 * inf.
            counted = (direction != 0) & (np.isfinite(dense) | smooth.all())
            analytical += float(np.sum(dense * direction, where=counted))
    return _Verdict(
        analytical, float(terms.sum()), tolerance * norm(terms) + 8 * norm(noise) + 1e-12
    )
