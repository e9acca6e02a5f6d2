"""The settings and weight names of Llama and models like SmolLM, for `models.Llama`."""

from typing import Any

import numpy as np

from tinygrad_nlp.hub.architecture import Architecture, Config, Head
from tinygrad_nlp.hub.values import FLAG, LAYERS, POSITIVE, SHARE, SIZE, Kind, optional, whole
from tinygrad_nlp.models import Llama
from tinygrad_nlp.support.dtypes import Array


def _llama(config: Config) -> Llama:
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    model = Llama(
        config["vocab_size"],
        config["hidden_size"],
        layers=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        groups=config.get("num_key_value_heads"),
        head_dim=config.get("head_dim"),
        hidden_dim=config["intermediate_size"],
        context=config["max_position_embeddings"],
        theta={**config, **rope}["rope_theta"],
        eps=config["rms_norm_eps"],
        tied=config["tie_word_embeddings"],
        attention_bias=config["attention_bias"],
        feed_forward_bias=config["mlp_bias"],
        attention_dropout=config["attention_dropout"],
    )
    model.speeds = _slowed(model.speeds, rope)
    return model


def _slowed(speeds: Array, rope: Config) -> Array:
    """RoPE scaling: slower rotations of the positions let a model read longer texts."""
    kind = rope.get("rope_type", rope.get("type", "default"))
    if rope.get("partial_rotary_factor", 1) != 1:
        raise NotImplementedError(f"partial_rotary_factor is {rope['partial_rotary_factor']!r}")
    if kind == "default":
        return speeds
    if kind == "linear":
        return np.asarray(speeds / rope["factor"])
    if kind != "llama3":
        raise NotImplementedError(f"rope_type is {kind!r}")
    # Only the low frequencies, which turn few times over the original context, are slowed.
    turns = speeds * rope["original_max_position_embeddings"] / (2 * np.pi)
    kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return np.asarray(speeds * (kept + (1 - kept) / rope["factor"]))


def _is_rope(rope: Any) -> bool:
    names = "rope_theta factor low_freq_factor high_freq_factor original_max_position_embeddings"
    return isinstance(rope, dict) and all(POSITIVE.fits(rope.get(n, 1)) for n in names.split())


ROPE = optional(Kind("an object whose sizes and factors are positive numbers", _is_rope))

LLAMA = Architecture(
    _llama,
    defaults={
        "vocab_size": 32_000,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "num_attention_heads": 32,
        "intermediate_size": 11_008,
        "max_position_embeddings": 2048,
        "rope_theta": 10_000,
        "rms_norm_eps": 1e-6,
        "tie_word_embeddings": False,
        "attention_bias": False,
        "mlp_bias": False,
        "attention_dropout": 0.0,
    },
    supported={
        "hidden_act": ("silu", "swish"),
        "rope_interleaved": (False,),
        "partial_rotary_factor": (1,),
    },
    kinds={
        **dict.fromkeys(["hidden_size", "vocab_size", "intermediate_size"], SIZE),
        **dict.fromkeys(["tie_word_embeddings", "attention_bias", "mlp_bias"], optional(FLAG)),
        "num_hidden_layers": LAYERS,
        "num_attention_heads": whole(1, 1024),
        "num_key_value_heads": optional(whole(1, 1024)),
        "head_dim": optional(whole(1, 4096)),
        "max_position_embeddings": SIZE,
        "rms_norm_eps": SHARE,
        "attention_dropout": SHARE,
        "rope_theta": POSITIVE,
        "rope_scaling": ROPE,
        "rope_parameters": ROPE,
    },
    sizes=("hidden_size", "vocab_size", "intermediate_size", "head_dim"),
    layers="num_hidden_layers",
    names={
        "tokens": "embed_tokens",
        "blocks": "layers",
        "attention_norm": "input_layernorm",
        "attention.query": "self_attn.q_proj",
        "attention.key": "self_attn.k_proj",
        "attention.value": "self_attn.v_proj",
        "attention.output": "self_attn.o_proj",
        "feed_forward_norm": "post_attention_layernorm",
        "gate": "mlp.gate_proj",
        "widen": "mlp.up_proj",
        "narrow": "mlp.down_proj",
        "final_norm": "norm",
        "output": "lm_head",
    },
    head=Head("last", "score"),
    predicts_next_token=True,
)
