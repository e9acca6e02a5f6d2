"""The training loop that every task shares. `examples/train_cbow.py` has a minimal version."""

import copy
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from tinygrad_nlp import nn, optim
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import enable_grad
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.random import numpy_rng, seeded
from tinygrad_nlp.recipes.checkpoints import Output
from tinygrad_nlp.recipes.progress import progress_bar
from tinygrad_nlp.recipes.settings import TrainingSettings
from tinygrad_nlp.recipes.stopping import Stopping
from tinygrad_nlp.support.dtypes import Array

log = logging.getLogger(__name__)

# Weights, gradients, two moments and the best weights so far, and a checkpoint being written.
COPIES_IN_TRAINING = 9
SECONDS_BETWEEN_CHECKPOINTS = 60  # within an epoch


class Diverged(InputError):
    """The loss became NaN or infinite."""


class Task(Protocol):
    model: nn.Module
    steps_per_epoch: int
    resumes_within_an_epoch: bool = False

    def parameters(self) -> Any:
        """What the optimizer is given."""
        return self.model.parameters()

    def losses(self, done: int = 0) -> Iterator[Tensor]:
        """One epoch: the loss of each batch in turn, after the first `done` if it is resumed."""

    def validate(self) -> dict[str, float]:
        """Scores on held-out data. They include "loss"."""

    def finish(self, output: Output | None) -> None:
        """The model has its best weights now. Write its file, if there is to be one."""


@dataclass
class Run:
    """How far training has come. With the optimizer's state, it is all that a checkpoint holds."""

    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    losses: list[float] = field(default_factory=list)  # of the epoch that is under way


def fit(
    task: Task,
    settings: TrainingSettings,
    stopping: Stopping,
    output: Output | None,
    progress: bool,
) -> Run:
    """Train `task.model`, and leave it with the weights of its best epoch on validation data."""
    model, schedule = task.model, _make_schedule(task, settings, stopping)
    parts: dict[str, Any] = {"model": model, "optimizer": schedule.optimizer, "schedule": schedule}
    if output:  # a checkpoint holds them at least twice
        output.check_room(2 * sum(weight.array.nbytes for weight in model.parameters()))
    run = Run(**output.restore(parts)) if output else Run()
    steps = None if stopping.patience else stopping.epochs * task.steps_per_epoch

    done = len(run.history) * task.steps_per_epoch + len(run.losses)
    with progress_bar("Training", steps, progress, done) as advance:
        saved_at = time.monotonic()

        def after_step() -> None:
            nonlocal saved_at
            advance()
            is_due = time.monotonic() - saved_at >= SECONDS_BETWEEN_CHECKPOINTS
            if output and task.resumes_within_an_epoch and is_due:
                output.checkpoint(parts, vars(run))
                saved_at = time.monotonic()

        while not stopping.is_over(run.history):
            epoch = len(run.history) + 1
            title = f"Epoch {epoch}" + ("" if stopping.patience else f"/{stopping.epochs}")
            advance(0, description=title)
            train_loss = _train_one_epoch(task, schedule, settings, epoch, after_step, run.losses)
            run.losses = []
            scores = {f"validation_{name}": value for name, value in task.validate().items()}
            if not all(map(math.isfinite, [train_loss, *scores.values()])):
                raise _diverged(task, run, settings, output)

            run.history.append({"epoch": epoch, "train_loss": train_loss, **scores})
            if stopping.best_epoch(run.history) == epoch:
                run.best_epoch, run.best_weights = epoch, copy.deepcopy(model.state_dict())
            if output and not stopping.is_over(run.history):
                output.checkpoint(parts, vars(run))
            if progress:
                log.info(f"{title}: {_describe(run.history[-1])}")

    model.load_state_dict(run.best_weights)
    return run


def refit(
    task: Task, settings: TrainingSettings, stopping: Stopping, epochs: int, progress: bool
) -> bool:
    """Repeat the first `epochs` of `fit`, with nothing held out. False if the loss became NaN."""
    schedule = _make_schedule(task, settings, stopping)
    with progress_bar("Training again", epochs * task.steps_per_epoch, progress) as advance:
        losses = (
            _train_one_epoch(task, schedule, settings, n + 1, advance, []) for n in range(epochs)
        )
        return all(map(math.isfinite, losses))


def finish(task: Task, output: Output | None) -> None:
    task.finish(output)
    if output:
        output.discard_checkpoint()


def resumable_losses(
    loss_of: Callable[[Array], Tensor], batches: Sequence[Array], done: int
) -> Iterator[Tensor]:
    """The loss of each batch after the first `done`.

    Each step has its own random seed, so training that resumes at any step gets the same dropout.
    """
    seeds = numpy_rng().integers(2**63, size=len(batches))
    for batch, seed in zip(batches[done:], seeds[done:]):
        with seeded(seed):
            loss = loss_of(batch)
        yield loss


def _train_one_epoch(
    task: Task,
    schedule: optim.lr_scheduler.LRScheduler,
    settings: TrainingSettings,
    epoch: int,
    after_step: Callable[[], None],
    losses: list[float],
) -> float:
    """Adds each step's loss to `losses`, and returns their mean. It stops at a NaN."""
    optimizer = schedule.optimizer
    task.model.train()
    # Each epoch has its own seed, so a resumed run gets the same random numbers as a whole one.
    with seeded(settings.seed + epoch * 0x9E3779B97F4A7C15), enable_grad():
        for loss in task.losses(len(losses)):
            losses.append(loss.item())
            if not math.isfinite(losses[-1]):
                break
            loss.backward()
            if settings.clip:
                nn.utils.clip_grad_norm_(task.model.parameters(), settings.clip)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            after_step()
    task.model.eval()
    task.model.zero_grad()
    return sum(losses) / task.steps_per_epoch


def _make_schedule(
    task: Task, settings: TrainingSettings, stopping: Stopping
) -> optim.lr_scheduler.LRScheduler:
    steps = stopping.epochs * task.steps_per_epoch
    optimizer = settings._optimizer(task.parameters())
    warmup_steps = round(settings.warmup * steps)
    return optim.lr_scheduler.WarmupDecayLR(optimizer, warmup_steps, steps, settings.schedule)


def _diverged(task: Task, run: Run, settings: TrainingSettings, output: Output | None) -> Diverged:
    kept = ""
    if run.best_epoch and output:
        task.model.load_state_dict(run.best_weights)
        finish(task, output)
        kept = f" The best model so far, from epoch {run.best_epoch}, is in {output.path}."
    return Diverged(
        f"the loss became NaN or infinite in epoch {len(run.history) + 1}.{kept} "
        f"Try a lower learning rate, such as --lr {min(settings.lr / 10, 0.01):g}."
    )


def _describe(record: dict[str, float]) -> str:
    scores = [
        f"{name.replace('_', ' ')} {value:{'.2%' if name.endswith(('accuracy', 'f1')) else '.4f'}}"
        for name, value in record.items()
        if name != "epoch"
    ]
    return ", ".join(scores)
