"""Samplers for the losses."""

import numpy as np

from tinygrad_nlp.testing.samplers.draws import (
    NO_TIE,
    Rng,
    Shape,
    any_values,
    between,
    broadcastable,
    coin,
    ids,
    maybe,
    pick,
    positive,
    probabilities,
    shape,
    values,
)
from tinygrad_nlp.testing.samplers.sample import Constant, Sample


def prediction_and_target(rng: Rng) -> Sample:
    """For the regression losses: two tensors of one shape, with no number in common."""
    prediction = any_values(rng, min_size=1)
    target = values(rng, prediction.shape, offset=NO_TIE)
    return Sample(prediction, target, reduction=_reduction(rng))


def nll_loss(rng: Rng) -> Sample:
    """Logits, class ids of which some are ignored, and perhaps class weights."""
    classes = between(rng, 2, 4)
    places = shape(rng, min_size=1)
    scores = values(rng, (*places[:1], classes, *places[1:]))  # the classes come after the batch
    ignored = pick(rng, -100, -1, 0)
    target = ids(rng, classes, places)
    target[rng.random(places) < 0.3] = ignored
    target.flat[0] = 1  # with every target ignored, the mean is NaN
    weight = _maybe_weights(rng, (classes,))
    return Sample(scores, target, weight, ignore_index=ignored, reduction=_reduction(rng))


def cross_entropy(rng: Rng) -> Sample:
    """As for `nll_loss`, with and without label smoothing."""
    sample = nll_loss(rng)
    sample.kwargs["label_smoothing"] = pick(rng, 0.0, 0.2)
    return sample


def soft_cross_entropy(rng: Rng) -> Sample:
    """For `cross_entropy` with a probability for each class as its target."""
    sample = cross_entropy(rng)
    scores, _, weight = sample.args
    del sample.kwargs["ignore_index"]
    return Sample(scores, probabilities(rng, scores.shape), weight, **sample.kwargs)


def binary_cross_entropy(rng: Rng) -> Sample:
    """Predicted and true probabilities, and perhaps weights."""
    sizes = shape(rng, min_size=1)
    predicted = probabilities(rng, sizes)
    target = probabilities(rng, sizes)
    weight = _maybe_weights(rng, broadcastable(rng, sizes))
    return Sample(predicted, target, weight, reduction=_reduction(rng))


def binary_cross_entropy_with_logits(rng: Rng) -> Sample:
    """Logits and true probabilities, and perhaps weights of both kinds."""
    logits = any_values(rng, min_size=1)
    target = probabilities(rng, logits.shape)
    weight = _maybe_weights(rng, broadcastable(rng, logits.shape))
    pos_weight = _maybe_weights(rng, logits.shape[-1:])
    return Sample(logits, target, weight, pos_weight=pos_weight, reduction=_reduction(rng))


def kl_div(rng: Rng) -> Sample:
    """Two matrices. The target is positive, or is given as its logarithm."""
    prediction = any_values(rng, min_dims=2, max_dims=2, min_size=1)
    logarithm = values(rng, prediction.shape) / 2
    reduction = pick(rng, "batchmean", "sum", "none")
    if coin(rng):
        return Sample(prediction, logarithm, reduction=reduction, log_target=True)
    return Sample(prediction, np.exp(logarithm), reduction=reduction, log_target=False)


def margin_ranking_loss(rng: Rng) -> Sample:
    """Three pairs of scores, and signs that say which of a pair should be higher."""
    first = values(rng, [3])
    second = values(rng, [3], offset=NO_TIE)
    return Sample(first, second, _signs(rng, 3), margin=0.1234)


def cosine_embedding_loss(rng: Rng) -> Sample:
    """Three pairs of vectors, and signs that say whether a pair should be alike."""
    first = values(rng, (3, 3))
    second = values(rng, (3, 3), offset=NO_TIE)
    return Sample(first, second, _signs(rng, 3), margin=0.1234)


def triplet_margin_loss(rng: Rng) -> Sample:
    """Two anchors, each with a vector that should be near it and one that should be far."""
    anchor = values(rng, (2, 3))
    near = values(rng, (2, 3))
    far = values(rng, (2, 3))
    return Sample(anchor, near, far)


def _reduction(rng: Rng) -> str:
    return pick(rng, "mean", "sum", "none")


def _maybe_weights(rng: Rng, sizes: Shape) -> Constant | None:
    return maybe(rng, Constant(positive(rng, sizes)))


def _signs(rng: Rng, count: int) -> Constant:
    return Constant(rng.choice([-1.0, 1.0], count))
