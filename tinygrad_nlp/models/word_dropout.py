"""Word dropout: removing random words in training, so that a model cannot rely on one word."""

from tinygrad_nlp.api.creation import rand
from tinygrad_nlp.engine import Tensor


def drop_words(ids: Tensor, p: float, replacement: int = 0) -> Tensor:
    """Replace each id by `replacement`, with probability `p`.

    The default replacement is the padding id 0, which pooling ignores.
    """
    if not 0 <= p <= 1:
        raise ValueError(f"the word dropout probability must be between 0 and 1, got {p}")
    return ids.masked_fill(rand(ids.shape) < p, replacement) if p else ids
