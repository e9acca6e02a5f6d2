"""The training loop that every task shares. `examples/train_cbow.py` is the same loop, bare."""

import copy
import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from tinygrad_nlp import nn, optim
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import enable_grad
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.random import seeded
from tinygrad_nlp.recipes.checkpoints import Output
from tinygrad_nlp.recipes.progress import progress_bar
from tinygrad_nlp.recipes.settings import OPTIMIZERS, TrainingSettings

log = logging.getLogger(__name__)

# Weights, gradients, two moments and the best weights so far, and a checkpoint on its way out.
COPIES_IN_TRAINING = 9


class Diverged(InputError):
    """The loss became NaN or infinite."""


class Task(Protocol):
    model: nn.Module
    steps_per_epoch: int

    def losses(self) -> Iterator[Tensor]:
        """One epoch: the loss of each batch in turn."""

    def validate(self) -> dict[str, float]:
        """Scores on held-out data. They include "loss", and "accuracy" where there is one."""

    def finish(self, output: Output | None) -> None:
        """The model has its best weights now. Write its file, if there is to be one."""


@dataclass
class Run:
    """How far training has come. With the optimizer's state, it is all that a checkpoint holds."""

    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    best_weights: dict[str, Tensor] = field(default_factory=dict)


def fit(task: Task, settings: TrainingSettings, output: Output | None, progress: bool) -> Run:
    """Train `task.model`, and leave it with the weights of its best epoch on validation data."""
    model, steps = task.model, settings.epochs * task.steps_per_epoch
    optimizer = _make_optimizer(model, settings)
    warmup_steps = round(settings.warmup * steps)
    schedule = optim.lr_scheduler.WarmupDecayLR(optimizer, warmup_steps, steps, settings.schedule)
    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "schedule": schedule}
    run = Run(**output.restore(parts)) if output else Run()

    with progress_bar("Training", steps, progress) as advance:
        advance(len(run.history) * task.steps_per_epoch)
        for epoch in range(len(run.history) + 1, settings.epochs + 1):
            advance(0, description=f"Epoch {epoch}/{settings.epochs}")
            # With a stream for each epoch, a resumed run draws what an unbroken one would.
            with seeded(settings.seed + epoch * 0x9E3779B97F4A7C15), enable_grad():
                train_loss = _train_one_epoch(task, schedule, settings.clip, advance)
            scores = {f"validation_{name}": value for name, value in task.validate().items()}
            if not all(map(math.isfinite, [train_loss, *scores.values()])):
                raise _diverged(task, run, settings, output)

            run.history.append({"epoch": epoch, "train_loss": train_loss, **scores})
            if max(run.history, key=_merit) is run.history[-1]:
                run.best_epoch, run.best_weights = epoch, copy.deepcopy(model.state_dict())
            if output and epoch < settings.epochs:
                output.checkpoint(parts, vars(run))
            if progress:
                log.info(_describe(run.history[-1], settings.epochs))

    _keep_best(task, run, output)
    return run


def _train_one_epoch(
    task: Task, schedule: optim.lr_scheduler.LRScheduler, clip: float, advance: Callable[[], None]
) -> float:
    """Returns the mean loss, or the first one that is not finite."""
    optimizer, total = schedule.optimizer, 0.0
    task.model.train()
    for loss in task.losses():
        total += loss.item()
        if not math.isfinite(total):
            break
        optimizer.zero_grad()
        loss.backward()
        if clip:
            nn.utils.clip_grad_norm_(task.model.parameters(), clip)
        optimizer.step()
        schedule.step()
        advance()
    task.model.eval()
    task.model.zero_grad()
    return total / task.steps_per_epoch


def _make_optimizer(model: nn.Module, settings: TrainingSettings) -> optim.Optimizer:
    momentum = {"momentum": settings.momentum} if settings.momentum else {}
    optimizer: optim.Optimizer = OPTIMIZERS[settings.optimizer](
        model.parameters(), lr=settings.lr, weight_decay=settings.weight_decay, **momentum
    )
    return optimizer


def _merit(record: dict[str, float]) -> tuple[float, float]:
    return record.get("validation_accuracy", 0), -record["validation_loss"]


def _keep_best(task: Task, run: Run, output: Output | None) -> None:
    task.model.load_state_dict(run.best_weights)
    task.finish(output)
    if output:
        output.discard_checkpoint()


def _diverged(task: Task, run: Run, settings: TrainingSettings, output: Output | None) -> Diverged:
    kept = ""
    if run.best_epoch and output:
        _keep_best(task, run, output)
        kept = f" The best model so far, from epoch {run.best_epoch}, is in {output.path}."
    return Diverged(
        f"the loss became NaN or infinite in epoch {len(run.history) + 1}.{kept} "
        f"Try a lower learning rate, such as --lr {min(settings.lr / 10, 0.01):g}."
    )


def _describe(record: dict[str, float], epochs: int) -> str:
    scores = [
        f"{name.replace('_', ' ')} {value:{'.2%' if name.endswith('accuracy') else '.4f'}}"
        for name, value in record.items()
        if name != "epoch"
    ]
    return f"Epoch {record['epoch']}/{epochs}: {', '.join(scores)}"
