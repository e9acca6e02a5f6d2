"""`diagnose`: checks one training step for mistakes that raise no error."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.explain.findings import Finding, sources
from tinygrad_nlp.explain.labels import Labels
from tinygrad_nlp.explain.record import dense, is_intact, quiet_walk
from tinygrad_nlp.explain.units import norms_by_layer, stuck_units
from tinygrad_nlp.nn import Module, Parameter
from tinygrad_nlp.ops import (
    Array,
    activations,
    losses,
    matrix,
)
from tinygrad_nlp.optim import Optimizer
from tinygrad_nlp.support.printing import first_few

log = logging.getLogger(__name__)

NLL_LOSS = ["Mean", "Neg", "Index"]  # the ops that it leaves in the graph, newest first


def diagnose(model: Module, loss: Tensor, optimizer: Optimizer | None = None) -> list[Finding]:
    """Check one training step for common mistakes, and return a `Finding` for each.

    Call it after `optimizer.zero_grad()`, on the line before `loss.backward()`. It returns `[]` if
    it finds nothing. It changes no weight and no `.grad`. If you pass `optimizer`, it also checks
    that the optimizer has every trainable parameter.
    """
    if not isinstance(loss, Tensor):
        raise TypeError(
            f"diagnose needs the loss as a tensor, got {type(loss).__name__}. "
            "Pass `loss`, and not `loss.item()`."
        )
    if not loss.requires_grad:
        cause = (
            "the loss has no computation graph, so no gradient can reach the parameters. Look for "
            "no_grad, detach() or .item() in the forward pass, and check that some parameter has "
            "requires_grad=True."
        )
        return [Finding("no-gradient", cause)]
    if not loss.isfinite().all():
        cause = (
            "the loss is NaN or infinite, so its gradients are useless. To find the op that causes "
            "it, run the forward pass under torch.autograd.detect_anomaly()."
        )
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
            leaves[visit.vertex]: dense(visit.upstream)
            for visit in quiet_walk(root, seed, retain_graph=True)
            if visit.vertex in leaves
        }
        findings += [*_stale(names, grads), *(finding for _, finding in stuck_units(nodes, labels))]
    else:
        log.warning(
            "The computation graph was freed or edited, so diagnose skips its checks for dead "
            "units, saturated units and old gradients. Call diagnose before backward()."
        )
        grads = {p: p.grad.array for p in leaves.values() if p.grad is not None}
    return findings + list(
        norms_by_layer({path: (p, grads[p]) for p, path in names.items() if p in grads})
    )


def _unreached(names: dict[Parameter, str], leaves: dict[Vertex, Tensor]) -> Iterator[Finding]:
    if missed := [path for parameter, path in names.items() if parameter._vertex not in leaves]:
        yield Finding(
            "no-gradient",
            f"no gradient reaches {first_few(missed)}, so these parameters cannot learn. "
            "Check that forward() uses their layer, and that no detach(), .data, .item() or NumPy "
            "call cuts the computation graph after it.",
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
            f"the optimizer does not have {first_few(missed)}, so it never updates these "
            "parameters. Create the optimizer from model.parameters() after the model is complete. "
            "If they should not learn, freeze them with requires_grad_(False).",
        )
    if strays := [
        p for p in leaves if isinstance(p, Parameter) and p not in updated | names.keys()
    ]:
        yield Finding(
            "not-optimized",
            f"the loss uses parameters of shape {first_few([str(p.shape) for p in strays])} that "
            "neither the model nor the optimizer has, so they never learn. Keep layers in an "
            "nn.ModuleList, not in a Python list.",
        )


def _stale(names: dict[Parameter, str], grads: dict[Tensor, Array]) -> Iterator[Finding]:
    """Skips a `.grad` that equals this loss's own gradient, as after `retain_graph=True`."""
    stale = [
        path
        for p, path in names.items()
        if p.grad is not None and p.grad.array.any()
        if not (p in grads and np.array_equal(p.grad.array, grads[p], equal_nan=True))
    ]
    if stale:
        yield Finding(
            "stale-gradient",
            f"gradients from an earlier step are left in {first_few(stale)}. backward() adds to "
            "them, so the next update will be wrong. Call optimizer.zero_grad() first, unless you "
            "want gradient accumulation.",
        )


def squashed_twice(nodes: list[Node]) -> Iterator[Finding]:
    """Finds a softmax or a sigmoid in front of a loss that expects logits."""
    softmax, sigmoid = activations.Softmax, activations.Sigmoid
    wants_logits = {
        activations.LogSoftmax: ("cross-entropy or log_softmax", (softmax,)),
        losses.CrossEntropy: ("cross-entropy", (softmax, sigmoid)),
        activations.LogSigmoid: ("binary cross-entropy with logits", (sigmoid,)),
    }
    mistakes: dict[str, str] = {}
    for node in nodes:
        for kind, (user, squashes) in wants_logits.items():
            for source in sources(node) if isinstance(node.op, kind) else ():
                if isinstance(source.op, squashes):
                    mistakes.setdefault(type(source.op).__name__.lower(), user)
    for squash, user in mistakes.items():
        yield Finding(
            "squashed-twice",
            f"{squash} is applied before {user}, which expects logits (raw scores) and converts "
            "them to probabilities itself. The model can never become confident, so the loss stays "
            f"high. Remove the {squash}.",
        )


def _no_logarithm(root: Vertex) -> Iterator[Finding]:
    """nll_loss leaves Mean(Neg(Index(x))) in the graph, and x must hold log-probabilities."""
    chain: list[Node] = []
    vertex: Vertex | None = root
    while isinstance(vertex, Node) and len(chain) < len(NLL_LOSS):
        chain.append(vertex)
        vertex = vertex.parents[0]
    if [type(node.op).__name__ for node in chain] == NLL_LOSS and any(
        isinstance(source.op, activations.Softmax | matrix.Linear) for source in sources(chain[-1])
    ):
        yield Finding(
            "no-logarithm",
            "nll_loss expects log-probabilities, but it gets probabilities or logits, so the loss "
            "is not the cross-entropy. End the model with log_softmax, or pass the logits to "
            "cross_entropy.",
        )
