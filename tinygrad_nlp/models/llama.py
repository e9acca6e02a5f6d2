"""Llama (Touvron et al., 2023): GPT-2's architecture, with four changes.

- RMSNorm replaces LayerNorm.
- Rotary position embeddings (RoPE) rotate the queries and keys. No position vector is added.
- Several query heads share one key and one value (grouped-query attention).
- The feed-forward layer has a gate (SwiGLU).
"""

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.api.creation import tensor
from tinygrad_nlp.api.functions import cat
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.models.transformer import Past, cached_length, earlier
from tinygrad_nlp.nn.functional import linear, scaled_dot_product_attention, silu


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotate each pair (x[i], x[i + width / 2]) by an angle that grows with the position.

    The dot product of a query and a key then depends on their distance, not on their positions.
    """
    half = x.shape[-1] // 2
    a, b = x[..., :half], x[..., half:]
    return cat([a * cos - b * sin, b * cos + a * sin], dim=-1)


class GroupedAttention(nn.Module):
    def __init__(
        self, dim: int, heads: int, groups: int, width: int, bias: bool, dropout: float
    ) -> None:
        super().__init__()
        self.groups, self.width, self.dropout = groups, width, dropout
        self.query = nn.Linear(dim, heads * width, bias)
        self.key, self.value = (nn.Linear(dim, groups * width, bias) for _ in range(2))
        self.output = nn.Linear(heads * width, dim, bias)

    def forward(
        self, x: Tensor, cos: Tensor, sin: Tensor, past: Past | None
    ) -> tuple[Tensor, Past]:
        batch, length, _ = x.shape
        # (batch, groups, heads in a group, length, width). A group's key is broadcast to its heads.
        query, key, value = (
            layer(x).reshape(batch, length, self.groups, -1, self.width).permute(0, 2, 3, 1, 4)
            for layer in (self.query, self.key, self.value)
        )
        query, key = rotate(query, cos, sin), rotate(key, cos, sin)
        if past is not None:
            key, value = cat([past[0], key], dim=-2), cat([past[1], value], dim=-2)
        visible = earlier(length, key.shape[-2])
        dropout = self.dropout if self.training else 0
        gathered = scaled_dot_product_attention(query, key, value, visible, dropout)
        return self.output(gathered.permute(0, 3, 1, 2, 4).flatten(2)), (key, value)


class Block(nn.Module):
    def __init__(
        self, attention: GroupedAttention, hidden_dim: int, eps: float, bias: bool
    ) -> None:
        super().__init__()
        dim = attention.output.out_features
        self.attention_norm = nn.RMSNorm(dim, eps)
        self.attention = attention
        self.feed_forward_norm = nn.RMSNorm(dim, eps)
        self.gate, self.widen = (nn.Linear(dim, hidden_dim, bias) for _ in range(2))
        self.narrow = nn.Linear(hidden_dim, dim, bias)

    def forward(
        self, x: Tensor, cos: Tensor, sin: Tensor, past: Past | None
    ) -> tuple[Tensor, Past]:
        gathered, now = self.attention(self.attention_norm(x), cos, sin, past)
        x = x + gathered
        normed = self.feed_forward_norm(x)
        return x + self.narrow(silu(self.gate(normed)) * self.widen(normed)), now


class Llama(nn.Module):
    """A language model with Llama's architecture, for up to `context` tokens.

    It is called in the same way as `Transformer`. `groups` is the number of key-value heads, and
    `theta` is the base of the rotary position embeddings.
    """

    def __init__(
        self,
        vocab_size: int,
        dim: int = 128,
        *,
        layers: int = 2,
        heads: int = 4,
        groups: int | None = None,
        head_dim: int | None = None,
        hidden_dim: int | None = None,
        context: int = 2048,
        theta: float = 10_000,
        eps: float = 1e-6,
        tied: bool = True,
        attention_bias: bool = False,
        feed_forward_bias: bool = False,
        attention_dropout: float = 0.0,
    ) -> None:
        super().__init__()
        groups, width = groups or heads, head_dim or dim // heads
        if heads % groups or width % 2:
            raise ValueError(
                f"heads {heads} must be divisible by groups {groups}, "
                f"and head_dim {width} must be even"
            )
        self.context = context
        self.speeds = theta ** -(np.arange(0, width, 2) / width)  # radians per position
        self.tokens = nn.Embedding(vocab_size, dim)
        self.blocks = nn.ModuleList()
        for _ in range(layers):
            attention = GroupedAttention(
                dim, heads, groups, width, attention_bias, attention_dropout
            )
            self.blocks.append(Block(attention, hidden_dim or 4 * dim, eps, feed_forward_bias))
        self.final_norm = nn.RMSNorm(dim, eps)
        self.output = None if tied else nn.Linear(dim, vocab_size, bias=False)
        nn.init.normal_(self.tokens.weight, std=0.02)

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
        x = self.tokens(ids)
        angles = np.outer(np.arange(start, start + ids.shape[1]), self.speeds)
        cos, sin = tensor(np.cos(angles), dtype=x.dtype), tensor(np.sin(angles), dtype=x.dtype)
        new_cache = []
        for at, block in enumerate(self.blocks):
            x, past = block(x, cos, sin, cache[at] if cache else None)
            new_cache.append(past)
        return self.final_norm(x), new_cache

    def scores(self, vectors: Tensor) -> Tensor:
        """Next-token logits (..., vocabulary) for the vectors (..., dim) that `encode` gives."""
        return linear(vectors, (self.output or self.tokens).weight)

    def vectors(self, ids: Tensor, is_real: Tensor) -> Tensor:
        """The token vectors (batch, length, dim), for a classifier to pool.

        The mask `is_real` is not needed, because no token attends to the padding after it.
        """
        return self.encode(ids)[0]
