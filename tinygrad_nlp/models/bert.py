"""BERT (Devlin et al., 2019): a transformer encoder, in which each token sees the whole text.

DistilBERT and RoBERTa have the same architecture. DistilBERT has no segment embeddings, and
RoBERTa counts its positions from 2.
"""

import warnings
from collections.abc import Callable

from tinygrad_nlp import nn
from tinygrad_nlp.api.creation import arange, zeros_like
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.functional import gelu, scaled_dot_product_attention


class SelfAttention(nn.Module):
    """Multi-head self-attention in both directions. `visible` is false at the padding."""

    def __init__(self, dim: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.query, self.key, self.value, self.output = (nn.Linear(dim, dim) for _ in range(4))

    def forward(self, x: Tensor, visible: Tensor | None) -> Tensor:
        batch, length, dim = x.shape
        query, key, value = (
            layer(x).reshape(batch, length, self.heads, -1).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )  # each (batch, heads, length, width)
        dropout = self.dropout if self.training else 0
        gathered = scaled_dot_product_attention(query, key, value, visible, dropout)
        mixed: Tensor = self.output(gathered.transpose(1, 2).reshape(batch, length, dim))
        return mixed


class Block(nn.Module):
    """Attention, then a feed-forward layer. Unlike in GPT-2, LayerNorm follows each sum."""

    def __init__(
        self,
        attention: SelfAttention,
        hidden_dim: int,
        activation: Callable[[Tensor], Tensor],
        eps: float,
        dropout: float,
    ) -> None:
        super().__init__()
        dim = attention.output.out_features
        self.attention = attention
        self.attention_norm = nn.LayerNorm(dim, eps)
        self.widen = nn.Linear(dim, hidden_dim)
        self.activation = activation
        self.narrow = nn.Linear(hidden_dim, dim)
        self.feed_forward_norm = nn.LayerNorm(dim, eps)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, visible: Tensor | None) -> Tensor:
        x = self.attention_norm(x + self.dropout(self.attention(x, visible)))
        hidden = self.activation(self.widen(x))
        out: Tensor = self.feed_forward_norm(x + self.dropout(self.narrow(hidden)))
        return out


class Bert(nn.Module):
    """BERT, a transformer encoder. It gives a vector for each token, for up to `context` tokens.

    It has no output layer, so add one for your task. `padding_id` is only used to warn you if you
    pass padded ids without a mask.
    """

    padding_id: int | None = None  # an old pickle has none

    def __init__(
        self,
        vocab_size: int,
        dim: int = 128,
        *,
        layers: int = 2,
        heads: int = 4,
        hidden_dim: int | None = None,
        context: int = 512,
        segments: int = 2,
        first_position: int = 0,
        activation: Callable[[Tensor], Tensor] = gelu,
        eps: float = 1e-12,
        dropout: float = 0.1,
        attention_dropout: float = 0.1,
        padding_id: int | None = None,
    ) -> None:
        super().__init__()
        if dim % heads:
            raise ValueError(f"dim {dim} must be divisible by heads {heads}")
        self.context, self.first_position = context, first_position
        self.padding_id = padding_id
        self.tokens = nn.Embedding(vocab_size, dim)
        self.positions = nn.Embedding(first_position + context, dim)
        self.segments = nn.Embedding(segments, dim) if segments else None
        self.first_norm = nn.LayerNorm(dim, eps)
        self.dropout = nn.Dropout(dropout)
        self.blocks = nn.ModuleList()
        for _ in range(layers):
            attention = SelfAttention(dim, heads, attention_dropout)
            self.blocks.append(Block(attention, hidden_dim or 4 * dim, activation, eps, dropout))
        for parameter in self.parameters():
            if parameter.ndim == 2:
                nn.init.normal_(parameter, std=0.02)

    def forward(
        self, ids: Tensor, is_real: Tensor | None = None, segments: Tensor | None = None
    ) -> Tensor:
        """Vectors (batch, length, dim) for ids (batch, length).

        `is_real` is the attention mask: false at the padding, which must come last. For a pair of
        texts, `segments` is 0 in the first text (such as a question) and 1 in the second.
        """
        if ids.ndim != 2 or not 0 < ids.shape[1] <= self.context:
            raise ShapeError(
                f"Bert(context={self.context}) got ids of shape {ids.shape}: it needs "
                f"(batch, length), with length up to {self.context}"
            )
        if is_real is None and self.padding_id in ids.array[:, -1].tolist():
            warnings.warn(
                "these ids end in padding, which changes every vector unless you pass the mask: "
                "call model(ids, is_real)",
                stacklevel=3,
            )
        x = self.tokens(ids) + self.positions(self.first_position + arange(ids.shape[1]))
        if self.segments is not None:
            x = x + self.segments(zeros_like(ids[:1]) if segments is None else segments)
        vectors: Tensor = self.dropout(self.first_norm(x))
        visible = None if is_real is None else is_real.bool()[:, None, None]
        for block in self.blocks:
            vectors = block(vectors, visible)
        return vectors

    def vectors(self, ids: Tensor, is_real: Tensor) -> Tensor:
        """The token vectors (batch, length, dim), for a classifier to pool."""
        found: Tensor = self(ids, is_real)
        return found
