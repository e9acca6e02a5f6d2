"""The training of one set of weights: which check runs when, and when a suspicion is a finding."""

import math
from collections.abc import Iterator

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.explain.findings import Finding, some
from tinygrad_nlp.explain.labels import Labels
from tinygrad_nlp.explain.watching import places
from tinygrad_nlp.explain.watching.batches import Batches
from tinygrad_nlp.explain.watching.mixing import check_mixing
from tinygrad_nlp.explain.watching.modes import TrainingMode, heavy_dropout
from tinygrad_nlp.explain.watching.objectives import check_loss, objectives_of, rewards_errors
from tinygrad_nlp.explain.watching.padding import check_padding, check_scrambling
from tinygrad_nlp.explain.watching.places import Place
from tinygrad_nlp.explain.watching.progress import Progress
from tinygrad_nlp.explain.watching.step import Step
from tinygrad_nlp.explain.watching.weights import Movement, check_units, checksum
from tinygrad_nlp.nn import Module, Parameter
from tinygrad_nlp.optim import Optimizer

FOLLOWED = 128  # passes in which every update is seen
LABELLED = 4096  # passes whose labels are noted
FEWEST_PASSES = 8  # without an update, to tell a training loop from a look at some gradients
INNOCENT = {"dropout-off", "dropout-on", "batch-norm-on"}  # these do not keep a loss from falling


class Run:
    def __init__(self, place: Place) -> None:
        self.place, self.passes = place, 0
        self.kinds: set[str] = set()  # of the findings so far
        self.movement = Movement()
        self._progress: dict[Place, Progress] = {}
        self._batches: dict[Place, Batches] = {}
        self._mode = TrainingMode()
        self._models: list[Module] = []
        self._optimizers: list[Optimizer] = []
        self._names: dict[Tensor, str] = {}
        self._suspects: dict[str, Finding] = {}
        self._inspections = 0
        self._is_reversed = True  # until one pass shows a loss with the right sign
        self._unreached: dict[Tensor, tuple[Place, int]] = {}
        self._calls_step = self._has_overflowed = self._has_new_leaves = False

    @property
    def has_rivals(self) -> bool:
        """Whether several lines call backward(), as for a generator and its critic."""
        return len(self._progress) > 1

    @staticmethod
    def is_due(number: int) -> bool:
        """An inspection costs a few backward passes, so they grow rare: 1, 2, 3, 4, 8, 16..."""
        return number <= 4 or number.bit_count() == 1

    def see(self, step: Step, can_afford: bool) -> Iterator[Finding]:
        self.passes += 1
        if step.place not in self._progress:
            self._progress[step.place], self._batches[step.place] = Progress(step.place), Batches()
        progress, batches = self._progress[step.place], self._batches[step.place]
        progress.losses.append(step.loss)
        if self._has_overflowed:
            return
        if not math.isfinite(step.loss):
            self._has_overflowed = True  # whatever follows would be a symptom
            if not self.kinds - INNOCENT:
                yield progress.not_finite()
            return
        if self.passes <= FOLLOWED:
            yield from self._follow(step)
        if self.passes <= LABELLED:
            labels = [o.labels for o in objectives_of(step) if o.labels is not None]
            if len(labels) == 1:
                batches.add(labels[0])
        if self.passes == 1 or (can_afford and self.is_due(self.passes)):
            yield from self._inspect(step, progress)
            yield from self._sorted_batches() if self.passes <= LABELLED else ()
        if self._models and "dropout-off" not in self.kinds:
            yield from self._mode.check(step, self._models)

    def _follow(self, step: Step) -> Iterator[Finding]:
        self.movement.look(step.loss)
        if uncleared := self.movement.uncleared():
            yield step.place.finding(
                "stale-gradient",
                f"the gradients of {self._listed(uncleared)} are not cleared between updates, so "
                "each backward() adds to all the earlier ones. Call zero_grad() after each step.",
            )
        if self.movement.goes_uphill:
            yield step.place.finding(
                "uphill",
                "the updates go along the gradient, so they raise the loss. Subtract it: "
                "w -= lr * w.grad, with a positive rate.",
            )
        elif self._is_reversed and self.movement.updates >= 3:
            yield step.place.finding(
                "uphill",
                "this loss falls as the right labels become less likely, so training makes the "
                "model worse. Flip its sign: minimize -log(probability).",
            )

    def _inspect(self, step: Step, progress: Progress) -> Iterator[Finding]:
        self._inspections += 1
        self._meet(step)
        progress.rates[len(progress.losses)] = self._rate()
        objectives = objectives_of(step)
        self._is_reversed &= bool(objectives) and all(rewards_errors(step, o) for o in objectives)
        progress.inspect(step, objectives, Labels(step.root, *self._models[:1]))
        if len(progress.losses) == 1:
            progress.bad_start += heavy_dropout(step, self._models)
        found = [*check_loss(step, objectives), *check_mixing(step, objectives)]
        found += check_scrambling(step)
        found += [] if found else check_padding(step)
        if self.movement.updates >= 3:  # layers that start at zero come apart one by one
            found += check_units(step, self._names)
        # One batch can mislead, as when two sizes happen to be equal. Two in a row must agree.
        yield from (finding for finding in found if finding.kind in self._suspects)
        self._suspects = {finding.kind: finding for finding in found}

    def _meet(self, step: Step) -> None:
        weights = list(step.weights.values())
        self._has_new_leaves |= not step.weights.keys() <= self.movement.histories.keys()
        self.movement.meet(step)
        self.movement.note_gradients(step)
        known = [history.weight for history in self.movement.histories.values()]
        if not self._names.keys() >= set(weights):
            self._models = places.models_of(known)
            self._names |= {p: path for m in self._models for path, p in m.named_parameters()}
        self._optimizers = places.optimizers_of(known) or self._optimizers
        self._calls_step |= "step" in next(places.users_frames()).f_code.co_names
        for weight in step.cut_off():
            if weight in self._names and weight not in self._unreached:
                self._unreached[weight] = step.place_of(weight), checksum(weight)

    def _sorted_batches(self) -> Iterator[Finding]:
        for place, batches in self._batches.items():
            # If many batches go into each update, their order does not matter.
            if 2 * self.movement.updates > min(self.passes, FOLLOWED) and batches.are_sorted():
                yield place.finding(
                    "sorted-batches",
                    "the batches come sorted by label, so the model learns whichever label came "
                    "last. Shuffle the examples in each epoch, as with DataLoader(shuffle=True).",
                )

    def finish(self) -> Iterator[Finding]:
        """What only the whole run can show. Causes come first, and silence their symptoms."""
        if self._has_overflowed:
            return
        if self._inspections == 1:
            yield from self._suspects.values()
        yield from self._sorted_batches()
        if any(history.has_moved for history in self.movement.histories.values()):
            yield from self._left_behind()
        elif not self.kinds - INNOCENT:
            yield from self._standing_still()
        updates = self.movement.updates * max(1, self.passes / FOLLOWED)
        if self._progress and not self.has_rivals and not self.kinds - INNOCENT:
            (progress,) = self._progress.values()
            if self._has_new_leaves:  # such passes are for the gradient of an input
                self.movement.wasted = 0
            if verdict := progress.verdict(self.movement, int(updates)):
                yield verdict

    def _standing_still(self) -> Iterator[Finding]:
        # A new leaf in each pass is an input, whose gradient may be all that the script wants.
        if self.passes < FEWEST_PASSES or self._has_new_leaves:
            return
        kind, advice = "no-update", "Call optimizer.step() after backward()."
        if any(optimizer.state for optimizer in self._optimizers):
            rate = self._rate()
            kind, advice = "rate-too-low", f"The optimizer steps, at a rate of {rate:g}: raise it."
            if not any(history.had_gradient for history in self.movement.histories.values()):
                kind, advice = "no-gradient", "Every gradient is 0: check the starting weights."
            elif rate > 1e-6:
                kind, advice = (
                    "no-update",
                    "Is each gradient cleared or clipped to 0 before step()?",
                )
        elif self._optimizers and self._calls_step:
            advice = "Call zero_grad(), backward() and step(), in this order."
        elif self._calls_step:
            kind, advice = "not-optimized", "Build the optimizer from this model's parameters()."
        elif not self._optimizers:
            if self._models and not any(model.training for model in self._models):
                return
            advice = "Step an optimizer, or update in place under no_grad: w -= lr * w.grad."
        yield self.place.finding(
            kind, f"no weight changed in {self.passes} backward passes. {advice}"
        )

    def _left_behind(self) -> Iterator[Finding]:
        if self.passes < FEWEST_PASSES:
            return
        held = {weight for optimizer in self._optimizers for weight in optimizer._parameters()}
        still = [
            history
            for history in self.movement.histories.values()
            if isinstance(history.weight, Parameter) and history.weight.requires_grad
            if history.had_gradient and history.weight not in held and not history.has_moved
        ]
        if still:
            yield still[0].place.finding(
                "not-optimized",
                f"nothing updates {self._listed([h.weight for h in still])}, though gradients "
                "arrive. Make layers in __init__, keep lists of them in nn.ModuleList, and build "
                "the optimizer last. Freeze what should not learn with requires_grad_(False).",
            )
        if cut_off := [
            weight
            for weight, (_, values) in self._unreached.items()
            if weight._vertex not in self.movement.histories and weight.grad is None
            if weight in held or not held
            if checksum(weight) == values
        ]:
            first = next(weight for weight in self._names if weight in set(cut_off))
            yield self._unreached[first][0].finding(
                "no-gradient",
                f"forward uses {self._listed(cut_off)}, but no gradient comes back. Look for "
                "a detach(), .data, .item() or NumPy call that cuts the graph after it.",
            )

    def _rate(self) -> float:
        groups = (group for optimizer in self._optimizers for group in optimizer.param_groups)
        return max((float(group.get("lr", 0)) for group in groups), default=0.0)

    def _listed(self, weights: list[Tensor]) -> str:
        return some(sorted({self._names.get(w, f"a tensor of shape {w.shape}") for w in weights}))
