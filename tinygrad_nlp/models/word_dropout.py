"""Word dropout: training on texts with words missing, so that no single word carries a decision."""

from tinygrad_nlp.api.creation import rand
from tinygrad_nlp.engine import Tensor


def drop_words(ids: Tensor, p: float, replacement: int = 0) -> Tensor:
    """Replace each id with probability p. By default it becomes padding, which pooling skips."""
    if not 0 <= p <= 1:
        raise ValueError(f"the word dropout probability must be between 0 and 1, got {p}")
    return ids.masked_fill(rand(ids.shape) < p, replacement) if p else ids
