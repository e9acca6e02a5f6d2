"""The Transformer (Vaswani et al., 2017): an encoder and a decoder, each a stack of layers.

A layer has two or three sublayers. Each adds its result to its input (a residual connection):

    encoder layer: self-attention, then a feed-forward network
    decoder layer: self-attention, attention to the encoder's output, then a feed-forward network

The inputs are vectors: (length, batch, d_model), or with the batch first. You add the token and
position embeddings yourself. As in MultiheadAttention, a mask is True or -inf where attention is
not allowed.
"""

import copy
import math
from collections.abc import Callable
from typing import Any

from tinygrad_nlp.api.creation import full
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import is_grad_enabled
from tinygrad_nlp.nn import init
from tinygrad_nlp.nn.activations import GELU, ReLU, gelu, relu
from tinygrad_nlp.nn.attention import MultiheadAttention, _as_scores
from tinygrad_nlp.nn.containers import ModuleList
from tinygrad_nlp.nn.dropout import Dropout
from tinygrad_nlp.nn.linear import Linear
from tinygrad_nlp.nn.module import Module
from tinygrad_nlp.nn.normalization import LayerNorm
from tinygrad_nlp.nn.subclassing import accepts
from tinygrad_nlp.support.dtypes import DType

Activation = str | Callable[[Tensor], Tensor]
Mask = Tensor | None

# The masks and hints that a decoder layer takes, in order, with their defaults.
_DECODER_OPTIONS = {
    "tgt_mask": None,
    "memory_mask": None,
    "tgt_key_padding_mask": None,
    "memory_key_padding_mask": None,
    "tgt_is_causal": None,
    "memory_is_causal": False,
}


class _Layer(Module):
    """The base class of the encoder layer and the decoder layer, which creates their sublayers."""

    _ATTENTIONS: tuple[str, ...]
    self_attn: MultiheadAttention
    multihead_attn: MultiheadAttention
    norm1: Module
    norm2: Module
    norm3: Module
    dropout1: Module
    dropout2: Module
    dropout3: Module

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        shared: Any = {"bias": bias, "device": device, "dtype": dtype}
        for name in self._ATTENTIONS:
            attention = MultiheadAttention(
                d_model, nhead, dropout, batch_first=batch_first, **shared
            )
            self.add_module(name, attention)
        self.linear1 = Linear(d_model, dim_feedforward, **shared)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, **shared)
        steps = range(1, len(self._ATTENTIONS) + 2)
        for step in steps:
            self.add_module(f"norm{step}", LayerNorm(d_model, layer_norm_eps, **shared))
        for step in steps:
            self.add_module(f"dropout{step}", Dropout(dropout))
        if isinstance(activation, str) and activation not in ("relu", "gelu"):
            raise ValueError(f"activation must be 'relu', 'gelu' or a function, got {activation!r}")
        self.activation: Any = {"relu": relu, "gelu": gelu}.get(activation, activation)  # type: ignore[arg-type]
        self.norm_first = norm_first

    def _sa_block(
        self, x: Tensor, attn_mask: Mask, key_padding_mask: Mask, is_causal: bool = False
    ) -> Any:
        """The self-attention sublayer. A subclass may override it, like the other blocks."""
        return self.dropout1(_attend(self.self_attn, x, x, attn_mask, key_padding_mask, is_causal))

    def _feed_forward(self, x: Tensor) -> Any:
        return self.linear2(self.dropout(self.activation(self.linear1(x))))


def _attend(
    attention: Module, x: Tensor, to: Tensor, mask: Mask, padding: Mask, is_causal: bool
) -> Any:
    options = {"attn_mask": mask, "key_padding_mask": padding, "is_causal": is_causal}
    return attention(x, to, to, need_weights=False, **options)[0]


def _additive(mask: Mask, x: Tensor) -> Mask:
    """The mask as numbers to add to the attention scores, as PyTorch's encoder passes it on."""
    return None if mask is None else _as_scores(mask, x.dtype, hides=True)


def _says_causal(mask: Mask, is_causal: bool | None) -> bool:
    """The hint `is_causal`. If the caller gave none, whether `mask` is the causal mask."""
    if is_causal is not None or mask is None or mask.ndim != 2:
        return bool(is_causal)
    causal = Transformer.generate_square_subsequent_mask(len(mask))
    return mask.equal(causal.to(mask.dtype)) if mask.is_floating_point() else mask.equal(causal < 0)


class TransformerEncoderLayer(_Layer):
    """Self-attention and then a feed-forward network, each with a residual connection.

        x = norm1(x + self_attn(x))
        x = norm2(x + linear2(activation(linear1(x))))

    With `norm_first=True` (pre-norm), each line is `x = x + f(norm(x))` instead. In training mode,
    each sublayer also applies dropout.

    It takes (length, batch, d_model) and keeps the shape. For (batch, length, d_model), pass
    `batch_first=True`. If you forget that, there is no error, but the texts of a batch attend to
    each other. The layer does not know the order of the tokens, so add position embeddings to its
    input.

    >>> layer = nn.TransformerEncoderLayer(8, nhead=2, dim_feedforward=32, batch_first=True)
    >>> layer(torch.ones(2, 5, 8)).shape
    (2, 5, 8)
    """

    _ATTENTIONS = ("self_attn",)

    def forward(
        self,
        src: Tensor,
        src_mask: Mask = None,
        src_key_padding_mask: Mask = None,
        is_causal: bool = False,
    ) -> Any:
        """The new vectors, in the shape of `src`.

        `src_mask` is (length, length), and `src_key_padding_mask` is (batch, length). Both are True
        or -inf where attention is not allowed. `is_causal=True` does not create a mask. It only
        says that `src_mask` is a causal mask.
        """
        x = src
        masks = _additive(src_mask, x), _additive(src_key_padding_mask, x)
        # The residual connections (x + ...) give the gradient a direct path through the layer.
        # The original paper normalizes after each sublayer, and GPT-2 before it.
        if self.norm_first:
            x = x + self._sa_block(self.norm1(x), *masks, is_causal=is_causal)
            return x + self._ff_block(self.norm2(x))
        x = self.norm1(x + self._sa_block(x, *masks, is_causal=is_causal))
        return self.norm2(x + self._ff_block(x))

    def _ff_block(self, x: Tensor) -> Any:
        """The feed-forward sublayer."""
        return self.dropout2(self._feed_forward(x))


class TransformerDecoderLayer(_Layer):
    """Self-attention, cross-attention to the encoder's output, and a feed-forward network.

        x = norm1(x + self_attn(x))
        x = norm2(x + multihead_attn(x, memory))
        x = norm3(x + linear2(activation(linear1(x))))

    With `norm_first=True` (pre-norm), each line is `x = x + f(norm(x))` instead. In training mode,
    each sublayer also applies dropout.

    The target `tgt` is (T, batch, d_model), and the encoder's output `memory` is
    (S, batch, d_model). With `batch_first=True`, the batch comes first. Pass a causal `tgt_mask`,
    or each position can see the token that it should predict.

    >>> layer = nn.TransformerDecoderLayer(8, nhead=2, dim_feedforward=32, batch_first=True)
    >>> mask = nn.Transformer.generate_square_subsequent_mask(3)
    >>> layer(torch.ones(2, 3, 8), memory=torch.ones(2, 5, 8), tgt_mask=mask).shape
    (2, 3, 8)
    """

    _ATTENTIONS = ("self_attn", "multihead_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Any:
        """The new vectors, in the shape of `tgt`, for T target and S source positions.

        `tgt_mask` is (T, T), `memory_mask` is (T, S), and the padding masks are (batch, T) and
        (batch, S). All are True, or -inf, where attention is not allowed.
        """
        x = tgt
        to_target = tgt_mask, tgt_key_padding_mask, tgt_is_causal
        to_source = memory, memory_mask, memory_key_padding_mask, memory_is_causal
        if self.norm_first:
            x = x + self._sa_block(self.norm1(x), *to_target)
            x = x + self._mha_block(self.norm2(x), *to_source)
            return x + self._ff_block(self.norm3(x))
        x = self.norm1(x + self._sa_block(x, *to_target))
        x = self.norm2(x + self._mha_block(x, *to_source))
        return self.norm3(x + self._ff_block(x))

    def _mha_block(
        self,
        x: Tensor,
        mem: Tensor,
        attn_mask: Mask,
        key_padding_mask: Mask,
        is_causal: bool = False,
    ) -> Any:
        """The cross-attention sublayer, which attends to the encoder's output."""
        attended = _attend(self.multihead_attn, x, mem, attn_mask, key_padding_mask, is_causal)
        return self.dropout2(attended)

    def _ff_block(self, x: Tensor) -> Any:
        """The feed-forward sublayer."""
        return self.dropout3(self._feed_forward(x))


class TransformerEncoder(Module):
    """A stack of `num_layers` copies of `encoder_layer`, followed by the optional layer `norm`.

    The copies start with the same weights, but each is trained on its own.
    """

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        self.layers = ModuleList(copy.deepcopy(encoder_layer) for _ in range(num_layers))
        self.num_layers = num_layers
        self.norm = norm
        self.enable_nested_tensor = enable_nested_tensor

    def forward(
        self,
        src: Tensor,
        mask: Mask = None,
        src_key_padding_mask: Mask = None,
        is_causal: bool | None = None,
    ) -> Any:
        """Pass `src` through every layer, with the same masks. The shape stays the same."""
        x = src
        padding = src_key_padding_mask
        is_causal = _says_causal(mask, is_causal)
        if any(hasattr(layer, "self_attn") for layer in self.layers):  # a layer like PyTorch's
            mask = _additive(mask, x)
            padding = _additive(padding, x)
        for layer in self.layers:
            x = layer(x, src_mask=mask, src_key_padding_mask=padding, is_causal=is_causal)
        if padding is not None and mask is None and _pytorch_skips_padding(self, x, padding):
            x = x.masked_fill(padding.bool()[..., None], 0)
        return x if self.norm is None else self.norm(x)


class TransformerDecoder(Module):
    """A stack of `num_layers` copies of `decoder_layer`, followed by the optional layer `norm`.

    The copies start with the same weights, but each is trained on its own.
    """

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        self.layers = ModuleList(copy.deepcopy(decoder_layer) for _ in range(num_layers))
        self.num_layers = num_layers
        self.norm = norm

    def forward(self, tgt: Tensor, memory: Tensor, *masks: Any, **named_masks: Any) -> Any:
        """Pass `tgt` through every layer. The masks are those of TransformerDecoderLayer."""
        options: Any = _DECODER_OPTIONS | dict(zip(_DECODER_OPTIONS, masks)) | named_masks
        for layer in self.layers:
            if hasattr(layer, "self_attn") and accepts(layer.forward, tgt, memory, **options):
                is_causal = _says_causal(options["tgt_mask"], options["tgt_is_causal"])
                tgt = layer(tgt, memory, **options | {"tgt_is_causal": is_causal})
            else:  # a layer with arguments of its own gets only what was given
                tgt = layer(tgt, memory, *masks, **named_masks)
        return tgt if self.norm is None else self.norm(tgt)


class Transformer(Module):
    """An encoder and a decoder, as used for translation: `decoder(tgt, memory=encoder(src))`.

    The source `src` is (S, batch, d_model), and the target `tgt` is (T, batch, d_model). With
    `batch_first=True`, the batch comes first. The result has the shape of `tgt`.

    You add the token and position embeddings before this module, and a Linear layer after it that
    gives the logits over the vocabulary. The module creates no mask itself. Pass a causal
    `tgt_mask`, or each position can see the token that it should predict.

    >>> model = nn.Transformer(8, 2, num_encoder_layers=1, num_decoder_layers=1, batch_first=True)
    >>> mask = nn.Transformer.generate_square_subsequent_mask(3)
    >>> model(src=torch.ones(2, 5, 8), tgt=torch.ones(2, 3, 8), tgt_mask=mask).shape
    (2, 3, 8)
    """

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = relu,
        custom_encoder: Module | None = None,
        custom_decoder: Module | None = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        settings: Any = (d_model, nhead, dim_feedforward, dropout, activation, layer_norm_eps)
        settings += (batch_first, norm_first, bias, device, dtype)
        shared: Any = {"bias": bias, "device": device, "dtype": dtype}
        norms = (LayerNorm(d_model, layer_norm_eps, **shared) for _ in range(2))
        self.encoder = custom_encoder or TransformerEncoder(
            TransformerEncoderLayer(*settings), num_encoder_layers, next(norms)
        )
        self.decoder = custom_decoder or TransformerDecoder(
            TransformerDecoderLayer(*settings), num_decoder_layers, next(norms)
        )
        self.d_model = d_model
        self.nhead = nhead
        self.batch_first = batch_first
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for parameter in self.parameters():
            if parameter.ndim > 1:
                init.xavier_uniform_(parameter)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Mask = None,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        src_key_padding_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Any:
        """Encode `src`, then decode `tgt`. The result has the shape of `tgt`.

        The `src_` masks go to the encoder, and the others to the decoder. So to hide the source's
        padding, pass its mask as both `src_key_padding_mask` and `memory_key_padding_mask`.
        """
        memory = self.encoder(
            src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal
        )
        return self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )

    @staticmethod
    def generate_square_subsequent_mask(
        sz: int, device: str | None = None, dtype: DType | None = None
    ) -> Tensor:
        """The causal mask (sz, sz), which stops each position from attending to later positions.

        It is -inf above the diagonal and 0 elsewhere, and it is added to the attention scores.

        >>> nn.Transformer.generate_square_subsequent_mask(3)[1].tolist()
        [0.0, 0.0, -inf]
        """
        return full((sz, sz), -math.inf, dtype=dtype, device=device).triu(1)


def _pytorch_skips_padding(encoder: TransformerEncoder, x: Tensor, padding: Tensor) -> bool:
    """Whether PyTorch would take its fast path for evaluation, which gives zeros at the padding."""
    layer = encoder.layers[0]
    is_padding = padding.bool()
    return (
        encoder.enable_nested_tensor
        and isinstance(layer, TransformerEncoderLayer)
        and not (layer.training or layer.norm_first or (is_grad_enabled() and x.requires_grad))
        and layer.self_attn.batch_first
        and layer.self_attn.num_heads % 2 == 0
        and layer.linear1.bias is not None
        and (layer.activation in (relu, gelu) or isinstance(layer.activation, ReLU | GELU))
        and x.ndim == 3
        and bool((is_padding[:, :-1] <= is_padding[:, 1:]).all())
    )
