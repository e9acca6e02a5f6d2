"""Random arguments for the op table's layers. A layer's weights count among its inputs."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.testing.samplers import Constant, Rng, Sample, between, mask, pick, shape, values


class LayerSample(Sample):
    """A layer's settings, and the arguments of one call. With `lengths`, the first is packed."""

    def __init__(
        self,
        rng: Rng,
        kind: type[nn.Module],
        settings: dict[str, Any],
        *args: Any,
        lengths: list[int] | None = None,
        **kwargs: Any,
    ) -> None:
        shapes = {name: weight.shape for name, weight in kind(**settings).named_parameters()}
        super().__init__(
            {name: values(rng, size) / 2 for name, size in shapes.items()}, *args, **kwargs
        )
        self.settings, self.lengths = settings, lengths

    def bind(
        self, function: Callable[..., Any], library: ModuleType, dtype: Any
    ) -> tuple[Callable[..., Any], list[Any]]:
        layer, packing = function(**self.settings), library.nn.utils.rnn

        def call(weights: dict[str, Any], first: Any, *args: Any, **kwargs: Any) -> Any:
            for path, weight in weights.items():
                owner, _, name = path.rpartition(".")
                module = getattr(layer, owner) if owner else layer
                delattr(module, name)  # a plain tensor may then take the parameter's place
                setattr(module, name, weight)
            if self.lengths is None:
                return _flattened(layer(first, *args, **kwargs))
            packed = packing.pack_padded_sequence(first, self.lengths, enforce_sorted=False)
            output, state = layer(packed, *args)
            return _flattened((packing.pad_packed_sequence(output), state))

        return super().bind(call, library, dtype)


def _flattened(result: Any) -> tuple[Any, ...]:
    if isinstance(result, tuple):
        return tuple(tensor for part in result for tensor in _flattened(part))
    return () if result is None else (result,)


def _flip(rng: Rng) -> bool:
    return pick(rng, True, False)


def normalization(rng: Rng) -> Sample:
    kept = shape(rng, 1, 2, min_size=3)[:1] + shape(rng, 0, 1, min_size=1)
    weight, bias = (pick(rng, None, values(rng, kept)) for _ in range(2))
    return Sample(values(rng, shape(rng, 0, 1) + kept), kept, weight, bias)


def attention(rng: Rng) -> Sample:
    batch, (queries, keys, width) = shape(rng, 0, 1, min_size=1), shape(rng, 3, 3, min_size=1)
    arrays = [values(rng, (*batch, length, width)) for length in (queries, keys, keys)]
    masks = mask(rng, (queries, keys)), values(rng, (*batch, queries, keys))
    options: Any = pick(
        rng, {}, {"is_causal": True}, {"scale": 0.3}, *({"attn_mask": m} for m in masks)
    )
    return Sample(*arrays, **options)


def multihead_attention(rng: Rng) -> Sample:
    heads, batch_first, batch = between(rng, 1, 2), _flip(rng), pick(rng, (), (2,))
    queries, keys = between(rng, 1, 2), between(rng, 2, 3)
    places = [(*batch, n) if batch_first else (n, *batch) for n in (queries, keys, keys)]
    barred, padding = mask(rng, (queries, keys)), mask(rng, (*batch, keys))
    barred[:, 0] = padding[..., 0] = False  # each query needs something to attend to
    added = Constant(values(rng, (heads * int(np.prod(batch)), queries, keys)))
    masks: Any = pick(
        rng, {}, {"attn_mask": added}, {"attn_mask": barred, "key_padding_mask": padding}
    )
    settings = {
        "embed_dim": 2 * heads,
        "num_heads": heads,
        "bias": _flip(rng),
        "batch_first": batch_first,
    }
    inputs = [values(rng, (*place, 2 * heads)) for place in places]
    return LayerSample(
        rng, nn.MultiheadAttention, settings, *inputs, average_attn_weights=_flip(rng), **masks
    )


def _sizes(rng: Rng) -> dict[str, Any]:
    return {"input_size": between(rng, 1, 2), "hidden_size": between(rng, 1, 2), "bias": _flip(rng)}


def _state(rng: Rng, kind: Any, sizes: tuple[int, ...]) -> Any:
    given: Any = tuple(values(rng, sizes) for _ in range(kind.STATES))
    return pick(rng, None, given if kind.STATES == 2 else given[0])


def _cell(rng: Rng, kind: type[nn.Module]) -> Sample:
    settings, batch = _sizes(rng), shape(rng, 0, 1, min_size=1)
    state = _state(rng, kind, (*batch, settings["hidden_size"]))
    return LayerSample(rng, kind, settings, values(rng, (*batch, settings["input_size"])), state)


def _sequence(rng: Rng, kind: type[nn.Module]) -> Sample:
    layers, directions = pick(rng, (1, 1), (1, 2), (2, 1), (2, 2))
    settings = _sizes(rng) | {"num_layers": layers, "bidirectional": directions == 2}
    if layers == directions == 2:  # finite differences run the layer twice for each weight
        settings["hidden_size"] = 1
    form, steps = pick(rng, "unbatched", "padded", "batch first", "packed"), between(rng, 1, 3)
    batch = () if form == "unbatched" else (between(rng, 1, 3),)
    settings["batch_first"] = form == "batch first"
    place = (*batch, steps) if form == "batch first" else (steps, *batch)
    lengths = rng.integers(1, steps + 1, batch).tolist() if form == "packed" else None
    state = _state(rng, kind, (layers * directions, *batch, settings["hidden_size"]))
    return LayerSample(
        rng, kind, settings, values(rng, (*place, settings["input_size"])), state, lengths=lengths
    )


def rnn_cell(rng: Rng) -> Sample:
    return _cell(rng, nn.RNNCell)


def lstm_cell(rng: Rng) -> Sample:
    return _cell(rng, nn.LSTMCell)


def gru_cell(rng: Rng) -> Sample:
    return _cell(rng, nn.GRUCell)


def rnn(rng: Rng) -> Sample:
    return _sequence(rng, nn.RNN)


def lstm(rng: Rng) -> Sample:
    return _sequence(rng, nn.LSTM)


def gru(rng: Rng) -> Sample:
    return _sequence(rng, nn.GRU)


def ragged(rng: Rng) -> Sample:
    rest = shape(rng, 0, 1, min_size=1)
    sequences = [values(rng, (between(rng, 1, 3), *rest)) for _ in range(between(rng, 1, 3))]
    return Sample(sequences, batch_first=_flip(rng), padding_value=pick(rng, 0.0, -1.0))
