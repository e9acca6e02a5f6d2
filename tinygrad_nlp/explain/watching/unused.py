"""Checks for a loss that is computed many times, but whose gradient never reaches the weights."""

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.watching.places import Place, optimizers_of, users_place
from tinygrad_nlp.explain.watching.step import Step, Trace
from tinygrad_nlp.explain.watching.weights import checksum

# this many losses and an optimizer mean a training loop, not a test of one batch
ENOUGH_LOSSES = 16


class UnusedLosses:
    """Tracks the first model in the `watch` block, until a backward pass reaches its weights."""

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
            "the gradient of this loss never reaches the weights, so the model cannot learn. Call "
            "loss.backward(), and do not pass the logits or the loss through torch.tensor(), "
            "detach() or .item() before that.",
        )
