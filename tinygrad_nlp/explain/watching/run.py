"""The training of one set of weights: which check runs when, and when a suspicion is a finding."""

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

FOLLOWED = 128  # passes in which every update is seen: a wrong update shows early
LABELLED = 4096  # passes whose labels are all noted, which is an epoch of most data sets
TALLY_EVERY = 31  # later passes. It is prime, so that it does not keep meeting the same batch.
FIRST_INSPECTIONS = 4  # passes in a row, so that a short run gets a second opinion too
SETTLING_UPDATES = 3  # layers that start at zero come apart one by one, in about so many updates
FEW_UPDATES = 0.5  # to a pass. With fewer, batches are added up, and their order does not matter.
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
        """Whether several lines call backward(), as for a generator and its critic."""
        return len(self.progress) > 1

    @property
    def _has_cause(self) -> bool:
        return bool(self.kinds - INNOCENT)

    @staticmethod
    def is_due(number: int) -> bool:
        """An inspection costs a few backward passes, so they grow rare: 1, 2, 3, 4, 8, 16..."""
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
                "updates, so each backward() adds to all the earlier ones. Call zero_grad() after "
                "each step.",
            )
        if self.movement.goes_uphill:
            yield step.place.finding(
                "uphill",
                "the updates go along the gradient, so they raise the loss. Subtract it: "
                "w -= lr * w.grad, with a positive rate.",
            )
        elif self._is_reversed and self.movement.updates >= SETTLING_UPDATES:
            yield step.place.finding(
                "uphill",
                "this loss falls as the right labels become less likely, so training makes the "
                "model worse. Flip its sign: minimize -log(probability).",
            )

    def _inspect(self, step: Step, progress: Progress) -> Iterator[Finding]:
        self.inspections += 1
        was_reversed = self._is_reversed
        self._is_reversed = False  # and so it stays if this inspection fails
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
        """A check is left out where an earlier one has found what would mislead it."""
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
            raise CannotCheck("most passes have no update of their own")
        telling = {place: one for place, one in self._batches.items() if one.can_tell()}
        if not telling:
            raise CannotCheck("too few batches with varied labels")
        for place, batches in telling.items():
            if batches.are_sorted():
                yield place.finding(
                    "sorted-batches",
                    "the batches come sorted by label, so the model learns whichever label came "
                    "last. Shuffle the examples in each epoch, as with DataLoader(shuffle=True).",
                )

    def finish(self) -> Iterator[Finding]:
        """What only the whole run can show. Causes come first, and silence their symptoms."""
        if self._has_overflowed:
            self.ledger.skip_the_rest("the loss became NaN or infinite")
            return
        if self.inspections == 1:
            yield from self._suspects.values()
        yield from self.ledger.run(Check.SHUFFLING, self._sorted_batches)
        yield from self.ledger.run(Check.REACH, self._reach.check, self.passes, self._has_cause)
        yield from self.ledger.run(Check.CURVE, self._verdict)
        if self._suspects or self.kinds:
            self.ledger.skip_the_rest("a finding above comes first")

    def _verdict(self) -> Iterator[Finding]:
        if self.has_rivals:
            raise CannotCheck("several lines call backward()")
        if self._has_cause:
            raise CannotCheck("a finding above comes first")
        (progress,) = self.progress.values()
        if self.movement.has_new_leaves:  # such passes are for the gradient of an input
            self.movement.wasted = 0
        updates = self.movement.updates * max(1, self.passes / FOLLOWED)
        if verdict := progress.verdict(self.movement, int(updates)):
            yield verdict
