"""Choosing the next token from its scores."""

from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.recipes.settings import BaseSettings, setting
from tinygrad_nlp.support.dtypes import Array


@dataclass(frozen=True, kw_only=True)
class Sampling(BaseSettings):
    """How text is generated: its length, and how each token is drawn."""

    max_tokens: int = setting(100, "How many tokens to add to the prompt.")
    temperature: float = setting(1.0, "Lower is safer and higher is wilder. 0 is greedy.")
    top_k: int = setting(0, "Choose among this many of the likeliest tokens. 0 means all.")
    top_p: float = setting(
        1.0, "Choose among the likeliest that add up to this probability.", high=1
    )
    seed: int | None = setting(None, "Fixes the choices. By default each run differs.", high=2**63)

    def choose(self, scores: Array, rng: np.random.Generator) -> int:
        """Draw an id from softmax(scores / temperature), cut to `top_k` and then to `top_p`.

        `scores` is (vocabulary,). A temperature of 0 takes the highest score.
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
