"""Explaining one prediction: how much each token raises or lowers the score of a label."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.api.creation import arange, tensor
from tinygrad_nlp.autograd import grad
from tinygrad_nlp.data import Split
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import enable_grad
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models import TfidfBag
from tinygrad_nlp.recipes.classification.classifier import Classifier
from tinygrad_nlp.recipes.classification.families import family_of
from tinygrad_nlp.recipes.classification.networks import Model, set_embeddings
from tinygrad_nlp.recipes.modes import evaluating
from tinygrad_nlp.support.display import MAX_ROWS, Report, Table, displays
from tinygrad_nlp.support.dtypes import Array

PATH_STEPS = 200
BAR_WIDTH = 20


@dataclass(frozen=True)
class TokenPush:
    token: str
    id: int
    known: bool
    embedding: list[float]
    push: float  # towards the predicted label if positive, and towards its rival if negative


@dataclass(frozen=True)
class Explanation:
    """The result of `explain_prediction`: why a classifier gives `text` its `label`.

    `scores` are the logits, and `pooled` is the vector that stands for the whole text. `rival`
    is the most likely label other than `label`. `margin` is the logit of `label` minus the logit
    of `rival`.

    Each of `tokens` has a `push`, which is that token's contribution to the margin. `baseline` is
    the margin if every embedding were zero. The baseline plus all pushes is about the margin.

    For a multi-label classifier, the rival is "not this label", which has a logit of 0.
    """

    text: str
    tokens: list[TokenPush]
    pooled: list[float]
    scores: dict[str, float]
    probabilities: dict[str, float]
    label: str
    rival: str
    margin: float
    baseline: float  # the margin if every embedding were zero

    def _report(self, scoring: str = "Scores (logits) and probabilities.") -> Report:
        side = "above" if self.margin >= 0 else "below"
        return [
            "1. Tokens, ids and embeddings. "
            f"A push is how much a token favours {self.label!r} (+) or {self.rival!r} (-).",
            self._table_of_tokens(),
            f"2. The pooled vector, of {len(self.pooled)} numbers: {_first_values(self.pooled)}",
            "",
            f"3. {scoring}",
            self._table_of_labels(),
            f"The score of {self.label!r} is {abs(self.margin):.3f} {side} that of {self.rival!r}.",
            f"The tokens give about {sum(each.push for each in self.tokens):+.3f} of this "
            f"difference, and the biases give {self.baseline:+.3f}.",
        ]

    def _table_of_tokens(self) -> Table:
        largest = max((abs(each.push) for each in self.tokens), default=0) or 1
        rows = []
        for each in self.tokens:
            token = repr(each.token) + ("" if each.known else " (unknown)")
            bar = ("-" if each.push < 0 else "+") * round(BAR_WIDTH * abs(each.push) / largest)
            rows.append([token, each.id, _first_values(each.embedding), f"{each.push:+7.3f} {bar}"])
        return Table(["token", "id", "embedding", "   push"], rows, left=4)

    def _table_of_labels(self) -> Table:
        labels = list(self.probabilities.items())
        if len(labels) > MAX_ROWS:  # so that a shortened table keeps the most likely labels
            labels.sort(key=lambda pair: -pair[1])
        rows = [[name, f"{self.scores[name]:.3f}", f"{p:.1%}"] for name, p in labels]
        return Table(["label", "score", "probability"], rows)

    __repr__, _repr_html_ = displays(_report)


def _first_values(vector: list[float]) -> str:
    return f"[{' '.join(f'{value:6.3f}' for value in vector[:4])}{' ...' if vector[4:] else ''}]"


@enable_grad()
def explain_prediction(classifier: Classifier, text: str, label: str | None = None) -> Explanation:
    """Find how much each token of `text` raises or lowers the score of a label.

    `label` is the label to explain, by default the most likely one.

    The method is integrated gradients (Sundararajan et al., 2017). The embeddings are scaled in
    small steps from zero to their real size. A token's contribution, or push, is its embedding
    times its mean gradient over those steps. CBOW is linear, so for CBOW the result is exact.
    """
    classifier._check_labels()
    if classifier._reads_pairs or isinstance(text, list | tuple):
        raise InputError("explain follows a single text, and cannot follow a pair.")
    with evaluating(classifier.model):
        return _explain(classifier, text, label)


def _explain(classifier: Classifier, text: str, label: str | None) -> Explanation:
    tokens = classifier._cut.features(text, classifier.vocabulary)
    classifier._cut.report_truncation()
    ids = tensor(classifier.vocabulary.encode(tokens)).long()
    model = classifier.model
    start = tensor([0])
    scores = model(ids, start)[0].detach()
    ranking = scores.argsort(descending=True).tolist()
    best = ranking[0] if label is None else _position(classifier, label)
    rival = next(at for at in ranking if at != best) if classifier.threshold is None else None
    embeddings = model.embedding.weight.array[ids.array]
    vectors = embeddings * _shares(model, ids)[:, None]

    def margin_of(scores: Tensor) -> Tensor:
        return scores[..., best] if rival is None else scores[..., best] - scores[..., rival]

    def margin_at(sizes: Array) -> tuple[float, Array]:
        """The margin and its gradient, summed over copies of the text scaled by each of `sizes`."""
        copies = sizes.astype(vectors.dtype)[:, None, None] * vectors
        twin = _with_own_rows(model, copies.reshape(-1, vectors.shape[1]))
        scores = twin(arange(len(sizes) * len(ids)) + 1, arange(len(sizes)) * len(ids))
        margin = margin_of(scores).sum()
        slopes = grad(margin, twin.embedding.weight)[0].array[1:]
        return margin.item(), slopes.reshape(copies.shape).sum(0)

    path = (np.arange(PATH_STEPS) + 0.5) / PATH_STEPS
    pieces = family_of(classifier.settings).pieces(np.full(PATH_STEPS, len(ids)))
    slopes = sum(margin_at(path[piece])[1] for piece in pieces)
    pushes = (slopes / PATH_STEPS * vectors).sum(1)
    (probabilities,) = classifier._labelling.probabilities(scores[None])
    return Explanation(
        text=text,
        tokens=[
            TokenPush(token, id, id != classifier.vocabulary.unk_id, vector, push)
            for token, id, vector, push in zip(
                tokens, ids.tolist(), embeddings.tolist(), pushes.tolist()
            )
        ],
        pooled=getattr(model, "pool", model.embedding)(ids, start)[0].tolist(),
        scores=dict(zip(classifier.labels, scores.tolist())),
        probabilities=dict(zip(classifier.labels, probabilities.tolist())),
        label=classifier.labels[best],
        rival=f"not {classifier.labels[best]}" if rival is None else classifier.labels[rival],
        margin=margin_of(scores).item(),
        baseline=margin_at(np.zeros(1))[0],
    )


@enable_grad()
def loss_for(classifier: Classifier, text: str, label: str) -> Tensor:
    """The cross-entropy of one text if `label` were the truth, with its graph, for `explain`."""
    truth = Split([text], [classifier.labels[_position(classifier, label)]])
    with evaluating(classifier.model):
        scores = classifier.model(*classifier._encode([text]).batch(np.arange(1)))
    loss = classifier._labelling.loss(scores, classifier._labelling.targets(truth))
    scores.name, loss.name = "scores", "loss"
    return loss


def _position(classifier: Classifier, label: str) -> int:
    if label not in classifier.labels:
        raise InputError(f"unknown --label {label!r}: choose from {', '.join(classifier.labels)}")
    return classifier.labels.index(label)


def _shares(model: Model, ids: Tensor) -> Array:
    """What TF-IDF multiplies each token's vector by. A repeated word's weight is shared out."""
    if not isinstance(model.embedding, TfidfBag):
        return np.ones(len(ids), np.float32)
    (weights,) = model.embedding.weights(ids[None]).toarray()
    return np.asarray(weights[ids.array] / np.bincount(ids.array)[ids.array], np.float32)


def _with_own_rows(model: Model, vectors: Array) -> Model:
    """A copy of the model with an embedding for each position, so each has its own gradient."""
    table = copy.copy(model.embedding)
    if isinstance(table, TfidfBag):  # the vectors have their weights already
        table = nn.EmbeddingBag(1, 1, mode="sum", _weight=tensor([[0.0]]))
    # deepcopy uses what is in its memo instead of making a copy. These weights need no gradient.
    memo: dict[int, Any] = {
        id(weight): nn.Parameter(weight, False) for weight in model.parameters()
    }
    twin = copy.deepcopy(model, memo | {id(model.embedding): table})
    set_embeddings(twin, np.pad(vectors, [(1, 0), (0, 0)]))
    return twin
