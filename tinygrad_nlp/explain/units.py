"""Checks for dead ReLUs, saturated activations, and vanishing or exploding gradients."""

import math
from collections.abc import Iterator

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.explain.findings import MOVES, Finding, sources
from tinygrad_nlp.explain.labels import Labels, norm
from tinygrad_nlp.ops import (
    Array,
    activations,
    arithmetic,
    losses,
    recurrent,
    shape,
)
from tinygrad_nlp.support.printing import first_few

DEAD_SHARE = 0.85  # a healthy ReLU layer can start with half of its units at 0 for a whole batch
SATURATED_SHARE = 0.6  # some outputs of a trained gate are near 0 or 1, but not most of them
SATURATED_BEYOND = 0.99  # here the derivative of tanh is 1/50 of its maximum
FEWEST_OUTPUTS = 8  # fewer outputs can all be 0 or saturated by chance
FEWEST_FOR_A_SHARE = 16  # with fewer examples or units, many live units are 0 by chance
# no single learning rate suits two layers whose gradient norms have this ratio
VANISHING_RATIO = 1e-4
EXPLODING_NORM = 1e3  # normal gradient norms are about 1, or 100 if the loss is a sum
EXPLODING_RATIO = 10  # gradient norm / weight norm at which lr=0.1 replaces the weights


def stuck_units(nodes: list[Node], labels: Labels) -> Iterator[tuple[Node, Finding]]:
    # A saturated sigmoid before binary cross-entropy is fine: the logarithm cancels its flatness.
    outputs = {s for n in nodes if isinstance(n.op, losses.BinaryCrossEntropy) for s in sources(n)}
    found = {}  # by layer, since a recurrent layer appears at every time step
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
                f"{dead:.0%} of the units of the {layer} are dead: they output 0 for every example "
                "in this batch. No gradient passes through them, so they cannot learn. Lower the "
                "learning rate, or try LeakyReLU or GELU.",
            )
        else:
            finding = Finding(
                "saturated",
                f"{saturated:.0%} of the activations of the {layer} are saturated. The derivative "
                "is almost 0 there, so the layer learns very slowly. Normalize its inputs, or use "
                "smaller initial weights.",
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
    # A convolution's units are its channels, and its last op moves them out of the last dimension.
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
    """Compares the gradient norms of weight matrices. A bias may correctly have no gradient."""
    weights = {path: pair for path, pair in layers.items() if pair[0].ndim > 1} or layers
    norms = {path: norm(grad) for path, (_, grad) in weights.items()}
    table = first_few([f"{path} {value:.2g}" for path, value in norms.items()], most=12)
    exploding = [
        path
        for path, (weight, _) in weights.items()
        if not norms[path] <= max(EXPLODING_NORM, EXPLODING_RATIO * norm(weight.array)) < math.inf
    ]
    if exploding:
        yield Finding(
            "exploding-gradient",
            f"the gradient is exploding at {first_few(exploding)}, so one update can destroy the "
            "weights. Normalize the inputs, use smaller initial weights, or clip the gradient with "
            f"nn.utils.clip_grad_norm_. Gradient norms by layer: {table}.",
        )
    elif faint := [p for p in norms if 0 < norms[p] < VANISHING_RATIO * max(norms.values())]:
        # A gradient of exactly 0 can be correct, as for a recurrent weight at the first time step.
        yield Finding(
            "vanishing-gradient",
            f"the gradient is vanishing at {first_few(faint)}, so these weights learn very slowly. "
            "Replace sigmoid with ReLU or tanh, use fewer layers, or initialize with "
            f"nn.init.kaiming_normal_. Gradient norms by layer: {table}.",
        )
