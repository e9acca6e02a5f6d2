"""The three families of classifiers: trained from scratch, fine-tuned, and frozen.

Each family is a class that says how its models tokenize text, and how they are built, batched and
stored. The rest of the recipe calls these methods, and need not know which model it has.
"""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.api.functions import cat
from tinygrad_nlp.data import Dataset, ReadOptions
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.engine.grad_mode import no_grad
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.loading import with_its_head
from tinygrad_nlp.models import PooledClassifier
from tinygrad_nlp.models.pooled import Body, Standardizer
from tinygrad_nlp.random import without_draws
from tinygrad_nlp.recipes.classification import bodies, encoding, networks
from tinygrad_nlp.recipes.classification.encoding import Encoded, Start, TextCutter
from tinygrad_nlp.recipes.classification.networks import Model
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.model_file import strings
from tinygrad_nlp.recipes.progress import progress_bar
from tinygrad_nlp.recipes.settings import check_memory
from tinygrad_nlp.recipes.training import COPIES_IN_TRAINING
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.text import Documents, Vocabulary

SCORING_BATCH = 256
TOKENS_AT_ONCE = 1536  # with padding. This bounds a pretrained model's memory, for any texts.


class FromScratch:
    """The bags of words, the LSTM, and a user's own network."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def prepare_to_resume(self, out: PathLike | None, resume: bool) -> None:
        """Called before `encode`, with the arguments of `train`."""

    def check_texts(self, dataset: Dataset) -> None:
        """Called before any model is loaded."""
        if dataset.train.has_pairs:
            raise InputError(
                f"{self.settings.model} reads single texts, and --pair-column needs a pretrained "
                "--model. To join the two columns into one text, repeat --text-column."
            )

    def cutter(self, vocabulary: Any) -> TextCutter:
        return TextCutter(self.settings)

    def encode(self, dataset: Dataset, progress: bool, start: Start | None = None) -> Encoded:
        return encoding.encode(dataset, self.settings, start)

    def new_model(self, encoded: Encoded, prior_scores: Array) -> Model:
        return networks.new_model(encoded, self.settings, prior_scores)

    def word_dropout(self) -> float:
        """The fraction of tokens that the training loop must drop. DAN drops words itself."""
        return 0 if self.settings.model == "dan" else self.settings.word_dropout

    def pieces(self, lengths: Array) -> list[Array]:
        """Which of these texts go through the network together."""
        return np.split(np.arange(len(lengths)), range(SCORING_BATCH, len(lengths), SCORING_BATCH))

    def stored(self, vocabulary: Any) -> Any:
        """What a model file holds beside the weights."""
        return vocabulary.tokens

    def restore(
        self, stored: Any, weights: Mapping[str, Tensor], classes: int
    ) -> tuple[Model, Vocabulary]:
        """A network that `weights` will fit, and its vocabulary."""
        vocabulary, table = Vocabulary(strings(stored)), weights["embedding.weight"].float()
        if len(table) != len(vocabulary):
            raise ValueError("the vocabulary and the embeddings differ in length")
        model = networks.build_model(self.settings, 2, table.shape[1], classes, copies=2)
        networks.set_embeddings(model, table.array)
        return model, vocabulary

    @no_grad()
    def run(self, network: Callable[..., Tensor], documents: Documents) -> Tensor:
        """The network's output for each text, in order."""
        pieces = self.pieces(np.diff(documents.bounds))
        outputs = cat([network(*documents.batch(rows)) for rows in pieces])
        return outputs[np.argsort(np.concatenate(pieces))]


class FineTuned(FromScratch):
    """A pretrained body under a new output layer."""

    _is_plain = False

    def prepare_to_resume(self, out: PathLike | None, resume: bool) -> None:
        self._is_plain = bodies.resumes_a_plain_run(out, resume)

    def check_texts(self, dataset: Dataset) -> None:
        bodies.point_out_joined_columns(dataset.read or ReadOptions())

    def cutter(self, vocabulary: Any) -> TextCutter:
        return bodies.BodysCutter(self.settings, vocabulary)

    def encode(self, dataset: Dataset, progress: bool, start: Start | None = None) -> Encoded:
        if start is None:
            body, vocabulary = bodies.load_body(self.settings.model, self._is_plain)
        else:
            body, vocabulary = start.model.body, start.vocabulary
        if dataset.train.has_pairs:
            vocabulary.check_pairs(self.settings.model)
        cut, documents, unknown = self.cutter(vocabulary), {}, {}
        for name, split in dataset.splits.items():
            documents[name], unknown[name] = cut.encode(split.texts, vocabulary)
        encoded = Encoded(
            dataset, vocabulary, documents, unknown, cut.truncated, None, None, body=body.eval()
        )
        encoded = replace(encoded, cutting=vocabulary.fingerprint(), start=start)
        cut.report_truncation()
        encoded.report_unknown_tokens()
        if not self.settings._refits(dataset):
            return encoded
        whole = encoding.with_validation_rows(dataset)
        again = documents | {
            "train": self.cutter(vocabulary).encode(whole.train.texts, vocabulary)[0]
        }
        return replace(encoded, for_refit=replace(encoded, dataset=whole, documents=again))

    def new_model(self, encoded: Encoded, prior_scores: Array) -> Model:
        assert encoded.body
        weights = sum(weight.numel() for weight in encoded.body.parameters())
        check_memory(COPIES_IN_TRAINING * weights, "Use --freeze, or a smaller model.")
        model = self._with_new_head(copy.deepcopy(encoded.body), encoded.vocabulary, prior_scores)
        model.embedding.sparse = self.settings.sparse
        return model

    def pieces(self, lengths: Array) -> list[Array]:
        """Group texts of similar length, so that they need little padding."""
        pieces, rows = [], np.argsort(-lengths, stable=True)
        while len(rows):
            fit = max(TOKENS_AT_ONCE // max(lengths[rows[0]], 1), 1)
            size = math.ceil(len(rows) / math.ceil(len(rows) / fit))  # no last piece of one or two
            pieces.append(rows[:size])
            rows = rows[size:]
        return pieces

    def stored(self, vocabulary: Any) -> Any:
        return vocabulary.description

    def restore(
        self, stored: Any, weights: Mapping[str, Tensor], classes: int
    ) -> tuple[Model, Vocabulary]:
        vocabulary = bodies.restore_vocabulary(stored)
        model = self._with_new_head(vocabulary.blank_body(), vocabulary, np.zeros(classes))
        return model, vocabulary

    def _with_new_head(self, body: Body, vocabulary: Any, prior_scores: Array) -> PooledClassifier:
        if vocabulary.description.get("has_its_own_head"):
            return with_its_head(body, vocabulary.description["config"], len(prior_scores))
        dim = body.tokens.embedding_dim
        with without_draws():  # zeros: gradients through random weights would damage the body
            output = nn.Linear(dim, len(prior_scores))
        output.get_parameter("bias").array[:] = prior_scores
        head = nn.Sequential(*self._before_output(dim), output)
        return PooledClassifier(body, head, vocabulary.pooling)

    def _before_output(self, dim: int) -> list[nn.Module]:
        return []


class Frozen(FineTuned):
    """The body stays as it is, so each text needs to go through it only once."""

    def encode(self, dataset: Dataset, progress: bool, start: Start | None = None) -> Encoded:
        encoded = super().encode(dataset, progress, start)
        assert encoded.body
        assert isinstance(encoded.vocabulary, bodies.BodysVocabulary)
        pool = PooledClassifier(encoded.body, nn.Identity(), encoded.vocabulary.pooling).pool
        with progress_bar("Encoding", sum(map(len, dataset.splits.values())), progress) as advance:

            def counted_pool(
                ids: Tensor, offsets: Tensor, segments: Tensor | None = None
            ) -> Tensor:
                advance(len(offsets))
                return pool(ids, offsets, segments)

            pooled = {n: self.run(counted_pool, d).array for n, d in encoded.documents.items()}
        both = pooled | {"train": np.concatenate([pooled["train"], pooled["validation"]])}
        for_refit = encoded.for_refit and replace(encoded.for_refit, pooled=both)
        return replace(encoded, pooled=pooled, for_refit=for_refit)

    def new_model(self, encoded: Encoded, prior_scores: Array) -> Model:
        assert encoded.body
        model = self._with_new_head(encoded.body, encoded.vocabulary, prior_scores)
        model.head.get_submodule("0").fit(wrap(encoded.pooled["train"]))
        return model

    def _before_output(self, dim: int) -> list[nn.Module]:
        return [Standardizer(dim), nn.Dropout(self.settings.dropout)]


def family_of(settings: Settings) -> FromScratch:
    families = {"from scratch": FromScratch, "fine-tuned": FineTuned, "frozen": Frozen}
    return families[settings._family](settings)
