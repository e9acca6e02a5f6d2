"""What each kind of model must do to be measured and sampled like the others."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from tinygrad_nlp.api.creation import tensor
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import no_grad
from tinygrad_nlp.models import Llama, NGramModel, RecurrentLM, Transformer
from tinygrad_nlp.nn.functional import cross_entropy
from tinygrad_nlp.support.dtypes import Array

Model: TypeAlias = NGramModel | RecurrentLM | Transformer | Llama

TOKENS_AT_ONCE = 512
WIDEST_WINDOW = 2048  # attention takes memory by the square of this


@no_grad()
def total_loss(model: Model, ids: Array, advance: Callable[[int], None] = lambda _: None) -> float:
    """The sum of -log P(token | the tokens before it), over all of `ids` but the first."""
    if isinstance(model, NGramModel):
        return -float(model.log_probabilities(ids)[1:].sum())
    model.eval()
    stream, total, state = tensor(ids).long(), 0.0, None
    done, last = 0, len(ids) - 1
    while done < last:
        if isinstance(model, RecurrentLM):  # one unbroken stream, so the cuts change nothing
            end = min(done + TOKENS_AT_ONCE, last)
            scores, state = model(stream[None, done:end], state)
        else:
            scores = _next_windows(model, stream[:-1], done)
        scores = scores.flatten(0, 1)
        targets = stream[done + 1 : done + 1 + len(scores)]
        total += cross_entropy(scores, targets, reduction="none").double().sum().item()
        done += len(scores)
        advance(len(scores))
    return total


def _next_windows(model: Transformer | Llama, inputs: Tensor, done: int) -> Tensor:
    """Scores from position `done` on. Windows overlap, so that each sees half a context or more."""
    context = min(model.context, WIDEST_WINDOW)
    fresh = min(max(context // 2, 1) if done else context, len(inputs) - done)
    before = min(done, context - fresh)
    count = max(min(TOKENS_AT_ONCE // fresh, (len(inputs) - done) // fresh), 1) if done else 1
    windows = (done + fresh * np.arange(count))[:, None] + np.arange(-before, fresh)
    return model.scores(model.encode(inputs[windows])[0][:, before:])


class Continuation:
    """The scores of the next token, for a text that grows. It reads each token once.

    Nothing in it is edited in place, so a `copy.copy` can go on with another text.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._ids: list[int] = []
        self._state: Any = None
        self._cached = 0

    @no_grad()
    def scores_after(self, new_ids: list[int]) -> Array:
        model = self._model
        self._ids = self._ids + new_ids
        if isinstance(model, NGramModel):
            return np.log(model.next_probabilities(self._ids[-model.order :]))
        model.eval()
        if isinstance(model, RecurrentLM):
            for piece in tensor([new_ids]).split(TOKENS_AT_ONCE, dim=1):
                scores, self._state = model(piece, self._state)
            return np.asarray(scores[0, -1], np.float64)

        if self._cached + len(new_ids) > model.context:
            # Positions cannot slide, so a full cache starts again, with room for more tokens.
            kept = model.context - (model.context // 2 if self._cached else 0)
            new_ids, self._state, self._cached = self._ids[-kept:], None, 0
        for piece in tensor([new_ids]).split(TOKENS_AT_ONCE, dim=1):
            vectors, self._state = model.encode(piece, self._state)
        self._cached += len(new_ids)
        return np.asarray(model.scores(vectors[0, -1]), np.float64)
