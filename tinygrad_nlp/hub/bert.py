"""The settings and weight names of BERT, RoBERTa and DistilBERT, for `models.Bert`."""

from dataclasses import replace
from functools import partial
from typing import Any

from tinygrad_nlp import nn
from tinygrad_nlp.hub.architecture import Architecture, Config, Head
from tinygrad_nlp.hub.values import LAYERS, SHARE, SIZE, whole
from tinygrad_nlp.models import Bert
from tinygrad_nlp.nn.functional import gelu, relu, silu

ACTIVATIONS: dict[str, Any] = {
    "gelu": gelu,
    "gelu_new": partial(gelu, approximate="tanh"),
    "gelu_pytorch_tanh": partial(gelu, approximate="tanh"),
    "relu": relu,
    "silu": silu,
}


def _bert(config: Config, first_position: int = 0) -> Bert:
    return Bert(
        config["vocab_size"],
        config["hidden_size"],
        layers=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        hidden_dim=config["intermediate_size"],
        context=config["max_position_embeddings"] - first_position,
        segments=config["type_vocab_size"],
        first_position=first_position,
        activation=ACTIVATIONS[config["hidden_act"]],
        eps=config["layer_norm_eps"],
        dropout=config["hidden_dropout_prob"],
        attention_dropout=config["attention_probs_dropout_prob"],
        padding_id=config["pad_token_id"],
    )


def _roberta(config: Config) -> Bert:
    first_position = config["pad_token_id"] + 1
    if first_position >= config["max_position_embeddings"]:
        raise NotImplementedError("pad_token_id is beyond its max_position_embeddings")
    return _bert(config, first_position)


def _distilbert(config: Config) -> Bert:
    return Bert(
        config["vocab_size"],
        config["dim"],
        layers=config["n_layers"],
        heads=config["n_heads"],
        hidden_dim=config["hidden_dim"],
        context=config["max_position_embeddings"],
        segments=0,
        activation=ACTIVATIONS[config["activation"]],
        dropout=config["dropout"],
        attention_dropout=config["attention_dropout"],
        padding_id=config["pad_token_id"],
    )


EMBEDDINGS = {
    "tokens": "embeddings.word_embeddings",
    "positions": "embeddings.position_embeddings",
    "segments": "embeddings.token_type_embeddings",
    "first_norm": "embeddings.LayerNorm",
}

BERT_SIZES = (
    "hidden_size",
    "vocab_size",
    "intermediate_size",
    "max_position_embeddings",
    "type_vocab_size",
)
DISTILBERT_SIZES = ("dim", "vocab_size", "hidden_dim", "max_position_embeddings")

BERT = Architecture(
    _bert,
    defaults={
        "vocab_size": 30_522,
        "hidden_size": 768,
        "num_hidden_layers": 12,
        "num_attention_heads": 12,
        "intermediate_size": 3072,
        "max_position_embeddings": 512,
        "type_vocab_size": 2,
        "hidden_act": "gelu",
        "layer_norm_eps": 1e-12,
        "hidden_dropout_prob": 0.1,
        "attention_probs_dropout_prob": 0.1,
        "pad_token_id": 0,
    },
    supported={
        "hidden_act": tuple(ACTIVATIONS),
        "position_embedding_type": ("absolute",),
        "is_decoder": (False,),
    },
    kinds={
        **dict.fromkeys([*BERT_SIZES, "num_attention_heads"], SIZE),
        "type_vocab_size": whole(0, 2**31),
        "num_hidden_layers": LAYERS,
        "layer_norm_eps": SHARE,
        "hidden_dropout_prob": SHARE,
        "attention_probs_dropout_prob": SHARE,
    },
    sizes=BERT_SIZES,
    layers="num_hidden_layers",
    names={
        **EMBEDDINGS,
        "blocks": "encoder.layer",
        "attention.query": "attention.self.query",
        "attention.key": "attention.self.key",
        "attention.value": "attention.self.value",
        "attention.output": "attention.output.dense",
        "attention_norm": "attention.output.LayerNorm",
        "widen": "intermediate.dense",
        "narrow": "output.dense",
        "feed_forward_norm": "output.LayerNorm",
    },
    head=Head("first", "classifier", "pooler.dense"),
)

ROBERTA = replace(
    BERT,
    build=_roberta,
    defaults={**BERT.defaults, "vocab_size": 50_265, "pad_token_id": 1},
    kinds={**BERT.kinds, "pad_token_id": whole(0, 2**31)},
    head=Head("first", "classifier.out_proj", "classifier.dense"),
)

DISTILBERT = Architecture(
    _distilbert,
    defaults={
        "vocab_size": 30_522,
        "dim": 768,
        "n_layers": 6,
        "n_heads": 12,
        "hidden_dim": 3072,
        "max_position_embeddings": 512,
        "activation": "gelu",
        "dropout": 0.1,
        "attention_dropout": 0.1,
        "pad_token_id": 0,
    },
    supported={"activation": tuple(ACTIVATIONS)},
    kinds={
        **dict.fromkeys([*DISTILBERT_SIZES, "n_heads"], SIZE),
        "n_layers": LAYERS,
        "dropout": SHARE,
        "attention_dropout": SHARE,
    },
    sizes=DISTILBERT_SIZES,
    layers="n_layers",
    names={
        **EMBEDDINGS,
        "blocks": "transformer.layer",
        "attention.query": "attention.q_lin",
        "attention.key": "attention.k_lin",
        "attention.value": "attention.v_lin",
        "attention.output": "attention.out_lin",
        "attention_norm": "sa_layer_norm",
        "widen": "ffn.lin1",
        "narrow": "ffn.lin2",
        "feed_forward_norm": "output_layer_norm",
    },
    head=Head("first", "classifier", "pre_classifier", nn.ReLU),
    other_names={
        "hidden_size": "dim",
        "num_attention_heads": "n_heads",
        "num_hidden_layers": "n_layers",
    },
)
