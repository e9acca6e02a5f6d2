"""Building and initialising the network of a classifier that is trained from scratch."""

from typing import Any, TypeAlias

import numpy as np

from tinygrad_nlp import models, nn
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.models.pooled import padded
from tinygrad_nlp.random import seeded
from tinygrad_nlp.recipes.classification.encoding import Encoded
from tinygrad_nlp.recipes.classification.settings import Settings
from tinygrad_nlp.recipes.settings import Own, check_memory
from tinygrad_nlp.recipes.training import COPIES_IN_TRAINING
from tinygrad_nlp.support.dtypes import Array

BuiltIn: TypeAlias = models.CBOW | models.DeepCBOW | models.BiLSTM
Model: TypeAlias = BuiltIn | models.PooledClassifier


class OnPaddedIds(nn.Module):
    """Gives a user's own network the texts as (batch, length), padded with id 0."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, ids: Tensor, offsets: Tensor) -> Tensor:
        scores: Tensor = self.network(padded(ids, offsets)[0])
        return scores


def new_model(encoded: Encoded, settings: Settings, prior_scores: Array) -> Model:
    """The model as training begins, with any pretrained embeddings and TF-IDF weights."""
    vocabulary, vectors, train = encoded.vocabulary, encoded.pretrained, encoded.documents["train"]
    if isinstance(settings.model, Own):
        with seeded(settings.seed):
            own: Any = OnPaddedIds(settings.model.make(len(vocabulary), len(prior_scores)))
        return own  # type: ignore[no-any-return]
    dim = settings.dim if vectors is None else vectors.table.shape[1]
    if encoded.start is not None:  # it may have the width of --vectors that are not read again
        dim = encoded.start.model.embedding.weight.shape[1]
    model = build_model(settings, len(vocabulary), dim, len(prior_scores), COPIES_IN_TRAINING)
    model.output.get_parameter("bias").array[:] += prior_scores
    if vectors is not None:
        known = [token for token in vocabulary.tokens if token in vectors.rows]
        rows = [vectors.rows[token] for token in known]
        model.embedding.weight.array[vocabulary.encode(known)] = vectors.table[rows]
    model.embedding.requires_grad_(not settings.freeze)
    if isinstance(model.embedding, models.TfidfBag):
        model.embedding.fit(wrap(train.ids), wrap(train.bounds[:-1]))
        model.embedding.idf.array[vocabulary.unk_id] = 0  # or unknown words would count the most
    return model


def build_model(
    settings: Settings, vocab_size: int, dim: int, classes: int, copies: int
) -> BuiltIn:
    """The untrained model, if `copies` of its weights fit in memory."""
    s = settings
    hidden = s.hidden_dim * (dim + (s.hidden_layers - 1) * s.hidden_dim + classes)
    if s.model == "lstm":
        hidden = 8 * s.hidden_dim * (dim + 3 * s.hidden_layers * s.hidden_dim)
    weights = (vocab_size + classes) * dim + (0 if s.model == "cbow" else hidden)
    check_memory(copies * weights, "Lower --dim or --hidden-dim, or raise --min-freq.")

    bag = {"pooling": s.pooling, "sparse": s.sparse}
    deep = {"hidden_dim": s.hidden_dim, "hidden_layers": s.hidden_layers, "dropout": s.dropout}
    kinds: dict[str, tuple[type[BuiltIn], dict[str, Any]]] = {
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
            # With long, orthogonal rows, the output layer has little to learn. One learning rate
            # then suits two classes or a hundred.
            rows = nn.init.orthogonal_(model.output.weight).array
            length = 3 if classes == 2 else 4  # with two classes, both rows add to one margin
            rows *= length / np.linalg.norm(rows, axis=1, keepdims=True)
    # A rare word gets few updates, so a large random start would stay in its vector as noise.
    model.embedding.weight.data *= s.init_scale
    return model


def set_embeddings(model: Model, table: Array) -> None:
    model.embedding.weight = nn.Parameter(wrap(table))
    model.embedding.num_embeddings = len(table)
    if isinstance(bag := model.embedding, models.TfidfBag):  # a new word gets the highest IDF
        idf = bag.idf.array[: len(table)]
        bag.idf = wrap(np.pad(idf, (0, len(table) - len(idf)), "maximum"))
