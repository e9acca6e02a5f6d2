"""Predictors: one way to get next-token logits from n-gram, recurrent and transformer models."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np

from tinygrad_nlp.api.creation import tensor
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.engine.grad_mode import no_grad
from tinygrad_nlp.models import Llama, NGramModel, RecurrentLM, Transformer
from tinygrad_nlp.nn.functional import cross_entropy
from tinygrad_nlp.recipes.modes import evaluating
from tinygrad_nlp.support.dtypes import Array

Model: TypeAlias = NGramModel | RecurrentLM | Transformer | Llama

TOKENS_AT_ONCE = 512
WIDEST_WINDOW = 2048  # the memory for attention grows with the square of this


class Predictor:
    """A model, and its state after the tokens that it has read so far. It reads each token once.

    The state is never changed in place, so a `copy.copy` can continue with a different text.
    """

    context: float = math.inf
    carries_state = False  # whether training passes the state from one window to the next

    def __init__(self, model: Any) -> None:
        self.model = model
        self._ids: list[int] = []
        self._state: Any = None

    def weights(self) -> dict[str, Tensor]:
        return dict(self.model.state_dict())

    def start_from(self, counts: Array) -> None:
        """Initialize the model for training. `counts` says how often each token occurs."""

    def scores_after(self, new_ids: list[int]) -> Array:
        """Read `new_ids`, and return the logits of the next token."""
        raise NotImplementedError

    @no_grad()
    def total_loss(self, ids: Array, advance: Callable[[int], None] = lambda _: None) -> float:
        """The sum of -log P(token | the tokens before it), over all of `ids` except the first."""
        stream, total, done = tensor(ids).long(), 0.0, 0
        with evaluating(self.model):
            while done < len(ids) - 1:
                scores = self._scores_from(done, stream[:-1]).flatten(0, 1)
                targets = stream[done + 1 : done + 1 + len(scores)]
                total += cross_entropy(scores, targets, reduction="none").double().sum().item()
                done += len(scores)
                advance(len(scores))
        return total

    def _scores_from(self, done: int, inputs: Tensor) -> Tensor:
        """The logits for the next few positions of `inputs`, starting at position `done`."""
        raise NotImplementedError


class Counts(Predictor):
    """The predictor for an n-gram model."""

    def weights(self) -> dict[str, Tensor]:
        tables = {"keys": self.model.keys, "counts": self.model.counts}
        return {f"{part}.{n}": wrap(a) for part in tables for n, a in enumerate(tables[part])}

    def scores_after(self, new_ids: list[int]) -> Array:
        self._ids = (self._ids + new_ids)[-self.model.order :]
        return np.asarray(np.log(self.model.next_probabilities(self._ids)))

    def total_loss(self, ids: Array, advance: Callable[[int], None] = lambda _: None) -> float:
        return -float(self.model.log_probabilities(ids)[1:].sum())


class Recurrent(Predictor):
    """The predictor for an RNN, a GRU or an LSTM. Its state is the hidden state."""

    carries_state = True

    def start_from(self, counts: Array) -> None:
        """Start as a unigram model, so that no training steps are spent on token frequencies."""
        if self.model.output.bias is not None:
            self.model.output.bias.data.copy_(np.log(counts) - np.log(counts).mean())

    @no_grad()
    def scores_after(self, new_ids: list[int]) -> Array:
        with evaluating(self.model):
            for piece in tensor([new_ids]).split(TOKENS_AT_ONCE, dim=1):
                scores, self._state = self.model(piece, self._state)
        return np.asarray(scores[0, -1], np.float64)

    def _scores_from(self, done: int, inputs: Tensor) -> Tensor:
        """The hidden state is carried over, so the size of the pieces does not matter."""
        scores, self._state = self.model(inputs[None, done : done + TOKENS_AT_ONCE], self._state)
        return cast(Tensor, scores)


class Attending(Predictor):
    """The predictor for a transformer. Its state is the KV cache."""

    def __init__(self, model: Transformer | Llama) -> None:
        super().__init__(model)
        self.context, self._cached = model.context, 0

    @no_grad()
    def scores_after(self, new_ids: list[int]) -> Array:
        self._ids, context = self._ids + new_ids, self.model.context
        if self._cached + len(new_ids) > context:
            # Cached keys depend on their positions, so the cache cannot be shifted. It is rebuilt
            # from the most recent tokens instead.
            kept = context - (context // 2 if self._cached else 0)
            new_ids, self._state, self._cached = self._ids[-kept:], None, 0
        with evaluating(self.model):
            for piece in tensor([new_ids]).split(TOKENS_AT_ONCE, dim=1):
                vectors, self._state = self.model.encode(piece, self._state)
            scores = self.model.scores(vectors[0, -1])
        self._cached += len(new_ids)
        return np.asarray(scores, np.float64)

    def _scores_from(self, done: int, inputs: Tensor) -> Tensor:
        """The windows overlap, so that each position sees at least half of the context length."""
        context = min(self.model.context, WIDEST_WINDOW)
        fresh = min(max(context // 2, 1) if done else context, len(inputs) - done)
        before = min(done, context - fresh)
        count = max(min(TOKENS_AT_ONCE // fresh, (len(inputs) - done) // fresh), 1) if done else 1
        windows = (done + fresh * np.arange(count))[:, None] + np.arange(-before, fresh)
        scores: Tensor = self.model.scores(self.model.encode(inputs[windows])[0][:, before:])
        return scores


def predictor_of(model: Model) -> Predictor:
    """A new predictor for `model`, which has read no tokens yet."""
    if isinstance(model, NGramModel):
        return Counts(model)
    return Recurrent(model) if isinstance(model, RecurrentLM) else Attending(model)
