"""Fine-tuning a pretrained model: all of its weights, or with `freeze` only the output layer."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.engine.grad_mode import no_grad
from tinygrad_nlp.random import numpy_rng
from tinygrad_nlp.recipes.classification.encoding import Encoded
from tinygrad_nlp.recipes.classification.evaluation import Evaluation
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.classification.task import ClassificationTask
from tinygrad_nlp.recipes.stopping import History, Stopping
from tinygrad_nlp.recipes.training import resumable_losses
from tinygrad_nlp.support.dtypes import Array

SORTED_TOGETHER = 50  # batches. More would save little padding, and repeat the same batches.
STEPS_FOR_A_LABEL, MOST_EPOCHS = 12, 20
CONFIDENCE_GAP = 0.2  # in a model that has trained long enough, confidence is close to accuracy


class FineTuningTask(ClassificationTask):
    resumes_within_an_epoch = True

    def parameters(self) -> Any:
        """The head is new, and must learn much faster than the body."""
        body, head = (list(part.parameters()) for part in self.model.children())
        return [{"params": body}, {"params": head, "lr": self.settings.head_lr}]

    def stopping(self) -> Stopping:
        """Not by the loss: overconfidence raises it while the accuracy still improves."""
        steps = max(self.settings.min_steps, STEPS_FOR_A_LABEL * len(self.labelling.labels))
        epochs = self.settings.epochs or min(math.ceil(steps / self.steps_per_epoch), MOST_EPOCHS)
        return Stopping(epochs, self._chosen_score() or self.labelling.score)

    def sign_of_stopping_early(self, history: History, validation: Evaluation) -> str | None:
        """Look for low confidence, since a new output layer learns to be confident last.

        A best last epoch means nothing here. It is normal when the learning rate decays to 0.
        """
        sure_enough = validation.micro_f1 * (1 - self.settings.label_smoothing) - CONFIDENCE_GAP
        if validation.confidence >= sure_enough:
            return None
        score = "accuracy" if validation.threshold is None else "micro-F1"
        return (
            f"Training stopped early: the validation {score} is {validation.micro_f1:.0%}, but the "
            f"model is only {validation.confidence:.0%} confident on average, so its probabilities "
            "are too low"
        )

    def losses(self, done: int = 0) -> Iterator[Tensor]:
        return resumable_losses(self._loss_in_pieces, self._batches_of_similar_length(), done)

    def _batches_of_similar_length(self) -> list[Array]:
        lengths, size = np.diff(self.encoded.documents["train"].bounds), self.settings.batch_size
        order = numpy_rng().permutation(len(lengths))
        order = order[
            np.lexsort([lengths[order], np.arange(len(order)) // (SORTED_TOGETHER * size)])
        ]
        batches = np.split(order, range(size, len(order), size))
        return [batches[at] for at in numpy_rng().permutation(len(batches))]

    def _loss_in_pieces(self, rows: Array) -> Tensor:
        """Gradient accumulation: each piece but the last runs backward now, to free its graph."""
        documents, total = self.encoded.documents["train"], 0.0
        *others, last = (rows[p] for p in self.family.pieces(np.diff(documents.bounds)[rows]))

        def weight(part: Array) -> float:
            return self.labelling.weight_of(self.targets[part], self.class_weights)

        def share_of(piece: Array) -> Tensor:
            loss = self._loss(self.model(*documents.batch(piece)), piece)
            return loss * (weight(piece) / weight(rows))

        for piece in others:
            (loss := share_of(piece)).backward()
            total += loss.item()
        return share_of(last) + total


class FrozenTask(ClassificationTask):
    """Logistic regression on the pooled vectors. The loop and its checkpoints see only the head."""

    def __init__(self, encoded: Encoded, settings: Settings) -> None:
        super().__init__(encoded, settings)
        self.model.eval()  # the loop sets only the head's mode
        self.model = self.model.get_submodule("head")

    def _training_scores(self, rows: Array) -> Tensor:
        scores: Tensor = self.model(wrap(self.encoded.pooled["train"][rows]))
        return scores

    @no_grad()
    def _scores(self, split: str) -> Tensor:
        scores: Tensor = self.model.eval()(wrap(self.encoded.pooled[split]))
        return scores


def task_for(encoded: Encoded, settings: Settings) -> ClassificationTask:
    tasks = {"from scratch": ClassificationTask, "fine-tuned": FineTuningTask, "frozen": FrozenTask}
    return tasks[settings._family](encoded, settings)
