"""Samplers for attention and for the recurrent layers."""

import math
from typing import Any

from tinygrad_nlp import nn
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.testing.samplers.draws import Rng, Shape, between, coin, mask, pick, shape, values
from tinygrad_nlp.testing.samplers.modules import LayerSample
from tinygrad_nlp.testing.samplers.sample import Constant, Sample


def attention(rng: Rng) -> Sample:
    """Queries, keys and values: plain, causal, scaled, or with a mask of either kind."""
    batch = shape(rng, max_dims=1, min_size=1)
    queries, keys, width = shape(rng, min_dims=3, max_dims=3, min_size=1)
    query = values(rng, (*batch, queries, width))
    key = values(rng, (*batch, keys, width))
    value = values(rng, (*batch, keys, width))
    options: Any = pick(
        rng,
        {},
        {"is_causal": True},
        {"scale": 0.3},
        {"attn_mask": mask(rng, (queries, keys))},
        {"attn_mask": values(rng, (*batch, queries, keys))},
    )
    return Sample(query, key, value, **options)


def multihead_attention(rng: Rng) -> Sample:
    """One or two heads, in each layout of the batch, with and without masks."""
    heads = between(rng, 1, 2)
    width = 2 * heads
    batch = (2,) if coin(rng) else ()
    batch_first = coin(rng)
    queries = between(rng, 1, 2)
    keys = between(rng, 2, 3)
    query = _sequence(rng, queries, batch, width, batch_first)
    key = _sequence(rng, keys, batch, width, batch_first)
    value = _sequence(rng, keys, batch, width, batch_first)

    options: dict[str, Any] = {"average_attn_weights": coin(rng)}
    masking = pick(rng, "none", "added to the scores", "boolean")
    if masking == "added to the scores":
        options["attn_mask"] = Constant(values(rng, (heads * math.prod(batch), queries, keys)))
    if masking == "boolean":
        options["attn_mask"] = mask(rng, (queries, keys))
        options["key_padding_mask"] = mask(rng, (*batch, keys))
        # Each query needs something to attend to, so the first key is never hidden.
        options["attn_mask"][:, 0] = False
        options["key_padding_mask"][..., 0] = False

    settings = {
        "embed_dim": width,
        "num_heads": heads,
        "bias": coin(rng),
        "batch_first": batch_first,
    }
    return LayerSample(rng, nn.MultiheadAttention, settings, query, key, value, **options)


def rnn_cell(rng: Rng) -> Sample:
    """One step of a plain RNN."""
    return _one_step(rng, nn.RNNCell)


def lstm_cell(rng: Rng) -> Sample:
    """One step of an LSTM."""
    return _one_step(rng, nn.LSTMCell)


def gru_cell(rng: Rng) -> Sample:
    """One step of a GRU."""
    return _one_step(rng, nn.GRUCell)


def rnn(rng: Rng) -> Sample:
    """A plain RNN over up to three steps."""
    return _many_steps(rng, nn.RNN)


def lstm(rng: Rng) -> Sample:
    """An LSTM over up to three steps."""
    return _many_steps(rng, nn.LSTM)


def gru(rng: Rng) -> Sample:
    """A GRU over up to three steps."""
    return _many_steps(rng, nn.GRU)


def pad_sequence(rng: Rng) -> Sample:
    """One to three sequences, each with a length of its own."""
    features = shape(rng, max_dims=1, min_size=1)
    count = between(rng, 1, 3)
    lengths = rng.integers(1, 4, count)
    sequences = [values(rng, (length, *features)) for length in lengths]
    return Sample(sequences, batch_first=coin(rng), padding_value=pick(rng, 0.0, -1.0))


def _one_step(rng: Rng, kind: type[nn.Module]) -> Sample:
    """A cell with or without a batch, a bias and a starting state."""
    settings = _cell_settings(rng)
    batch = shape(rng, max_dims=1, min_size=1)
    x = values(rng, (*batch, settings["input_size"]))
    state = _starting_state(rng, kind, (*batch, settings["hidden_size"]))
    return LayerSample(rng, kind, settings, x, state)


def _many_steps(rng: Rng, kind: type[nn.Module]) -> Sample:
    """One or two layers and directions, with the input in each of its four forms."""
    layers = between(rng, 1, 2)
    directions = between(rng, 1, 2)
    form = pick(rng, "unbatched", "padded", "batch first", "packed")
    settings = _cell_settings(rng)
    settings["num_layers"] = layers
    settings["bidirectional"] = directions == 2
    settings["batch_first"] = form == "batch first"
    if layers == 2 and directions == 2:  # finite differences run the layer twice for each weight
        settings["hidden_size"] = 1

    steps = between(rng, 1, 3)
    batch = () if form == "unbatched" else (between(rng, 1, 3),)
    x = _sequence(rng, steps, batch, settings["input_size"], settings["batch_first"])
    state = _starting_state(rng, kind, (layers * directions, *batch, settings["hidden_size"]))
    lengths = rng.integers(1, steps + 1, batch).tolist() if form == "packed" else None
    return LayerSample(rng, kind, settings, x, state, lengths=lengths)


def _cell_settings(rng: Rng) -> dict[str, Any]:
    return {"input_size": between(rng, 1, 2), "hidden_size": between(rng, 1, 2), "bias": coin(rng)}


def _sequence(rng: Rng, steps: int, batch: Shape, width: int, batch_first: bool) -> Array:
    if batch_first:
        return values(rng, (*batch, steps, width))
    return values(rng, (steps, *batch, width))


def _starting_state(rng: Rng, kind: type[nn.Module], sizes: Shape) -> Any:
    """None stands for zeros. An LSTM's state is a pair."""
    if coin(rng):
        return None
    if kind in (nn.LSTM, nn.LSTMCell):
        return values(rng, sizes), values(rng, sizes)
    return values(rng, sizes)
