"""The training run of one model: which check runs when, and when a result becomes a finding."""

import math
from collections.abc import Iterator

from tinygrad_nlp.explain.findings import Finding
from tinygrad_nlp.explain.labels import Labels
from tinygrad_nlp.explain.watching.alignment import check_alignment
from tinygrad_nlp.explain.watching.batches import Batches
from tinygrad_nlp.explain.watching.checks import CannotCheck, Check, Ledger
from tinygrad_nlp.explain.watching.feeding import check_feeding
from tinygrad_nlp.explain.watching.mixing import check_mixing
from tinygrad_nlp.explain.watching.modes import TrainingMode, heavy_dropout
from tinygrad_nlp.explain.watching.objectives import (
    Objective,
    check_loss,
    objectives_of,
    rewards_errors,
)
from tinygrad_nlp.explain.watching.owners import Owners
from tinygrad_nlp.explain.watching.padding import check_padding, check_scrambling
from tinygrad_nlp.explain.watching.places import Place
from tinygrad_nlp.explain.watching.progress import Progress
from tinygrad_nlp.explain.watching.reach import Reach
from tinygrad_nlp.explain.watching.step import Step
from tinygrad_nlp.explain.watching.weights import Movement, check_units

FOLLOWED = 128  # the first passes, in which every update is checked: a wrong update shows early
LABELLED = 4096  # the first passes, whose labels are all recorded: an epoch of most data sets
TALLY_EVERY = 31  # passes between later records. A prime, so that it is not always the same batch.
FIRST_INSPECTIONS = 4  # these passes are all inspected, so that a short run can confirm a finding
# the units of layers that start at zero need about this many updates to differ
SETTLING_UPDATES = 3
# updates per pass. With fewer, gradients are accumulated, and order matters less.
FEW_UPDATES = 0.5
INNOCENT = {"dropout-off", "dropout-on", "batch-norm-on"}  # these do not keep a loss from falling


class Run:
    def __init__(self, place: Place, failures: dict[str, str]) -> None:
        self.passes = 0
        self.inspections = 0
        self.unaffordable = 0  # inspections that were left out to save time
        self.kinds: set[str] = set()  # of the findings so far
        self.ledger = Ledger(failures)
        self.movement = Movement()
        self.owners = Owners()
        self.progress: dict[Place, Progress] = {}
        self._reach = Reach(place, self.movement, self.owners)
        self._batches: dict[Place, Batches] = {}
        self._mode = TrainingMode()
        self._suspects: dict[str, Finding] = {}
        self._is_reversed = True  # until one pass shows a loss with the right sign
        self._has_overflowed = False

    @property
    def has_rivals(self) -> bool:
        """Whether several lines call backward(), as in a GAN."""
        return len(self.progress) > 1

    @property
    def _has_cause(self) -> bool:
        return bool(self.kinds - INNOCENT)

    @staticmethod
    def is_due(number: int) -> bool:
        """Whether to inspect this pass. It costs a few backward passes, so: 1, 2, 3, 4, 8, 16..."""
        return number <= FIRST_INSPECTIONS or number.bit_count() == 1

    def see(self, step: Step, can_afford: bool) -> Iterator[Finding]:
        self.passes += 1
        if step.place not in self.progress:
            self.progress[step.place] = Progress(step.place)
            self._batches[step.place] = Batches()
        progress = self.progress[step.place]
        progress.losses.append(step.loss)
        if self._has_overflowed:
            return
        if not math.isfinite(step.loss):
            self._has_overflowed = True  # whatever follows would be a symptom
            self._meet(step)
            if not self._has_cause:
                yield progress.not_finite()
            return
        if self.passes <= FOLLOWED:
            yield from self.ledger.run(Check.UPDATES, self._follow, step)
        if self.passes <= LABELLED or self.passes % TALLY_EVERY == 0:
            self._tally(step, progress)
        if self.passes == 1 or (can_afford and self.is_due(self.passes)):
            yield from self._inspect(step, progress)
            yield from self.ledger.run(Check.SHUFFLING, self._sorted_batches)
        elif self.is_due(self.passes):
            self.unaffordable += 1
        if "dropout-off" not in self.kinds:
            yield from self.ledger.run(Check.MODES, self._mode.check, step, self.owners.models)

    def _tally(self, step: Step, progress: Progress) -> None:
        objectives = objectives_of(step)
        progress.targets.add(len(progress.losses), step.loss, objectives)
        labels = [o.labels for o in objectives if o.labels is not None]
        if len(labels) == 1 and self.passes <= LABELLED:
            self._batches[step.place].add(labels[0])

    def _follow(self, step: Step) -> Iterator[Finding]:
        self.movement.look(step.loss)
        if self.passes == 1:
            raise CannotCheck("only one pass")
        if uncleared := self.movement.uncleared():
            yield step.place.finding(
                "stale-gradient",
                f"the gradients of {self.owners.listed(uncleared)} are not cleared between "
                "updates. Each backward() adds to the old gradients, so the updates are wrong. "
                "Call optimizer.zero_grad() after each update.",
            )
        if self.movement.goes_uphill:
            yield step.place.finding(
                "uphill",
                "the updates move the weights in the direction of the gradient, which raises the "
                "loss. Subtract the gradient: w -= lr * w.grad, with a positive learning rate.",
            )
        elif self._is_reversed and self.movement.updates >= SETTLING_UPDATES:
            yield step.place.finding(
                "uphill",
                "this loss falls as the correct labels become less likely, so training makes the "
                "model worse. Change the sign of the loss: minimize -log(probability).",
            )

    def _inspect(self, step: Step, progress: Progress) -> Iterator[Finding]:
        self.inspections += 1
        was_reversed = self._is_reversed
        self._is_reversed = False  # it stays False if this inspection raises an error
        self._meet(step)
        self.movement.note_gradients(step)
        self._reach.note_cuts(step)
        progress.rates[len(progress.losses)] = self.owners.rate()
        objectives = objectives_of(step)
        if was_reversed and objectives:
            self._is_reversed = all(rewards_errors(step, o) for o in objectives)
        progress.symptoms = self.ledger.run(Check.NUMBERS, self._symptoms, step, progress)
        found = self._suspicions(step, objectives)
        # One batch can mislead, as when two sizes happen to be equal. Two in a row must agree.
        yield from (finding for finding in found if finding.kind in self._suspects)
        self._suspects = {finding.kind: finding for finding in found}

    def _meet(self, step: Step) -> None:
        self.movement.meet(step)
        self.owners.find([history.weight for history in self.movement.histories.values()])

    def _symptoms(self, step: Step, progress: Progress) -> list[Finding]:
        symptoms = progress.inspect(step, Labels(step.root, *self.owners.models[:1]))
        if len(progress.losses) == 1:
            progress.bad_start += heavy_dropout(step, self.owners.models)
        return symptoms

    def _suspicions(self, step: Step, objectives: list[Objective]) -> list[Finding]:
        """A check is skipped if an earlier check has found a mistake that would mislead it."""
        run = self.ledger.run
        found = run(Check.ORDER, check_alignment, step, objectives)
        found = found or run(Check.FEEDING, check_feeding, step, objectives)
        found = found or run(Check.INDEPENDENCE, check_mixing, step, objectives)
        found += run(Check.FORMULA, check_loss, step, objectives)
        found += check_scrambling(step)
        if not found and "misaligned-targets" not in self.kinds:
            found = run(Check.PADDING, check_padding, step)
        return found + run(Check.SYMMETRY, self._equal_units, step)

    def _equal_units(self, step: Step) -> Iterator[Finding]:
        if self.movement.updates < SETTLING_UPDATES:
            raise CannotCheck(f"no inspection came after {SETTLING_UPDATES} updates")
        return check_units(step, self.owners.paths)

    def _sorted_batches(self) -> Iterator[Finding]:
        if self.movement.updates <= FEW_UPDATES * min(self.passes, FOLLOWED):
            raise CannotCheck("most passes are not followed by an update")
        telling = {place: one for place, one in self._batches.items() if one.can_tell()}
        if not telling:
            raise CannotCheck("too few batches with varied labels")
        for place, batches in telling.items():
            if batches.are_sorted():
                yield place.finding(
                    "sorted-batches",
                    "the batches are sorted by label, so the model learns to predict the label "
                    "that it saw last. Shuffle the examples in each epoch, for example with "
                    "DataLoader(..., shuffle=True).",
                )

    def finish(self) -> Iterator[Finding]:
        """The checks that need the whole run. A cause that is found hides its symptoms."""
        if self._has_overflowed:
            self.ledger.skip_the_rest("the loss became NaN or infinite")
            return
        if self.inspections == 1:
            yield from self._suspects.values()
        yield from self.ledger.run(Check.SHUFFLING, self._sorted_batches)
        yield from self.ledger.run(Check.REACH, self._reach.check, self.passes, self._has_cause)
        yield from self.ledger.run(Check.CURVE, self._verdict)
        if self._suspects or self.kinds:
            self.ledger.skip_the_rest("fix the finding above first")

    def _verdict(self) -> Iterator[Finding]:
        if self.has_rivals:
            raise CannotCheck("several lines call backward()")
        if self._has_cause:
            raise CannotCheck("fix the finding above first")
        (progress,) = self.progress.values()
        if self.movement.has_new_leaves:  # such passes are for the gradient of an input
            self.movement.wasted = 0
        updates = self.movement.updates * max(1, self.passes / FOLLOWED)
        if verdict := progress.verdict(self.movement, int(updates)):
            yield verdict
