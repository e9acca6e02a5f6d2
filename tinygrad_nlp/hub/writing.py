"""Writing a model folder in the Hub's format, with the weight names that transformers uses."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.architecture import Config
from tinygrad_nlp.hub.files import CONFIG
from tinygrad_nlp.hub.loading import ARCHITECTURES, OUTPUT
from tinygrad_nlp.hub.tokenizer import HubTokenizer
from tinygrad_nlp.hub.tokenizer_settings import CLASS_OF_MODEL, USUAL_TOKENS
from tinygrad_nlp.hub.values import TOKEN_IDS
from tinygrad_nlp.hub.weights import SINGLE
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.support.files import PathLike, check_room, user_path

# For each model_type: how transformers' classes begin, and what they call the body.
NAMES = {
    "bert": ("Bert", "bert"),
    "distilbert": ("DistilBert", "distilbert"),
    "roberta": ("Roberta", "roberta"),
    "xlm-roberta": ("XLMRoberta", "roberta"),
    "gpt2": ("GPT2", "transformer"),
    "llama": ("Llama", "model"),
}
# These describe the files that the model first came from.
OUTDATED = ("_name_or_path", "torch_dtype", "transformers_version", "tokenizer_class", "num_labels")


def stored_weights(network: nn.Module, config: Config) -> dict[str, Array]:
    architecture = ARCHITECTURES[config["model_type"]]
    _, body = NAMES[config["model_type"]]
    weights = {}
    for name, weight in network.state_dict().items():
        stored = architecture.stored_name(name)
        is_transposed = architecture.transposed and name.startswith("blocks")
        key = stored if stored == OUTPUT else f"{body}.{stored}"
        weights[key] = weight.array.T if is_transposed else weight.array
    return weights


def stored_config(config: Config, task: str) -> dict[str, Any]:
    """`task` is the end of the class's name, such as "ForCausalLM"."""
    kept = {name: value for name, value in config.items() if name not in OUTDATED}
    family, _ = NAMES[config["model_type"]]
    # transformers 4 reads the first name for the dtype, and transformers 5 the second.
    return kept | {"architectures": [family + task], "torch_dtype": "float32", "dtype": "float32"}


def tokenizer_files(tokenizer: HubTokenizer, config: Config, **settings: Any) -> dict[str, Any]:
    """The tokenizer's files. They name a class that uses tokenizer.json with no changes."""
    inputs = ["input_ids", "attention_mask"]
    if config["model_type"] == "bert":
        inputs.append("token_type_ids")
    settings |= {"tokenizer_class": "PreTrainedTokenizerFast", "model_input_names": inputs}
    settings |= {"clean_up_tokenization_spaces": False, **_roles(tokenizer, config)}
    if template := tokenizer.chat.get("template"):
        settings["chat_template"] = template
    return {"tokenizer.json": tokenizer.backend.to_str(), "tokenizer_config.json": settings}


def _roles(tokenizer: HubTokenizer, config: Config) -> dict[str, str]:
    """Roles such as pad_token. Only markers get one, or texts would be tokenized differently."""
    added = tokenizer.backend.get_added_tokens_decoder()
    markers = {id: token.content for id, token in added.items() if token.special}
    ids = {name.removesuffix("_id"): np.ravel(config.get(name, [])) for name in TOKEN_IDS}
    roles = {role: markers[id] for role, listed in ids.items() for id in listed if id in markers}
    usual = USUAL_TOKENS[CLASS_OF_MODEL.get(config["model_type"], "Llama")]
    roles |= {role: token for role, token in usual.items() if token in markers.values()}
    roles |= tokenizer.chat.get("tokens", {})
    if "pad_token" not in roles and markers:  # GPT-2 has none, and a batch needs one
        roles["pad_token"] = roles.get("eos_token", markers[min(markers)])
    return roles


def check_folder(folder: PathLike) -> None:
    path = user_path(folder)
    if path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise InputError(f"{folder}: this exists already. Name a new folder, or an empty one.")
    if not path.absolute().parent.is_dir():
        raise InputError(f"{folder}: there is no folder {path.parent}. Make that first.")


def write_folder(folder: PathLike, weights: Mapping[str, Array], files: Mapping[str, Any]) -> None:
    """`files` are texts, or values to write as JSON. A failure leaves none of them behind."""
    import safetensors.numpy

    path = user_path(folder)
    path.mkdir(exist_ok=True)
    check_room(path / CONFIG, sum(weight.nbytes for weight in weights.values()))
    with TemporaryDirectory(dir=path) as draft:
        arrays = {name: np.ascontiguousarray(each, np.float32) for name, each in weights.items()}
        safetensors.numpy.save_file(arrays, Path(draft, SINGLE), {"format": "pt"})
        for name, content in files.items():
            text = content if isinstance(content, str) else json.dumps(content, indent=2)
            Path(draft, name).write_text(text, "utf-8")
        shutil.copymode(Path(draft, CONFIG), Path(draft, SINGLE))  # or only its owner can read it
        for file in Path(draft).iterdir():
            file.rename(path / file.name)
