"""Tiny random models in folders laid out as on the Hub, for tests that need no peer."""

import json
import shutil

import safetensors.numpy
import tokenizers

import tinygrad_nlp as torch
from tinygrad_nlp.data import toy_reviews
from tinygrad_nlp.hub.loading import ARCHITECTURES

SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 64,
}
TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)


def word_pieces():
    markers = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words = sorted({word for text in toy_reviews().train.texts for word in text.split()})
    letters = [prefix + letter for prefix in ("", "##") for letter in "abcdefghijklmnopqrstuvwxyz"]
    return list(dict.fromkeys([*markers, *words, *letters]))


def byte_pairs(markers):
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    texts = toy_reviews().train.texts[:200]
    tokenizer.train_from_iterator(texts, 340, show_progress=False, special_tokens=markers)
    return tokenizer


def bert(folder):
    (folder / "vocab.txt").write_text("\n".join(pieces := word_pieces()))
    return _with_weights(folder, model_type="bert", vocab_size=len(pieces))


def llama(folder):
    byte_pairs(["<|start|>", "<|end|>"]).save(str(folder / "tokenizer.json"))
    settings = {"chat_template": TEMPLATE, "bos_token": "<|start|>", "eos_token": "<|end|>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return _with_weights(folder, model_type="llama", vocab_size=340, num_key_value_heads=2)


def edited(folder, into, file="config.json", **changes):
    shutil.copytree(folder, into, dirs_exist_ok=True)
    (into / file).write_text(json.dumps(json.loads((folder / file).read_text()) | changes))
    return into


def _with_weights(folder, **config):
    config |= SIZES
    architecture = ARCHITECTURES[config["model_type"]]
    torch.manual_seed(0)
    model = architecture.build({**architecture.defaults, **config})
    weights = {architecture.stored_name(n): w.numpy() for n, w in model.state_dict().items()}
    safetensors.numpy.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(config))
    return folder
