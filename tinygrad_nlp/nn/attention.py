"""Scaled dot-product attention and multi-head attention.

Each query is compared with all keys. The result is a weighted mean of the values, in which a better
match gets a larger weight.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinygrad_nlp.api.creation import empty, zeros
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.engine.half import in_float32
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn import init
from tinygrad_nlp.nn.dropout import check_probability, dropout
from tinygrad_nlp.nn.linear import Linear, NonDynamicallyQuantizableLinear, linear
from tinygrad_nlp.nn.module import Module, Parameter
from tinygrad_nlp.nn.subclassing import reset_in_turn
from tinygrad_nlp.random import without_draws
from tinygrad_nlp.support.dtypes import DType, bool_, float16
from tinygrad_nlp.support.subscripts import check_broadcasts_to


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """`softmax(Q K^T / sqrt(width)) V`: for each query, a weighted mean of the values.

    For L queries and S keys, `query` is (..., L, width), `key` is (..., S, width) and `value` is
    (..., S, value_width). The result is (..., L, value_width). `scale` replaces the factor
    `1 / sqrt(width)`.

    A boolean `attn_mask` of shape (..., L, S) is True where attention is allowed. In
    MultiheadAttention, True means the opposite. A float mask is added to the attention scores. With
    `is_causal=True`, position i attends only to positions up to i.

    `enable_gqa=True` gives grouped-query attention: several query heads share one key head and one
    value head. The heads are in dimension -3. `dropout_p` is always applied, so pass 0 in
    evaluation mode.

    With equal scores and a causal mask, each position gets the mean of the values so far:

    >>> query = key = torch.zeros(3, 4)
    >>> value = torch.tensor([[2.0], [4.0], [9.0]])
    >>> F.scaled_dot_product_attention(query, key, value, is_causal=True)
    tensor([[2.],
            [3.],
            [5.]])
    """
    if enable_gqa:
        key, value = (x.repeat_interleave(query.size(-3) // x.size(-3), -3) for x in (key, value))
    if is_causal:
        if attn_mask is not None:
            raise RuntimeError("pass either attn_mask or is_causal=True, not both")
        attn_mask = wrap(np.tri(query.shape[-2], key.shape[-2], dtype=bool))
    mask = None if attn_mask is None else _as_scores(attn_mask, query.dtype, hides=False)
    return dropout(_attention_weights(query, key, mask, scale), dropout_p) @ value


def _attention_weights(
    query: Tensor, key: Tensor, mask: Tensor | None, scale: float | None = None
) -> Tensor:
    if query.dtype == key.dtype == float16:  # the scores would overflow
        return in_float32(_attention_weights, query, key, mask, scale)
    # A sum of `width` products grows like sqrt(width), and large scores saturate the softmax.
    scale = 1 / math.sqrt(query.shape[-1]) if scale is None else scale
    scores = (query * scale) @ key.transpose(-2, -1)
    if mask is None:
        return scores.softmax(-1)
    check_broadcasts_to(mask.shape, scores.shape, "attention", "mask")
    sees_nothing = (mask == -math.inf).all(-1, keepdim=True)
    if sees_nothing.any():  # such a query gets zeros, where a plain softmax would give NaN
        return (scores + mask.masked_fill(sees_nothing, 0)).softmax(-1).masked_fill(sees_nothing, 0)
    return (scores + mask).softmax(-1)


def _as_scores(mask: Tensor, dtype: DType, hides: bool) -> Tensor:
    """The mask as numbers to add to the scores. A boolean gives -inf where it equals `hides`."""
    if mask.dtype == bool_:
        return zeros(mask.shape, dtype=dtype).masked_fill(mask == hides, -math.inf)
    if not mask.is_floating_point():
        raise RuntimeError(f"an attention mask must be boolean or float, got {mask.dtype}")
    return mask.to(dtype)


class MultiheadAttention(Module):
    """Multi-head attention: several attention heads, each on its own part of the features.

    Linear layers compute the queries Q, the keys K and the values V. Each head computes
    `softmax(Q K^T / sqrt(head_dim)) V` on `head_dim = embed_dim / num_heads` features. The Linear
    layer `out_proj` then combines the results of the heads.

    The inputs are (length, batch, embed_dim), or (batch, length, embed_dim) with
    `batch_first=True`. A single sequence may be (length, embed_dim). A boolean mask is True where
    attention is NOT allowed. In `scaled_dot_product_attention`, True means the opposite.

    >>> attention = nn.MultiheadAttention(8, num_heads=2, batch_first=True)
    >>> x = torch.ones(1, 3, 8)
    >>> is_padding = torch.tensor([[False, False, True]])
    >>> output, weights = attention(x, x, x, key_padding_mask=is_padding)
    >>> output.shape
    (1, 3, 8)
    >>> weights[0, 0].detach()
    tensor([0.5000, 0.5000, 0.0000])
    """

    in_proj_weight: Parameter | None
    in_proj_bias: Parameter | None
    bias_k = None
    bias_v = None
    add_zero_attn = False

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        if add_bias_kv or add_zero_attn:
            raise ValueError("add_bias_kv or add_zero_attn is not supported by tinygrad_nlp")
        if num_heads < 1 or embed_dim % num_heads:
            raise ValueError(f"embed_dim {embed_dim} must be divisible by num_heads {num_heads}")
        check_probability(dropout)
        self.embed_dim = embed_dim
        self.num_heads = num_heads
        self.head_dim = embed_dim // num_heads
        self.dropout = dropout
        self.batch_first = batch_first
        self.kdim = kdim or embed_dim
        self.vdim = vdim or embed_dim
        options: Any = {"dtype": dtype, "device": device}
        self._qkv_same_embed_dim = self.kdim == self.vdim == embed_dim
        if self._qkv_same_embed_dim:
            self.in_proj_weight = Parameter(empty(3 * embed_dim, embed_dim, **options))
            for name in "qkv":
                self.register_parameter(f"{name}_proj_weight", None)
        else:
            for name, width in zip("qkv", (embed_dim, self.kdim, self.vdim)):
                setattr(self, f"{name}_proj_weight", Parameter(empty(embed_dim, width, **options)))
            self.register_parameter("in_proj_weight", None)
        self.register_parameter(
            "in_proj_bias", Parameter(zeros(3 * embed_dim, **options)) if bias else None
        )
        with without_draws():
            self.out_proj: Linear = NonDynamicallyQuantizableLinear(
                embed_dim, embed_dim, bias, **options
            )
        reset_in_turn(self.out_proj, self._reset_parameters)

    def _reset_parameters(self) -> None:
        for weight in self._projections() if self.in_proj_weight is None else [self.in_proj_weight]:
            init.xavier_uniform_(weight)
        for bias in self.in_proj_bias, self.out_proj.bias:
            if bias is not None:
                init.zeros_(bias)

    def _projections(self) -> Sequence[Tensor]:
        """The three weight matrices that compute the queries, the keys and the values."""
        if self.in_proj_weight is None:
            return [getattr(self, f"{name}_proj_weight") for name in "qkv"]
        return self.in_proj_weight.chunk(3)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """Return the output, in the shape of `query`, and the attention weights.

        For L queries and S keys, the weights are (batch, L, S): the mean over the heads. With
        `average_attn_weights=False` they are (batch, num_heads, L, S), and with
        `need_weights=False` they are None.

        `key_padding_mask` is (batch, S). `attn_mask` is (L, S) or (batch * num_heads, L, S).
        `is_causal=True` does not create a mask. It only says that `attn_mask` is a causal mask.
        """
        if is_causal and attn_mask is None:
            raise RuntimeError("is_causal=True needs the causal mask itself as attn_mask")
        biases = [None] * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        projections = zip((query, key, value), self._projections(), biases)
        q, k, v = (self._split_heads(linear(x, weight, bias)) for x, weight, bias in projections)
        if k.shape != v.shape or len(q) != len(k):
            shapes = f"query {query.shape}, key {key.shape} and value {value.shape}"
            raise ShapeError(f"MultiheadAttention got {shapes}: check batch_first")

        weights = _attention_weights(q, k, self._mask(attn_mask, key_padding_mask, q, k))
        weights = dropout(weights, self.dropout, self.training)
        output = self.out_proj((weights @ v).permute(2, 0, 1, 3).flatten(2))  # length first
        weights = weights.mean(1) if average_attn_weights and need_weights else weights
        if query.ndim == 2:
            output = output[:, 0]
            weights = weights[0]
        elif self.batch_first:
            output = output.transpose(0, 1)
        return output, weights if need_weights else None

    def _split_heads(self, x: Tensor) -> Tensor:
        """Reshape a projected input to (batch, heads, length, head_dim)."""
        x = x[None] if x.ndim == 2 else x if self.batch_first else x.transpose(0, 1)
        return x.reshape(*x.shape[:2], self.num_heads, self.head_dim).transpose(1, 2)

    def _mask(
        self, attn_mask: Tensor | None, padding: Tensor | None, q: Tensor, k: Tensor
    ) -> Tensor | None:
        """Both masks as one tensor to add to the attention scores, or None if there is none."""
        batch, heads, queries, _ = q.shape
        keys = k.shape[2]
        mask = None
        if attn_mask is not None:
            if attn_mask.shape not in [(queries, keys), (batch * heads, queries, keys)]:
                raise ShapeError(f"attn_mask must be {(queries, keys)}, got {attn_mask.shape}")
            mask = _as_scores(attn_mask, q.dtype, hides=True)
            mask = mask.reshape(batch, heads, queries, keys) if mask.ndim == 3 else mask
        if padding is not None:
            if padding.shape[-1] != keys or padding.numel() != batch * keys:
                raise ShapeError(f"key_padding_mask must be {(batch, keys)}, got {padding.shape}")
            hidden = _as_scores(padding, q.dtype, hides=True).reshape(batch, 1, 1, keys)
            mask = hidden if mask is None else mask + hidden
        return mask
