"""The settings and weight names of GPT-2, for `models.Transformer`."""

from tinygrad_nlp import nn
from tinygrad_nlp.hub.architecture import Architecture, Config, Head
from tinygrad_nlp.hub.values import LAYERS, SHARE, SIZE
from tinygrad_nlp.models import Transformer


def _gpt2(config: Config) -> Transformer:
    model = Transformer(
        config["vocab_size"],
        config["n_embd"],
        layers=config["n_layer"],
        heads=config["n_head"],
        context=config["n_positions"],
        dropout=config["resid_pdrop"],
    )
    if config.get("n_inner") not in (None, 4 * config["n_embd"]):
        raise NotImplementedError(f"n_inner is {config['n_inner']!r}")
    model.dropout = nn.Dropout(config["embd_pdrop"])
    for module in model.modules():
        if isinstance(module, nn.LayerNorm):
            module.eps = float(config["layer_norm_epsilon"])
    return model


GPT2 = Architecture(
    _gpt2,
    defaults={
        "vocab_size": 50_257,
        "n_embd": 768,
        "n_layer": 12,
        "n_head": 12,
        "n_positions": 1024,
        "resid_pdrop": 0.1,
        "embd_pdrop": 0.1,
        "layer_norm_epsilon": 1e-5,
    },
    supported={
        "activation_function": ("gelu_new", "gelu_pytorch_tanh", "gelu_fast"),
        "scale_attn_weights": (True,),
        "scale_attn_by_inverse_layer_idx": (False,),
        "tie_word_embeddings": (True,),
    },
    kinds={
        **dict.fromkeys(["n_embd", "vocab_size", "n_positions", "n_head"], SIZE),
        **dict.fromkeys(["resid_pdrop", "embd_pdrop", "layer_norm_epsilon"], SHARE),
        "n_layer": LAYERS,
    },
    sizes=("n_embd", "vocab_size", "n_positions"),
    layers="n_layer",
    names={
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
    },
    head=Head("last", "score"),
    predicts_next_token=True,
    transposed=True,
    other_names={
        "hidden_size": "n_embd",
        "max_position_embeddings": "n_positions",
        "num_attention_heads": "n_head",
        "num_hidden_layers": "n_layer",
    },
)
