"""Losses that are computed again and again, and never reach the weights. No rule runs to tell."""

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.watching.places import Place, optimizers_of, users_place
from tinygrad_nlp.explain.watching.step import Step, Trace
from tinygrad_nlp.explain.watching.weights import checksum

ENOUGH_LOSSES = 16  # with an optimizer at hand, so many are a loop and not a look at one batch


class UnusedLosses:
    """It follows the first model of the block, until a backward pass reaches it."""

    def __init__(self) -> None:
        self.is_settled = False
        self._count = 0
        self._weights: dict[Tensor, int] = {}
        self._place: Place | None = None

    def scalar_made(self, trace: Trace) -> None:
        if not self._weights:
            self._weights = {weight: checksum(weight) for weight in trace.weights}
        self._count += bool(self._weights)
        if self._count == ENOUGH_LOSSES and optimizers_of(self._weights):
            self._place = users_place()

    def pass_began(self, step: Step) -> None:
        if not self._weights or not self._weights.keys().isdisjoint(step.weights.values()):
            self.is_settled, self._weights, self._place = True, {}, None

    def finding(self) -> Finding | None:
        is_untouched = all(
            weight.grad is None and checksum(weight) == values
            for weight, values in self._weights.items()
        )
        if self._place is None or not is_untouched:
            return None
        return self._place.finding(
            "no-gradient",
            "this loss never sends a gradient to the weights. Call loss.backward(), and do not "
            "rebuild the loss or the scores with tensor(), detach() or .item() before it.",
        )
