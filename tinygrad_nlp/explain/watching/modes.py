"""Checks that dropout and BatchNorm are in training mode for training, and not for evaluation."""

import sys
from collections.abc import Iterator
from types import FrameType

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import is_grad_enabled
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.origins import module_called_in
from tinygrad_nlp.explain.watching.checks import CannotCheck
from tinygrad_nlp.explain.watching.places import Place, frames, users_place
from tinygrad_nlp.explain.watching.step import Step
from tinygrad_nlp.explain.watching.weights import sample
from tinygrad_nlp.nn import Module
from tinygrad_nlp.nn.batch_norm import batch_norm
from tinygrad_nlp.nn.dropout import _Dropout, _dropped
from tinygrad_nlp.support.frames import PACKAGE

LAYERS = {id(_dropped.__code__): "dropout", id(batch_norm.__code__): "BatchNorm"}
MOST_INPUTS = 64  # inputs remembered between two passes, so that a long evaluation stays cheap
HEAVY = 0.85  # a p this high is probably meant as the probability of keeping a unit
IDLE_UPDATES = 2  # updates in evaluation mode: the first may come from before eval() was called


class TrainingMode:
    """Notices a model that learns while it is in evaluation mode."""

    def __init__(self) -> None:
        self._weights = b""
        self._updates = 0

    def check(self, step: Step, models: list[Module]) -> Iterator[Finding]:
        if not models:
            raise CannotCheck("no nn.Module owns the weights")
        idle = [model for model in models if not model.training and _has_idle_dropout(model)]
        if not idle:
            self._weights, self._updates = b"", 0
            return
        # A model may be in evaluation mode because it is only inspected, or is a teacher model.
        weights = b"".join(sample(p.array).tobytes() for m in idle for p in m.parameters())
        self._updates += bool(self._weights) and weights != self._weights
        self._weights = weights
        if self._updates >= IDLE_UPDATES:
            yield step.place.finding(
                "dropout-off",
                f"{type(idle[0]).__name__} is being trained in evaluation mode, so its dropout is "
                "off and cannot reduce overfitting. Call model.train() before training, and again "
                "after each evaluation.",
            )


def heavy_dropout(step: Step, models: list[Module]) -> Iterator[Finding]:
    for path, layer in (pair for model in models for pair in model.named_modules()):
        if isinstance(layer, _Dropout) and layer.training and layer.p >= HEAVY:
            yield step.place.finding(
                "heavy-dropout",
                f"the loss stays high, and the dropout layer {path} drops {layer.p:.0%} of its "
                "input. Dropout's p is the probability of dropping a unit, not of keeping it. Try "
                "a p from 0.1 to 0.5.",
            )


def _has_idle_dropout(model: Module) -> bool:
    return any(isinstance(m, _Dropout) and m.p > 0 and not m.training for m in model.modules())


class EvaluationMode:
    """Notices dropout, or batch statistics, in a forward pass that no backward pass follows."""

    def __init__(self) -> None:
        self._training_calls: set[tuple[int, ...]] = set()
        self._call_with_graph: tuple[int, ...] | None = None
        self._suspects: dict[bool, Finding] = {}  # by whether a graph was recorded
        self._inputs: set[bytes] = set()
        self._is_sampling = False

    def op_ran(self, x: Tensor) -> None:
        has_graph = is_grad_enabled()
        if (has_graph and self._call_with_graph) or len(self._inputs) >= MOST_INPUTS:
            return
        frame = sys._getframe(1)
        while frame.f_back and id(frame.f_code) not in LAYERS:
            if not frame.f_code.co_filename.startswith(PACKAGE):
                return
            frame = frame.f_back
        layer = LAYERS[id(frame.f_code)]
        if has_graph:
            self._call_with_graph = call = _route_to(frame)
            if call in self._training_calls:
                return
        elif layer == "dropout":
            # The same input twice is Monte Carlo dropout, which wants the noise.
            self._is_sampling |= (seen := sample(x.array).tobytes()) in self._inputs
            self._inputs.add(seen)
        if has_graph not in self._suspects and (finding := _describe(layer)):
            self._suspects[has_graph] = finding

    def settle(self, is_the_end: bool) -> list[Finding]:
        """The findings since the last call. Call it at each backward pass, and at the end."""
        if not is_the_end and self._call_with_graph:
            self._training_calls.add(self._call_with_graph)
            self._suspects.pop(True, None)
        findings = [] if self._is_sampling else list(self._suspects.values())
        self._suspects, self._inputs = {}, set()
        self._call_with_graph, self._is_sampling = None, False
        return findings


def _route_to(frame: FrameType) -> tuple[int, ...]:
    """The position in each caller, which identifies the training loop's forward pass."""
    route = []
    while frame.f_back:
        frame = frame.f_back
        route.append(frame.f_lasti)
    return tuple(route)


def _describe(layer: str) -> Finding | None:
    modules: list[Module] = []
    place = None
    for frame in frames():
        if (module := module_called_in(frame)) is not None:
            modules.append(module)
            place = None
        elif place is None and not frame.f_code.co_filename.startswith(PACKAGE):
            place = Place(frame.f_code.co_filename, frame.f_lineno)
    if not modules or not any(p.requires_grad for p in modules[-1].parameters()):
        return None
    if modules[-1].training:
        return (place or users_place()).finding(
            "dropout-on" if layer == "dropout" else "batch-norm-on",
            f"{type(modules[-1]).__name__} is evaluated in training mode, so {layer} makes its "
            "predictions vary. Call model.eval() before the evaluation, and model.train() after "
            "it.",
        )
    is_own = any(module is modules[0] for module in modules[-1].modules())
    if layer != "dropout" or (modules[0].training and is_own):  # switched on by hand
        return None
    return users_place().finding(
        "dropout-on",
        "dropout stays on after model.eval(), so the predictions vary at random. Pass "
        "training=self.training to F.dropout, or create the nn.Dropout in __init__.",
    )
