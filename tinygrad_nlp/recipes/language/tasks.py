"""Language modelling as a task for the training loop: batches of token windows, and their loss."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.models import Llama, Transformer
from tinygrad_nlp.nn.functional import cross_entropy
from tinygrad_nlp.random import numpy_rng, seeded
from tinygrad_nlp.recipes.checkpoints import Output
from tinygrad_nlp.recipes.language.corpora import Encoded
from tinygrad_nlp.recipes.language.language_model import LanguageModel
from tinygrad_nlp.recipes.language.networks import build_network, numbers_for_a_window
from tinygrad_nlp.recipes.language.predictors import predictor_of
from tinygrad_nlp.recipes.language.settings import Settings
from tinygrad_nlp.recipes.settings import check_memory
from tinygrad_nlp.recipes.training import COPIES_IN_TRAINING, Task, resumable_losses
from tinygrad_nlp.support.dtypes import Array

USUAL_HEAD_WIDTH = 64  # only used to estimate memory


class LanguageTask(Task):
    model: nn.Module
    language_model: LanguageModel

    def __init__(self, data: Encoded, context: int, batch_size: int) -> None:
        self.data, self.ids = data, data.ids["train"]
        self.length = min(context, len(self.ids) - 1)
        windows = (len(self.ids) - 1) // self.length
        self.batch_size = min(batch_size, windows)
        self.steps_per_epoch = windows // self.batch_size

    def validate(self) -> dict[str, float]:
        evaluation = self.data.evaluate(self.language_model, "validation")
        return {"loss": evaluation.loss, "perplexity": evaluation.perplexity}

    def finish(self, output: Output | None) -> None:
        if output:
            self.language_model._save(output.path, output.identity)

    def _starts(self, shuffle: bool) -> Array:
        """The position at which each window of an epoch starts, with the shape (steps, batch)."""
        count = self.batch_size * self.steps_per_epoch
        spare = len(self.ids) - 1 - count * self.length
        starts: Array = numpy_rng().integers(spare + 1) + self.length * np.arange(count)
        starts = numpy_rng().permutation(starts) if shuffle else starts
        return starts.reshape(self.batch_size, -1).T

    def _loss(self, starts: Array, state: Any = None) -> tuple[Tensor, Any]:
        window = wrap(self.ids[starts[:, None] + np.arange(self.length + 1)])
        scores, state = self.model(window[:, :-1], state)
        return cross_entropy(scores.flatten(0, 1), window[:, 1:].flatten()), state


class FromScratchTask(LanguageTask):
    def __init__(self, data: Encoded, s: Settings) -> None:
        super().__init__(data, s.context, s.batch_size)
        heads = s.heads if s.model == "transformer" else 0
        numbers = numbers_for_a_window(self.length, data.vocab_size, s.dim, s.layers, heads)
        check_memory(self.batch_size * numbers, "Lower --batch-size or --context.")
        with seeded(s.seed):
            self.model = network = build_network(s, data.vocab_size, COPIES_IN_TRAINING)
        self.family = predictor_of(network)
        self.family.start_from(np.bincount(self.ids, minlength=data.vocab_size) + 1)
        self.language_model = LanguageModel(network, data.codec, s)

    def losses(self, done: int = 0) -> Iterator[Tensor]:
        """The loss of each batch of one epoch.

        For a recurrent model, each row continues the text of the same row in the previous batch.
        For a transformer, the windows are shuffled.
        """
        is_recurrent, state = self.family.carries_state, None
        for starts in self._starts(shuffle=not is_recurrent):
            loss, state = self._loss(starts, state if is_recurrent else None)
            yield loss


class FineTuningTask(LanguageTask):
    resumes_within_an_epoch = True

    def __init__(self, data: Encoded, s: Settings, pretrained: LanguageModel) -> None:
        network = pretrained.model
        assert isinstance(network, Transformer | Llama)
        super().__init__(data, min(s.context, network.context), s.batch_size)
        self.model, self.language_model = network, pretrained

        weights = COPIES_IN_TRAINING * sum(weight.numel() for weight in network.parameters())
        check_memory(weights, "Use a smaller model.")
        dim, layers = network.tokens.embedding_dim, len(network.blocks)
        heads = dim // USUAL_HEAD_WIDTH
        numbers = numbers_for_a_window(self.length, data.vocab_size, dim, layers, heads)
        check_memory(weights + self.batch_size * numbers, "Lower --batch-size or --context.")

    def losses(self, done: int = 0) -> Iterator[Tensor]:
        batches = list(self._starts(shuffle=True))
        return resumable_losses(lambda starts: self._loss(starts)[0], batches, done)
