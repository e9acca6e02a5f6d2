"""Mistakes that raise no error: the model just learns slowly, or not at all."""

import logging
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.explain.labels import Labels, norm
from tinygrad_nlp.explain.steps import is_intact, quiet_walk
from tinygrad_nlp.gradients import as_dense
from tinygrad_nlp.graph import Node, Vertex
from tinygrad_nlp.nn import Module, Parameter
from tinygrad_nlp.ops import Array, activations, arithmetic, indexing, losses, matrix, shape
from tinygrad_nlp.optim import Optimizer
from tinygrad_nlp.tensor import Tensor

log = logging.getLogger(__name__)

# Wide margins, since a healthy ReLU layer can start with half of its units off for a whole batch.
DEAD_SHARE = 0.85
SATURATED_SHARE = 0.6
SATURATED_BEYOND = 0.99
ENOUGH = 8  # rows or units; fewer say too little
VANISHING_RATIO = 1e-4  # of the largest layer's gradient norm
EXPLODING_NORM = 1e3  # and at least ten times the norm of the weights

MOVES = (shape.Reshape, shape.Permute, matrix.Transpose, arithmetic.Copy, indexing.Index)


@dataclass(frozen=True)
class Finding:
    """`kind` is one of: no-gradient, not-optimized, stale-gradient, squashed-twice, dead-relu,
    saturated, vanishing-gradient, exploding-gradient."""

    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


def diagnose(model: Module, loss: Tensor, optimizer: Optimizer | None = None) -> list[Finding]:
    """What looks wrong with this training step. A healthy one gives []. It changes nothing.

    Call it on the line before `loss.backward()`, and so after `optimizer.zero_grad()`.
    """
    if not loss.requires_grad:
        cause = "the loss has no graph: look for no_grad, detach(), .item() or frozen parameters."
        return [Finding("no-gradient", cause)]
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
        *_squashed_twice(nodes),
    ]
    if is_intact(labels.vertices):
        grads = {
            leaves[visit.vertex]: as_dense(visit.upstream, seed)
            for visit in quiet_walk(root, seed, retain_graph=True)
            if visit.vertex in leaves
        }
        findings += [*_stale(names, grads), *_stuck_units(nodes, labels)]
    else:
        log.warning("Call diagnose before backward() to check units and leftover gradients too.")
        grads = {p: p.grad.array for p in leaves.values() if p.grad is not None}
    return findings + list(
        _norms_by_layer({path: (p, grads[p]) for p, path in names.items() if p in grads})
    )


def _unreached(names: dict[Parameter, str], leaves: dict[Vertex, Tensor]) -> Iterator[Finding]:
    if missed := [path for parameter, path in names.items() if parameter._vertex not in leaves]:
        yield Finding(
            "no-gradient",
            f"no gradient reaches {_some(missed)}. Either forward does not use the layer, or "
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
            f"the optimizer lacks {_some(missed)}. Build it from model.parameters() once the "
            "model is complete, or freeze what should not learn with requires_grad_(False).",
        )
    if strays := [
        p for p in leaves if isinstance(p, Parameter) and p not in updated | names.keys()
    ]:
        yield Finding(
            "not-optimized",
            f"the loss uses parameters of shape {_some([str(p.shape) for p in strays])} that "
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
            f"gradients are left over from an earlier step in {_some(stale)}, and backward() adds "
            "to them. Call optimizer.zero_grad() first, unless you mean to accumulate.",
        )


def _squashed_twice(nodes: list[Node]) -> Iterator[Finding]:
    softmax, sigmoid = activations.Softmax, activations.Sigmoid
    wants_raw_scores = {
        losses.CrossEntropy: ("cross-entropy", (softmax, sigmoid)),
        activations.LogSoftmax: ("cross-entropy or log_softmax", (softmax,)),
        activations.LogSigmoid: ("binary cross-entropy with logits", (sigmoid,)),
    }
    mistakes = set()
    for node in nodes:
        user, squashes = wants_raw_scores.get(type(node.op), ("", ()))
        source = node.parents[0]
        while user and isinstance(source, Node) and isinstance(source.op, MOVES):
            source = source.parents[0]
        if isinstance(source, Node) and isinstance(source.op, squashes):
            mistakes.add((type(source.op).__name__.lower(), user))
    for squash, user in sorted(mistakes):
        yield Finding(
            "squashed-twice",
            f"{squash} comes before {user}, which expects raw scores and squashes them itself. "
            f"The model can then never be confident: remove the {squash}.",
        )


def _stuck_units(nodes: list[Node], labels: Labels) -> Iterator[Finding]:
    # A confident output is no fault, and its loss undoes the flatness.
    outputs = _inputs_of(losses.BinaryCrossEntropy, nodes)
    found: dict[str, Finding] = {}  # by layer, since a recurrent one comes up at every step
    for node in nodes:
        out, name = node.saved[0], type(node.op).__name__
        if not isinstance(node.op, activations.ReLU | activations.Tanh | activations.Sigmoid):
            continue
        if out.size < ENOUGH or node in outputs:
            continue
        layer = f"{name} after {_nearest_weight(node, labels)}"
        if isinstance(node.op, activations.ReLU):
            rows = out.reshape(-1, out.shape[-1])
            share = float(np.mean(~rows.any(0)))
            if share == 1 or (share >= DEAD_SHARE and min(rows.shape) >= 2 * ENOUGH):
                found[layer] = Finding(
                    "dead-relu",
                    f"{share:.0%} of the units of the {layer} are dead: off for every example "
                    "here, so no gradient passes. Lower the rate, or try LeakyReLU or GELU.",
                )
            continue
        centred = out if isinstance(node.op, activations.Tanh) else 2 * out - 1
        if (share := float(np.mean(np.abs(centred) > SATURATED_BEYOND))) >= SATURATED_SHARE:
            found[layer] = Finding(
                "saturated",
                f"{share:.0%} of the outputs of the {layer} are saturated, where its slope is "
                "near 0. Scale its inputs or the starting weights down.",
            )
    yield from found.values()


def _inputs_of(kind: type, nodes: list[Node]) -> set[Vertex | None]:
    found: set[Vertex | None] = set()
    for node in reversed(nodes):
        if isinstance(node.op, kind) or (node in found and isinstance(node.op, MOVES)):
            found.add(node.parents[0])
    return found


def _nearest_weight(node: Node, labels: Labels) -> str:
    level: list[Vertex] = [node]
    while all(vertex.parents for vertex in level):
        level = list(dict.fromkeys(p for vertex in level for p in vertex.parents if p))
    return labels.of(next(vertex for vertex in level if not vertex.parents))


def _norms_by_layer(layers: dict[str, tuple[Parameter, Array]]) -> Iterator[Finding]:
    """Weight matrices stand for their layers: a bias can rightly have no gradient at all."""
    weights = {path: pair for path, pair in layers.items() if pair[0].ndim > 1} or layers
    norms = {path: norm(grad) for path, (_, grad) in weights.items()}
    table = _some([f"{path} {value:.2g}" for path, value in norms.items()], most=12)
    exploding = [
        path
        for path, (weight, _) in weights.items()
        if not norms[path] <= max(EXPLODING_NORM, 10 * norm(weight.array)) < math.inf
    ]
    if exploding:
        yield Finding(
            "exploding-gradient",
            f"the gradient is exploding at {_some(exploding)}. Scale the inputs or the starting "
            f"weights down, or use clip_grad_norm_. Norms by layer: {table}.",
        )
    elif faint := [p for p in norms if norms[p] < VANISHING_RATIO * max(norms.values())]:
        yield Finding(
            "vanishing-gradient",
            f"the gradient is vanishing at {_some(faint)}. Try ReLU or tanh for sigmoid, fewer "
            f"layers, or nn.init.kaiming_normal_. Norms by layer: {table}.",
        )


def _some(names: list[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
