"""Sampling the next token from its logits: temperature, top-k and top-p."""

from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.recipes.settings import BaseSettings, setting
from tinygrad_nlp.support.dtypes import Array


@dataclass(frozen=True, kw_only=True)
class Sampling(BaseSettings):
    """The settings for generating text: how many tokens, and how each token is sampled."""

    max_tokens: int = setting(100, "How many tokens to add to the prompt.")
    temperature: float = setting(
        1.0, "Higher values give more random text. 0 always takes the most likely token."
    )
    top_k: int = setting(0, "Sample only from this many of the most likely tokens. 0 means all.")
    top_p: float = setting(
        1.0, "Sample only from the most likely tokens that add up to this probability.", high=1
    )
    seed: int | None = setting(
        None, "The random seed. Without it, the text differs each time.", high=2**63
    )

    def choose(self, scores: Array, rng: np.random.Generator) -> int:
        """Sample a token id from `softmax(scores / temperature)`, after top-k and then top-p.

        `scores` holds the logits, (vocabulary,). A temperature of 0 takes the highest logit.
        """
        if self.temperature == 0:
            return int(scores.argmax())
        with np.errstate(over="ignore"):
            weights = np.exp((scores - scores.max()) / self.temperature)
        candidates = np.arange(len(scores))
        if self.top_k or self.top_p < 1:
            candidates = np.argsort(-scores)[: self.top_k or None]
            totals = np.cumsum(weights[candidates])
            candidates = candidates[: np.searchsorted(totals, self.top_p * totals[-1]) + 1]
        return int(rng.choice(candidates, p=weights[candidates] / weights[candidates].sum()))
