"""Finding and reading a GPT-2 model as the Hugging Face Hub stores it."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tinygrad_nlp.api.serialization import read_safetensors
from tinygrad_nlp.data.hub import hub_error, is_hub_id
from tinygrad_nlp.data.lines import read_lines
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.files import user_path

CONFIG, WEIGHTS = "config.json", "model.safetensors"


def names_gpt2(source: str) -> bool:
    """A folder or a Hub id, as opposed to one of our own files."""
    return user_path(source).is_dir() or is_hub_id(source)


def read_gpt2(
    source: str, only: Collection[str] | None = None
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """The model's configuration, and all of its weights or `only` those."""
    path = _fetch(source, CONFIG)
    try:
        config = json.loads("".join(read_lines(path, "utf-8")))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: broken JSON. Download the model again.") from error
    kind = config.get("model_type") if isinstance(config, dict) else None
    if kind != "gpt2":
        raise InputError(f"{source}: its model_type is {kind!r}. Only GPT-2 models can be read.")
    # With or without its language-model head, a saved GPT-2 differs only by this prefix.
    wanted = None if only is None else {*only, *(f"transformer.{name}" for name in only)}
    weights, _ = read_safetensors(_fetch(source, WEIGHTS), wanted)
    return config, {name.removeprefix("transformer."): weights[name] for name in weights}


def _fetch(source: str, name: str) -> Path:
    folder = user_path(source)
    if folder.is_dir():
        if not (folder / name).is_file():
            raise InputError(
                f"{source}: no {name} here. A GPT-2 folder has {CONFIG} and {WEIGHTS}."
            )
        return folder / name

    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, name))
    except Exception as error:  # the library raises many kinds, from its HTTP client too
        raise hub_error(source, error) from error
