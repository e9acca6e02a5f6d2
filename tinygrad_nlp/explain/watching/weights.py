"""Tracks how the weights change between backward passes, and checks for identical units.

It reads the weights themselves, so it works with any optimizer and with hand-written updates.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.graph import Vertex
from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.labels import norm
from tinygrad_nlp.explain.watching.places import Place
from tinygrad_nlp.explain.watching.step import Step
from tinygrad_nlp.ops import Array, matrix

SAMPLE = 2048  # numbers read from each weight, so that a large model costs no more than a small one
FEWEST_UNITS = 4  # the two units of a binary classifier may correctly mirror each other
SAME_UNITS = 1e-3  # a relative tolerance: rounding alone makes equal units differ a little
DENSE_SHARE = 0.5  # if this fraction of a gradient is not 0, a sample is sure to show the update
FEWEST_SLOPES = 3  # momentum can make one update raise the loss, but not each of the first three
UPHILL_COSINE = 0.05  # cosine between gradient and update: unrelated directions give about 0
STALE_UPDATES = 4  # updates without zero_grad(): scripts that step twice on purpose stay below it


def sample(array: Array) -> Array:
    return np.asarray(array.flat[:: array.size // SAMPLE | 1])  # odd, to visit every column


def checksum(weight: Tensor) -> int:
    """A checksum of all values, since a sample can miss the few embedding rows that changed."""
    return zlib.crc32(np.ascontiguousarray(weight.array).reshape(-1).view(np.uint8).data)


@dataclass
class History:
    """Samples of one weight tensor over time, and how often it changed."""

    weight: Tensor
    place: Place
    first_checksum: int
    first: Array
    latest: Array
    grad: Array | None = None  # at `latest`, if it was measured
    had_gradient: bool = False
    moves: int = 0
    moves_since_cleared: int = 0

    @property
    def has_moved(self) -> bool:
        return bool(self.moves) or checksum(self.weight) != self.first_checksum

    @property
    def distance(self) -> float | None:
        """norm(total change) / norm(initial weights), or None if this is not a matrix."""
        size, now = norm(self.first), sample(self.weight.array)
        is_comparable = size and self.weight.ndim > 1 and now.shape == self.first.shape
        return norm(now - self.first) / size if is_comparable else None


class Movement:
    def __init__(self) -> None:
        self.histories: dict[Vertex, History] = {}
        self.updates = 0
        self.has_new_leaves = False  # a new leaf in a later pass is most likely an input
        self.wasted = 0  # passes whose gradients were cleared, with no weight changed
        self.slopes: list[float] = []  # the cosine between a gradient and the update after it
        self._is_dense = False  # whether the samples are sure to show an update
        self._latest_loss: float | None = None
        self.largest_stride = 0.0  # of one update, as a share of the weights' size

    def meet(self, step: Step) -> None:
        if self.histories:
            self.has_new_leaves |= not step.weights.keys() <= self.histories.keys()
        for leaf, weight in step.weights.items():
            if leaf not in self.histories:
                values, place = sample(weight.array), step.place_of(weight)
                self.histories[leaf] = History(weight, place, checksum(weight), values, values)

    def note_gradients(self, step: Step) -> None:
        for leaf in step.weights.keys() & step.gradients.keys():
            grad = self.histories[leaf].grad = sample(step.gradients[leaf])
            self._is_dense |= bool(np.count_nonzero(grad) > DENSE_SHARE * grad.size)
            self.histories[leaf].had_gradient |= bool(step.gradients[leaf].any())

    def look(self, loss: float) -> None:
        """Record what has changed since the last backward pass. Call it as a pass begins."""
        changes, grads, strides = [], [], []
        has_moved = has_gradients = False
        for history in self.histories.values():
            now, grad = sample(history.weight.array), history.weight.grad
            if now.shape == history.latest.shape and now.tobytes() != history.latest.tobytes():
                has_moved = True
                history.moves += 1
                history.moves_since_cleared += 1
                change = now - history.latest
                if history.grad is not None:
                    changes.append(change)
                    grads.append(history.grad)
                    if history.weight.ndim > 1 and history.latest.any():
                        strides.append(norm(change) / norm(history.latest))
                history.latest, history.grad = now, None
            is_kept = grad is not None and not grad.is_sparse and bool(sample(grad.array).any())
            if not is_kept:
                history.moves_since_cleared = 0
            history.had_gradient |= is_kept
            has_gradients |= is_kept
        has_converged = self._latest_loss in (None, loss)
        self.wasted += self._is_dense and not (has_moved or has_gradients or has_converged)
        self._latest_loss = loss
        self.updates += has_moved
        self.largest_stride = max([self.largest_stride, *strides])
        if changes:
            change, slope = np.concatenate(changes), np.concatenate(grads)
            if lengths := norm(change) * norm(slope):
                self.slopes.append(float(change.astype(np.float64) @ slope) / lengths)

    @property
    def goes_uphill(self) -> bool:
        return len(self.slopes) >= FEWEST_SLOPES and min(self.slopes) > UPHILL_COSINE

    def uncleared(self) -> list[Tensor]:
        """Weights whose gradients were kept across several updates. Accumulation is fine."""
        histories = self.histories.values()
        return [h.weight for h in histories if h.moves_since_cleared >= STALE_UPDATES]


def check_units(step: Step, names: dict[Tensor, str]) -> Iterator[Finding]:
    """Units with equal weights and equal gradients stay equal for ever."""
    step.require_probes()
    for node in step.nodes:
        if isinstance(node.op, matrix.Linear | matrix.MatMul) and node.parents[1] in step.weights:
            leaf = node.parents[1]
            weight, grad = step.weights[leaf], step.gradients.get(leaf)
            axis = int(isinstance(node.op, matrix.MatMul))
            if grad is None or weight.ndim != 2 or weight.shape[axis] < FEWEST_UNITS:
                continue
            if _is_repeated(weight.array, axis) and _is_repeated(grad, axis):
                yield step.finding(
                    "identical-units",
                    f"all {weight.shape[axis]} units of {names.get(weight, 'this layer')} have the "
                    "same weights and get the same gradient, so they can never learn different "
                    "features. Initialize the weights randomly, not with zero or another constant.",
                    node,
                )
                return
    for leaf, weight in step.weights.items():
        grad = step.gradients.get(leaf)
        if weight in names and weight.ndim > 1 and grad is not None and weight.shape[0] > 1:
            if weight.array.any() or grad.any():
                continue
            yield step.finding(
                "identical-units",
                f"{names[weight]} and its gradient are both all zeros, so it can never learn. "
                "Initialize the weights randomly.",
                step.users[leaf][0],
            )
            return


def _is_repeated(array: Array, axis: int) -> bool:
    return bool(np.ptp(array, axis).max() <= SAME_UNITS * np.abs(array).max())
