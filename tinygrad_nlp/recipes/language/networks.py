"""The network that a language model's settings describe, and GPT-2 as our transformer."""

import re

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models import RecurrentLM, Transformer
from tinygrad_nlp.random import without_draws
from tinygrad_nlp.recipes.gpt2_files import read_gpt2
from tinygrad_nlp.recipes.language.settings import Settings
from tinygrad_nlp.recipes.model_file import reporting_damage
from tinygrad_nlp.recipes.settings import check_memory

GPT2_NAMES = {
    "tokens": "wte",
    "positions": "wpe",
    "blocks": "h",
    "attention_norm": "ln_1",
    "attention.query_key_value": "attn.c_attn",
    "attention.output": "attn.c_proj",
    "feed_forward_norm": "ln_2",
    "widen": "mlp.c_fc",
    "narrow": "mlp.c_proj",
    "final_norm": "ln_f",
}

# A configuration that departs from these would load, and then compute something else.
GPT2_ASSUMPTIONS = {
    "activation_function": ("gelu_new", "gelu_pytorch_tanh", "gelu_fast"),
    "scale_attn_weights": (True,),
    "scale_attn_by_inverse_layer_idx": (False,),
    "tie_word_embeddings": (True,),
}


def build_network(s: Settings, vocab_size: int, copies: int) -> RecurrentLM | Transformer:
    """The untrained network, if `copies` of its weights and a batch fit in memory."""
    weights = (vocab_size + s.context) * s.dim + 12 * s.layers * s.dim**2
    check_memory(copies * weights, "Lower --dim or --layers, or raise --min-freq.")
    if s.model == "transformer":
        return Transformer(
            vocab_size, s.dim, layers=s.layers, heads=s.heads, context=s.context, dropout=s.dropout
        )
    return RecurrentLM(
        vocab_size, s.dim, cell=s.model, layers=s.layers, dropout=s.dropout, tied=s.tied
    )


def load_gpt2(source: str, dropout: float = 0.1) -> Transformer:
    """A GPT-2 model's Hub id or folder, as a Transformer in eval mode."""
    config, weights = read_gpt2(source)
    for name, allowed in GPT2_ASSUMPTIONS.items():
        if config.get(name, allowed[0]) not in allowed:
            raise InputError(
                f"{source}: its {name} is {config[name]!r}, and only {allowed[0]!r} is supported."
            )
    with reporting_damage(source):
        (vocab_size, dim), context = weights["wte.weight"].shape, len(weights["wpe.weight"])
        layers = sum(name.endswith("ln_1.weight") for name in weights)
        with without_draws():
            model = Transformer(
                vocab_size,
                dim,
                layers=layers,
                heads=config["n_head"],
                context=context,
                dropout=dropout,
            )
        pattern = re.compile("|".join(map(re.escape, GPT2_NAMES)))
        for name, parameter in model.named_parameters():
            stored = weights.pop(pattern.sub(lambda part: GPT2_NAMES[part[0]], name)).array
            stored = stored.T if name.startswith("blocks") else stored  # GPT-2 keeps (in, out)
            if stored.shape != parameter.shape:
                raise ValueError(f"{name} has shape {stored.shape}, not {parameter.shape}")
            parameter.array = np.asarray(stored, np.float32, order="C")
        for module in model.modules():
            if isinstance(module, nn.LayerNorm):
                module.eps = float(config.get("layer_norm_epsilon", module.eps))
    return model.eval()
