"""Checks, at the end of a run, that every trainable weight was updated."""

from collections.abc import Iterator

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.watching.checks import CannotCheck
from tinygrad_nlp.explain.watching.owners import Owners
from tinygrad_nlp.explain.watching.places import Place
from tinygrad_nlp.explain.watching.step import Step
from tinygrad_nlp.explain.watching.weights import Movement, checksum
from tinygrad_nlp.nn import Parameter

FEWEST_PASSES = 8  # fewer passes without an update may be someone who only looks at gradients
TINY_RATE = 1e-6  # an update at a smaller learning rate can be lost by rounding to float32


class Reach:
    def __init__(self, place: Place, movement: Movement, owners: Owners) -> None:
        self._place = place
        self._movement = movement
        self._owners = owners
        self._unreached: dict[Tensor, tuple[Place, int]] = {}

    def note_cuts(self, step: Step) -> None:
        for weight in step.cut_off():
            if weight in self._owners.paths and weight not in self._unreached:
                self._unreached[weight] = step.place_of(weight), checksum(weight)

    def check(self, passes: int, has_cause: bool) -> Iterator[Finding]:
        if passes < FEWEST_PASSES:
            raise CannotCheck(f"fewer than {FEWEST_PASSES} passes")
        if any(history.has_moved for history in self._movement.histories.values()):
            yield from self._left_behind()
            yield from self._cut_off()
        elif has_cause:
            raise CannotCheck("fix the finding above first")
        else:
            yield self._standing_still(passes)

    def _standing_still(self, passes: int) -> Finding:
        owners = self._owners
        if self._movement.has_new_leaves:
            raise CannotCheck("the gradients seem to be for inputs, not for training")
        kind, advice = "no-update", "Call optimizer.step() after backward()."
        if any(optimizer.state for optimizer in owners.optimizers):
            rate = owners.rate()
            kind = "rate-too-low"
            advice = f"The optimizer runs, but its learning rate is only {rate:g}. Raise it."
            if not any(history.had_gradient for history in self._movement.histories.values()):
                kind, advice = "no-gradient", "Every gradient is 0. Check the initial weights."
            elif rate > TINY_RATE:
                kind = "no-update"
                advice = "Check that the gradients are not cleared or clipped to 0 before step()."
        elif owners.optimizers and owners.calls_step:
            advice = "Call zero_grad(), backward() and step(), in this order."
        elif owners.calls_step:
            kind, advice = "not-optimized", "Create the optimizer from this model's parameters()."
        elif not owners.optimizers:
            if owners.models and not any(model.training for model in owners.models):
                raise CannotCheck("the model is in evaluation mode, and has no optimizer")
            advice = (
                "Use an optimizer, or update the weights in place under no_grad: w -= lr * w.grad."
            )
        message = f"no weight changed in {passes} backward passes, so nothing is learned. {advice}"
        return self._place.finding(kind, message)

    def _left_behind(self) -> Iterator[Finding]:
        held, never_stepped = self._owners.held(), self._owners.never_stepped()
        still = [
            history
            for history in self._movement.histories.values()
            if history.weight.requires_grad and history.had_gradient and not history.has_moved
        ]
        strays = [h for h in still if isinstance(h.weight, Parameter) and h.weight not in held]
        waiting = [history for history in still if history.weight in never_stepped]
        if strays:
            advice = (
                "Create all layers in __init__, keep lists of layers in an nn.ModuleList, and "
                "create the optimizer last."
            )
        elif waiting:
            advice = "Their optimizer never makes a step. Call step() on every optimizer."
        else:
            return
        left = strays or waiting
        yield left[0].place.finding(
            "not-optimized",
            f"gradients reach {self._owners.listed(h.weight for h in left)}, but nothing updates "
            f"these parameters. {advice} If they should not learn, freeze them with "
            "requires_grad_(False).",
        )

    def _cut_off(self) -> Iterator[Finding]:
        held = self._owners.held()
        if cut_off := {
            weight
            for weight, (_, values) in self._unreached.items()
            if weight._vertex not in self._movement.histories and weight.grad is None
            if weight in held or not held
            if checksum(weight) == values
        }:
            first = next(weight for weight in self._owners.paths if weight in cut_off)
            yield self._unreached[first][0].finding(
                "no-gradient",
                f"the forward pass uses {self._owners.listed(cut_off)}, but no gradient reaches "
                "these parameters, so they cannot learn. Look for a detach(), .data, .item() or "
                "NumPy call that cuts the computation graph after their layer.",
            )
