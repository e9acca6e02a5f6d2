"""One text's way through a trained classifier, and how much each token pushed the decision."""

import copy
from dataclasses import dataclass

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.api.creation import arange, tensor
from tinygrad_nlp.autograd import grad
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import enable_grad
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.classification.classifier import Classifier
from tinygrad_nlp.recipes.classification.networks import Model, set_embeddings
from tinygrad_nlp.support.dtypes import Array

PATH_STEPS = 200


@dataclass(frozen=True)
class TokenPush:
    token: str
    id: int
    known: bool
    embedding: list[float]
    push: float  # towards the predicted label if positive, and towards its rival if negative


@dataclass(frozen=True)
class Explanation:
    """`margin` is the label's score less its rival's. It is about `baseline` plus all pushes."""

    text: str
    tokens: list[TokenPush]
    pooled: list[float]
    scores: dict[str, float]
    probabilities: dict[str, float]
    label: str
    rival: str
    margin: float
    baseline: float  # the margin if every embedding were zero


@enable_grad()
def explain_prediction(classifier: Classifier, text: str) -> Explanation:
    """The pushes are integrated gradients (Sundararajan et al., 2017).

    The embeddings grow from zero to their real size, and each token is credited with its gradient
    times its own growth. CBOW is linear, so there this is exactly each token's vote.
    """
    tokens = classifier._cut.features(text, classifier.vocabulary)
    classifier._cut.report_truncation()
    ids = tensor(classifier.vocabulary.encode(tokens)).long()
    model, start = classifier.model.eval(), tensor([0])
    scores = model(ids, start)[0].detach()
    best, rival = scores.argsort(descending=True).tolist()[:2]
    vectors = model.embedding.weight.array[ids.array]

    def margin_at(size: float) -> tuple[float, Array]:
        twin, table = _with_own_rows(model, size * vectors)
        found = twin(arange(1, len(ids) + 1), start)[0]
        margin = found[best] - found[rival]
        return margin.item(), grad(margin, table)[0].array[1:]

    slopes = sum(margin_at((step + 0.5) / PATH_STEPS)[1] for step in range(PATH_STEPS))
    pushes = (slopes / PATH_STEPS * vectors).sum(1)
    return Explanation(
        text=text,
        tokens=[
            TokenPush(token, id, token in classifier.vocabulary, vector, push)
            for token, id, vector, push in zip(
                tokens, ids.tolist(), vectors.tolist(), pushes.tolist()
            )
        ],
        pooled=getattr(model, "pool", model.embedding)(ids, start)[0].tolist(),
        scores=dict(zip(classifier.labels, scores.tolist())),
        probabilities=dict(zip(classifier.labels, scores.double().softmax(0).tolist())),
        label=classifier.labels[best],
        rival=classifier.labels[rival],
        margin=(scores[best] - scores[rival]).item(),
        baseline=margin_at(0)[0],
    )


@enable_grad()
def loss_for(classifier: Classifier, text: str, label: str) -> Tensor:
    """The cross-entropy of one text if `label` were the truth, with its graph, for `explain`."""
    if label not in classifier.labels:
        raise InputError(f"unknown --label {label!r}: choose from {', '.join(classifier.labels)}")
    scores = classifier.model.eval()(*classifier._encode([text]).batch(np.arange(1)))
    loss = nn.functional.cross_entropy(scores, tensor([classifier.labels.index(label)]))
    scores.name, loss.name = "scores", "loss"
    return loss


def _with_own_rows(model: Model, vectors: Array) -> tuple[Model, Tensor]:
    """The model with a table of padding and `vectors`, so each position has its own gradient."""
    twin = copy.copy(model)
    twin.embedding = copy.copy(model.embedding)
    set_embeddings(twin, np.pad(vectors, [(1, 0), (0, 0)]))
    return twin, twin.embedding.weight
