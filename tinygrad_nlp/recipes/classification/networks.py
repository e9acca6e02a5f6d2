"""The network that a classifier's settings describe."""

from typing import Any, TypeAlias

import numpy as np

from tinygrad_nlp import models, nn
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.random import seeded
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.settings import check_memory
from tinygrad_nlp.support.dtypes import Array

Model: TypeAlias = models.CBOW | models.DeepCBOW | models.BiLSTM


class OnPaddedIds(nn.Module):
    """Gives a user's own network the texts as (batch, length), padded with id 0."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, ids: Tensor, offsets: Tensor) -> Tensor:
        lengths = np.diff(offsets.array, append=len(ids))
        padded = np.zeros((len(lengths), max(lengths.max(), 1)), np.int64)
        padded[np.arange(padded.shape[1]) < lengths[:, None]] = ids.array
        scores: Tensor = self.network(wrap(padded))
        return scores


def build_model(settings: Settings, vocab_size: int, dim: int, classes: int, copies: int) -> Model:
    """The untrained model, if `copies` of its weights fit in memory."""
    s = settings
    hidden = s.hidden_dim * (dim + (s.hidden_layers - 1) * s.hidden_dim + classes)
    if s.model == "lstm":
        hidden = 8 * s.hidden_dim * (dim + 3 * s.hidden_layers * s.hidden_dim)
    weights = (vocab_size + classes) * dim + (0 if s.model == "cbow" else hidden)
    check_memory(copies * weights, "Lower --dim or --hidden-dim, or raise --min-freq.")

    bag = {"pooling": s.pooling, "sparse": s.sparse}
    deep = {"hidden_dim": s.hidden_dim, "hidden_layers": s.hidden_layers, "dropout": s.dropout}
    kinds: dict[str, tuple[type[Model], dict[str, Any]]] = {
        "cbow": (models.CBOW, bag),
        "deep-cbow": (models.DeepCBOW, {**bag, **deep, "activation": s.activation}),
        "dan": (
            models.DAN,
            {**bag, **deep, "activation": s.activation, "word_dropout": s.word_dropout},
        ),
        "lstm": (models.BiLSTM, {**bag, **deep}),
    }
    kind, options = kinds[s.model]
    with seeded(s.seed):
        model = kind(vocab_size, classes, dim, **options)
        if s.pooling == "tfidf":
            # With a long row for each class, at right angles to the others, this layer has little
            # to learn, and one rate suits two classes or a hundred.
            rows = nn.init.orthogonal_(model.output.weight).array
            length = 3 if classes == 2 else 4  # two rows both work on the same one margin
            rows *= length / np.linalg.norm(rows, axis=1, keepdims=True)
    # A rare word gets few updates, so a large random start would stay in its vector as noise.
    model.embedding.weight.data *= s.init_scale
    return model


def set_embeddings(model: Model, table: Array) -> None:
    model.embedding.weight = nn.Parameter(wrap(table))
    model.embedding.num_embeddings = len(table)
    if isinstance(bag := model.embedding, models.TfidfBag):  # a new word is as rare as any
        idf = bag.idf.array[: len(table)]
        bag.idf = wrap(np.pad(idf, (0, len(table) - len(idf)), "maximum"))
