"""Numbers that have gone bad: dead and saturated units, and gradients that vanish or explode."""

import math
from collections.abc import Iterator

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.explain.findings import MOVES, Finding, some, sources
from tinygrad_nlp.explain.labels import Labels, norm
from tinygrad_nlp.ops import (
    Array,
    activations,
    arithmetic,
    losses,
    recurrent,
    shape,
)

DEAD_SHARE = 0.85  # of the units: a healthy ReLU layer can start with half off for a whole batch
SATURATED_SHARE = 0.6  # of the outputs: a trained gate is often fully open or shut, but not most
SATURATED_BEYOND = 0.99  # where the slope of tanh is a fiftieth of its largest
FEWEST_OUTPUTS = 8  # fewer can all be off or saturated by chance
FEWEST_FOR_A_SHARE = 16  # rows and units: in a smaller batch, many live units happen to be off
VANISHING_RATIO = 1e-4  # of the largest layer's gradient norm: no one rate suits both layers
EXPLODING_NORM = 1e3  # sound gradients have norms of about 1, or 100 if the loss is a sum
EXPLODING_RATIO = 10  # times the norm of the weights: a step at a rate of 0.1 would replace them


def stuck_units(nodes: list[Node], labels: Labels) -> Iterator[tuple[Node, Finding]]:
    # A confident output is no fault, and its loss undoes the flatness.
    outputs = {s for n in nodes if isinstance(n.op, losses.BinaryCrossEntropy) for s in sources(n)}
    found = {}  # by layer, since a recurrent one comes up at every step
    for node in nodes:
        if node.saved[0].size < FEWEST_OUTPUTS or node in outputs:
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
    return share if share == 1 or min(rows.shape) >= FEWEST_FOR_A_SHARE else 0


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
        if not norms[path] <= max(EXPLODING_NORM, EXPLODING_RATIO * norm(weight.array)) < math.inf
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
