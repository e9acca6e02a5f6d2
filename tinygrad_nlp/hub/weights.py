"""A repository's weights, in one file or in shards, read one at a time as float32."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.support.dtypes import Array

SINGLE, INDEX = "model.safetensors", "model.safetensors.index.json"
FLOATS = ("F64", "F32", "F16", "BF16")

# Saved with a head, a model has one of these before its names. The earliest say gamma and beta.
PREFIX = re.compile(r"^((bert|distilbert|roberta|transformer|model)\.)+")


class Weights:
    def __init__(self, repository: Repository) -> None:
        import ml_dtypes  # noqa: F401  (this teaches NumPy bfloat16)
        import safetensors

        self._repository = repository
        self._places: dict[str, tuple[Path, str]] = {}
        with repository.reading("its weights"):
            for path in self._files():
                with safetensors.safe_open(path, "numpy") as file:
                    stored = file.keys()
                self._places |= {_plain(name): (path, name) for name in stored}

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def __getitem__(self, name: str) -> Array:
        import safetensors

        if name not in self:
            raise InputError(f"{self._repository.name}: its weights lack {name}.")
        path, stored = self._places[name]
        # Opened anew each time, or the pages of the whole file would stay in memory.
        with self._repository.reading(name), safetensors.safe_open(path, "numpy") as file:
            if (dtype := file.get_slice(stored).get_dtype()) not in FLOATS:
                raise InputError(
                    f"{self._repository.name}: its {name} is quantized, as {dtype}. "
                    "Use a copy in float32, float16 or bfloat16."
                )
            return np.asarray(file.get_tensor(stored), np.float32)

    def fill(
        self, model: nn.Module, stored_name: Callable[[str], str], transposed: bool = False
    ) -> None:
        """With `transposed`, the matrices of the blocks are stored as (in, out)."""
        for name, parameter in model.named_parameters():
            stored = self[stored_name(name)]
            stored = stored.T if transposed and name.startswith("blocks") else stored
            if stored.shape != parameter.shape:
                raise InputError(
                    f"{self._repository.name}: by config.json, {name} has shape "
                    f"{tuple(parameter.shape)}, but its weights have {stored.shape}."
                )
            parameter.array = np.ascontiguousarray(stored)

    def _files(self) -> list[Path]:
        repository = self._repository
        shards = {} if repository.find(SINGLE) else repository.json(INDEX).get("weight_map", {})
        paths = {n: repository.find(Path(n).name) for n in sorted({*shards.values()}) or [SINGLE]}
        if missing := [name for name, path in paths.items() if not path]:
            raise InputError(
                f"{repository.name}: it has no {missing[0]}. Only safetensors weights are read: "
                "download the model again, or save it anew with transformers."
            )
        return [path for path in paths.values() if path]


def _plain(name: str) -> str:
    name = PREFIX.sub("", name)
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
