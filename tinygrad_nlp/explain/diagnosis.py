"""Mistakes that raise no error: the model just learns slowly, or not at all."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.engine.scattered import as_dense
from tinygrad_nlp.explain.labels import Labels, norm
from tinygrad_nlp.explain.record import is_intact, quiet_walk
from tinygrad_nlp.nn import Module, Parameter
from tinygrad_nlp.ops import (
    Array,
    activations,
    arithmetic,
    indexing,
    losses,
    matrix,
    recurrent,
    shape,
)
from tinygrad_nlp.optim import Optimizer

log = logging.getLogger(__name__)

# Wide margins, since a healthy ReLU layer can start with half of its units off for a whole batch.
DEAD_SHARE = 0.85
SATURATED_SHARE = 0.6
SATURATED_BEYOND = 0.99
ENOUGH = 8  # rows or units; fewer say too little
VANISHING_RATIO = 1e-4  # of the largest layer's gradient norm
EXPLODING_NORM = 1e3  # and at least ten times the norm of the weights

MOVES = (
    shape.Reshape,
    shape.Permute,
    matrix.Transpose,
    arithmetic.Copy,
    indexing.Index,
    shape.Cat,
    shape.Stack,
)


@dataclass(frozen=True)
class Finding:
    """docs/diagnosis.md lists the kinds, such as "dead-relu". Only `watch` knows the place."""

    kind: str
    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}: " if self.file else ""
        return f"{place}{self.kind}: {self.message}"


def diagnose(model: Module, loss: Tensor, optimizer: Optimizer | None = None) -> list[Finding]:
    """What looks wrong with this training step. A healthy one gives []. It changes nothing.

    Call it on the line before `loss.backward()`, and so after `optimizer.zero_grad()`.
    """
    if not loss.requires_grad:
        cause = "the loss has no graph: look for no_grad, detach(), .item() or frozen parameters."
        return [Finding("no-gradient", cause)]
    if not loss.isfinite().all():
        cause = "the loss is NaN or infinite. To see why, run it under autograd.detect_anomaly()."
        return [Finding("not-finite", cause)]
    root, seed = loss._start_of_walk(None)
    labels = Labels(root, model)
    nodes = [vertex for vertex in reversed(labels.vertices) if isinstance(vertex, Node)]
    leaves = {
        v: t for v in reversed(labels.vertices) if not v.parents and (t := v.tensor()) is not None
    }
    names = {p: path for path, p in model.named_parameters() if p.requires_grad}

    findings = [
        *_unreached(names, leaves),
        *_not_optimized(names, leaves.values(), optimizer),
        *squashed_twice(nodes),
        *_no_logarithm(root),
    ]
    if is_intact(labels.vertices):
        grads = {
            leaves[visit.vertex]: np.asarray(as_dense(visit.upstream))
            for visit in quiet_walk(root, seed, retain_graph=True)
            if visit.vertex in leaves
        }
        findings += [*_stale(names, grads), *(finding for _, finding in stuck_units(nodes, labels))]
    else:
        log.warning("Call diagnose before backward() to check units and leftover gradients too.")
        grads = {p: p.grad.array for p in leaves.values() if p.grad is not None}
    return findings + list(
        norms_by_layer({path: (p, grads[p]) for p, path in names.items() if p in grads})
    )


def _unreached(names: dict[Parameter, str], leaves: dict[Vertex, Tensor]) -> Iterator[Finding]:
    if missed := [path for parameter, path in names.items() if parameter._vertex not in leaves]:
        yield Finding(
            "no-gradient",
            f"no gradient reaches {some(missed)}. Either forward does not use the layer, or "
            "detach(), .data, .item() or NumPy cuts the graph after it.",
        )


def _not_optimized(
    names: dict[Parameter, str], leaves: Iterable[Tensor], optimizer: Optimizer | None
) -> Iterator[Finding]:
    if optimizer is None:
        return
    updated = set(optimizer._parameters())
    if missed := [path for parameter, path in names.items() if parameter not in updated]:
        yield Finding(
            "not-optimized",
            f"the optimizer lacks {some(missed)}. Build it from model.parameters() once the "
            "model is complete, or freeze what should not learn with requires_grad_(False).",
        )
    if strays := [
        p for p in leaves if isinstance(p, Parameter) and p not in updated | names.keys()
    ]:
        yield Finding(
            "not-optimized",
            f"the loss uses parameters of shape {some([str(p.shape) for p in strays])} that "
            "neither the model nor the optimizer has. Keep layers in nn.ModuleList, not a list.",
        )


def _stale(names: dict[Parameter, str], grads: dict[Tensor, Array]) -> Iterator[Finding]:
    """A `.grad` that equals this loss's own came from backward(retain_graph=True)."""
    stale = [
        path
        for p, path in names.items()
        if p.grad is not None and p.grad.array.any()
        if not (p in grads and np.array_equal(p.grad.array, grads[p], equal_nan=True))
    ]
    if stale:
        yield Finding(
            "stale-gradient",
            f"gradients are left over from an earlier step in {some(stale)}, and backward() adds "
            "to them. Call optimizer.zero_grad() first, unless you mean to accumulate.",
        )


def squashed_twice(nodes: list[Node]) -> Iterator[Finding]:
    softmax, sigmoid = activations.Softmax, activations.Sigmoid
    wants_raw_scores = {
        activations.LogSoftmax: ("cross-entropy or log_softmax", (softmax,)),
        losses.CrossEntropy: ("cross-entropy", (softmax, sigmoid)),
        activations.LogSigmoid: ("binary cross-entropy with logits", (sigmoid,)),
    }
    mistakes: dict[str, str] = {}
    for node in nodes:
        for kind, (user, squashes) in wants_raw_scores.items():
            for source in sources(node) if isinstance(node.op, kind) else ():
                if isinstance(source.op, squashes):
                    mistakes.setdefault(type(source.op).__name__.lower(), user)
    for squash, user in mistakes.items():
        yield Finding(
            "squashed-twice",
            f"{squash} comes before {user}, which expects raw scores and squashes them itself. "
            f"The model can then never be confident: remove the {squash}.",
        )


def _no_logarithm(root: Vertex) -> Iterator[Finding]:
    """nll_loss leaves Mean(Neg(Index(x))) in the graph, and x must hold log-probabilities."""
    chain: list[Node] = []
    vertex: Vertex | None = root
    while isinstance(vertex, Node) and len(chain) < 3:
        chain.append(vertex)
        vertex = vertex.parents[0]
    if [type(node.op).__name__ for node in chain] == ["Mean", "Neg", "Index"] and any(
        isinstance(source.op, activations.Softmax | matrix.Linear) for source in sources(chain[2])
    ):
        yield Finding(
            "no-logarithm",
            "nll_loss needs log-probabilities, but gets probabilities or raw scores. "
            "End the model with log_softmax, or give raw scores to cross_entropy.",
        )


def sources(node: Node, through: tuple[type, ...] = MOVES) -> Iterator[Node]:
    """The ops that computed a node's input, looking past moves and factors like dropout's."""
    stack, seen = [node.parents[0]], set()
    while stack:
        source = stack.pop()
        if isinstance(source, Node) and source not in seen:
            seen.add(source)
            is_scaling = isinstance(source.op, arithmetic.Mul) and None in source.parents
            if is_scaling or isinstance(source.op, through):
                stack += source.parents
            else:
                yield source


def stuck_units(nodes: list[Node], labels: Labels) -> Iterator[tuple[Node, Finding]]:
    # A confident output is no fault, and its loss undoes the flatness.
    outputs = {s for n in nodes if isinstance(n.op, losses.BinaryCrossEntropy) for s in sources(n)}
    found = {}  # by layer, since a recurrent one comes up at every step
    for node in nodes:
        if node.saved[0].size < ENOUGH or node in outputs:
            continue
        dead, saturated = _dead_share(node), _saturated_share(node)
        if dead < DEAD_SHARE and saturated < SATURATED_SHARE:
            continue
        layer = f"{type(node.op).__name__} after {_nearest_weight(node, labels)}"
        if dead:
            finding = Finding(
                "dead-relu",
                f"{dead:.0%} of the units of the {layer} are dead: off for every example here, "
                "so no gradient passes. Lower the rate, or try LeakyReLU or GELU.",
            )
        else:
            finding = Finding(
                "saturated",
                f"{saturated:.0%} of the activations of the {layer} are saturated, where the slope "
                "is near 0. Scale its inputs or the starting weights down.",
            )
        found[layer] = node, finding
    yield from found.values()


def _dead_share(node: Node) -> float:
    if not isinstance(node.op, activations.ReLU):
        return 0
    terms = sources(node, (*MOVES, arithmetic.Add))
    if any(isinstance(term.op, arithmetic.Sub | arithmetic.Neg) for term in terms):
        return 0  # a hinge loss, which is meant to reach zero
    out = node.saved[0]
    # A convolution ends by moving its units, the channels, away from the last place.
    moves = [s.op for s in sources(node, (arithmetic.Copy,)) if isinstance(s.op, shape.Permute)]
    units_last = np.moveaxis(out, int(np.argmax(moves[0].dims)), -1) if moves and out.ndim else out
    rows = units_last.reshape(-1, units_last.shape[-1])
    share = float(np.mean(~rows.any(0)))
    return share if share == 1 or min(rows.shape) >= 2 * ENOUGH else 0


def _saturated_share(node: Node) -> float:
    if isinstance(node.op, activations.Tanh):
        centred = node.saved[0]
    elif isinstance(node.op, activations.Sigmoid):
        centred = 2 * node.saved[0] - 1
    elif isinstance(node.op, recurrent.LSTMSequence):
        i, f, g, o = np.split(node.op.gates, 4, axis=1)
        centred = np.stack([2 * i - 1, 2 * f - 1, g, 2 * o - 1])
    else:
        return 0
    return float(np.mean(np.abs(centred) > SATURATED_BEYOND))


def _nearest_weight(node: Node, labels: Labels) -> str:
    level: list[Vertex] = [node]
    while all(vertex.parents for vertex in level):
        level = list(dict.fromkeys(p for vertex in level for p in vertex.parents if p))
    return labels.of(next(vertex for vertex in level if not vertex.parents))


def norms_by_layer(layers: dict[str, tuple[Tensor, Array]]) -> Iterator[Finding]:
    """Weight matrices stand for their layers: a bias can rightly have no gradient at all."""
    weights = {path: pair for path, pair in layers.items() if pair[0].ndim > 1} or layers
    norms = {path: norm(grad) for path, (_, grad) in weights.items()}
    table = some([f"{path} {value:.2g}" for path, value in norms.items()], most=12)
    exploding = [
        path
        for path, (weight, _) in weights.items()
        if not norms[path] <= max(EXPLODING_NORM, 10 * norm(weight.array)) < math.inf
    ]
    if exploding:
        yield Finding(
            "exploding-gradient",
            f"the gradient is exploding at {some(exploding)}. Scale the inputs or the starting "
            f"weights down, or use clip_grad_norm_. Norms by layer: {table}.",
        )
    elif faint := [p for p in norms if 0 < norms[p] < VANISHING_RATIO * max(norms.values())]:
        # Exactly 0 is something else, and can be right: a recurrent weight at the first step.
        yield Finding(
            "vanishing-gradient",
            f"the gradient is vanishing at {some(faint)}. Try ReLU or tanh for sigmoid, fewer "
            f"layers, or nn.init.kaiming_normal_. Norms by layer: {table}.",
        )


def some(names: list[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
