"""A transformer language model in the shape of GPT-2, so that GPT-2's own weights fit it."""

import math
from typing import Any, TypeAlias

from tinygrad_nlp import nn
from tinygrad_nlp.api.creation import arange
from tinygrad_nlp.api.functions import cat
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.functional import gelu, linear, scaled_dot_product_attention

# The keys and values of the tokens so far. With them, a new token costs one position's work.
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
    """Attention, then a feed-forward layer. Each adds to x, so gradients pass straight back."""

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
    """A language model for up to `context` tokens. Its embeddings are also its output layer."""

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
        std = 0.02 * math.sqrt(768 / dim)  # GPT-2's at its width. A narrower model needs more.
        for name, parameter in self.named_parameters():
            if parameter.ndim == 2:  # the layers that add to x start smaller, as there are many
                adds = name.endswith(("output.weight", "narrow.weight"))
                nn.init.normal_(parameter, std=std / math.sqrt(2 * layers) if adds else std)
            elif name.endswith("bias"):
                nn.init.zeros_(parameter)

    def forward(self, ids: Tensor, cache: list[Past] | None = None) -> tuple[Tensor, list[Past]]:
        """Scores (batch, length, vocabulary) for ids (batch, length), and the new cache."""
        vectors, cache = self.encode(ids, cache)
        return self.scores(vectors), cache

    def encode(self, ids: Tensor, cache: list[Past] | None = None) -> tuple[Tensor, list[Past]]:
        """A vector (batch, length, dim) for each token, from that token and those before it."""
        start = cached_length(self, ids, cache)
        x = self.dropout(self.tokens(ids) + self.positions(arange(start, start + ids.shape[1])))
        new_cache = []
        for at, block in enumerate(self.blocks):
            x, past = block(x, cache[at] if cache else None)
            new_cache.append(past)
        return self.final_norm(x), new_cache

    def scores(self, vectors: Tensor) -> Tensor:
        """Next-token scores (..., vocabulary): each vector's dot product with every embedding."""
        return linear(vectors, self.tokens.weight)

    def vectors(self, ids: Tensor, is_real: Tensor) -> Tensor:
        """Token vectors for a classifier. Attention is causal, so end padding needs no mask."""
        return self.encode(ids)[0]


def earlier(queries: int, keys: int) -> Tensor | None:
    """Which keys each of the last positions may see. The very last sees all, and needs no mask."""
    return arange(keys) <= arange(keys - queries, keys)[:, None] if queries > 1 else None


def cached_length(model: Any, ids: Tensor, cache: list[Past] | None) -> int:
    """How many tokens came before `ids`, which must still fit in the model's context."""
    start = cache[0][0].shape[-2] if cache else 0
    if ids.ndim != 2 or not 0 < ids.shape[1] <= model.context - start:
        raise ShapeError(
            f"{type(model).__name__}(context={model.context}) got ids of shape {ids.shape} after "
            f"{start} cached tokens: it needs (batch, length), with length up to "
            f"{model.context - start}"
        )
    return start
