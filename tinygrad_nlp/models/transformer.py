"""A transformer language model with GPT-2's architecture, so it can load GPT-2's weights."""

import math
from typing import Any, TypeAlias

from tinygrad_nlp import nn
from tinygrad_nlp.api.creation import arange
from tinygrad_nlp.api.functions import cat
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.functional import gelu, linear, scaled_dot_product_attention

# One layer's KV cache: the keys and values of the earlier tokens, so they are not computed again.
Past: TypeAlias = tuple[Tensor, Tensor]


class SelfAttention(nn.Module):
    """Causal self-attention: each position attends to itself and to those before it."""

    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = nn.Linear(dim, 3 * dim)
        self.output = nn.Linear(dim, dim)

    def forward(self, x: Tensor, past: Past | None) -> tuple[Tensor, Past]:
        batch, length, dim = x.shape
        parts = self.query_key_value(x).reshape(batch, length, 3, self.heads, dim // self.heads)
        query, key, value = parts.permute(2, 0, 3, 1, 4)  # each (batch, heads, length, width)
        if past is not None:
            key, value = cat([past[0], key], dim=2), cat([past[1], value], dim=2)
        gathered = scaled_dot_product_attention(query, key, value, earlier(length, key.shape[2]))
        return self.output(gathered.transpose(1, 2).reshape(batch, length, dim)), (key, value)


class Block(nn.Module):
    """Attention, then a feed-forward layer. Each is added to x: a residual connection."""

    def __init__(self, dim: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(dim)
        self.attention = SelfAttention(dim, heads)
        self.feed_forward_norm = nn.LayerNorm(dim)
        self.widen = nn.Linear(dim, 4 * dim)
        self.narrow = nn.Linear(4 * dim, dim)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, past: Past | None) -> tuple[Tensor, Past]:
        gathered, now = self.attention(self.attention_norm(x), past)
        x = x + self.dropout(gathered)
        hidden = gelu(self.widen(self.feed_forward_norm(x)), approximate="tanh")
        return x + self.dropout(self.narrow(hidden)), now


class Transformer(nn.Module):
    """A language model with GPT-2's architecture, for up to `context` tokens.

    Its weights are tied: the embedding matrix is also the weight matrix of the output layer.
    """

    def __init__(
        self,
        vocab_size: int,
        dim: int = 128,
        *,
        layers: int = 4,
        heads: int = 4,
        context: int = 128,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        if dim % heads:
            raise ValueError(f"dim {dim} must be divisible by heads {heads}")
        self.context = context
        self.tokens = nn.Embedding(vocab_size, dim)
        self.positions = nn.Embedding(context, dim)
        self.dropout = nn.Dropout(dropout)
        self.blocks = nn.ModuleList(Block(dim, heads, dropout) for _ in range(layers))
        self.final_norm = nn.LayerNorm(dim)
        std = 0.02 * math.sqrt(768 / dim)  # GPT-2 has 0.02 at dim 768. A smaller dim needs more.
        for name, parameter in self.named_parameters():
            if parameter.ndim == 2:  # many layers add to x, so those start with smaller weights
                adds = name.endswith(("output.weight", "narrow.weight"))
                nn.init.normal_(parameter, std=std / math.sqrt(2 * layers) if adds else std)
            elif name.endswith("bias"):
                nn.init.zeros_(parameter)

    def forward(self, ids: Tensor, cache: list[Past] | None = None) -> tuple[Tensor, list[Past]]:
        """Next-token logits (batch, length, vocabulary) for ids (batch, length), and the KV cache.

        To continue the same texts, pass that cache to the next call, with only the new ids.
        """
        vectors, cache = self.encode(ids, cache)
        return self.scores(vectors), cache

    def encode(self, ids: Tensor, cache: list[Past] | None = None) -> tuple[Tensor, list[Past]]:
        """A vector for each token, (batch, length, dim), and the KV cache.

        Each vector depends only on its own token and the tokens before it.
        """
        start = cached_length(self, ids, cache)
        x = self.dropout(self.tokens(ids) + self.positions(arange(start, start + ids.shape[1])))
        new_cache = []
        for at, block in enumerate(self.blocks):
            x, past = block(x, cache[at] if cache else None)
            new_cache.append(past)
        return self.final_norm(x), new_cache

    def scores(self, vectors: Tensor) -> Tensor:
        """Next-token logits (..., vocabulary): each vector's dot product with every embedding."""
        return linear(vectors, self.tokens.weight)

    def vectors(self, ids: Tensor, is_real: Tensor) -> Tensor:
        """The token vectors (batch, length, dim), for a classifier to pool.

        The mask `is_real` is not needed, because no token attends to the padding after it.
        """
        return self.encode(ids)[0]


def earlier(queries: int, keys: int) -> Tensor | None:
    """The causal mask (queries, keys), for queries that are the last positions of the text.

    A single query may see all the keys, so it needs no mask.
    """
    return arange(keys) <= arange(keys - queries, keys)[:, None] if queries > 1 else None


def cached_length(model: Any, ids: Tensor, cache: list[Past] | None) -> int:
    """The number of tokens in `cache`. Raises an error if `ids` does not fit in the context too."""
    start = cache[0][0].shape[-2] if cache else 0
    if ids.ndim != 2 or not 0 < ids.shape[1] <= model.context - start:
        raise ShapeError(
            f"{type(model).__name__}(context={model.context}) got ids of shape {ids.shape} after "
            f"{start} cached tokens: it needs (batch, length), with length up to "
            f"{model.context - start}"
        )
    return start
