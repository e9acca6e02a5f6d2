"""Reading a repository's safetensors weights, from one file or from shards, as float32."""

import math
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository
from tinygrad_nlp.hub.values import TEXT, table_of
from tinygrad_nlp.support.dtypes import Array

SINGLE, INDEX = "model.safetensors", "model.safetensors.index.json"
FLOATS = ("F64", "F32", "F16", "BF16")

# A model that was saved with a head has one of these prefixes before its weights' names.
PREFIX = re.compile(r"^((bert|distilbert|roberta|transformer|model)\.)+")

# Each output layer, and the embedding matrix that it may be tied to. A file may hold either one.
TIED = [
    ("lm_head.weight", "wte.weight"),
    ("lm_head.weight", "embed_tokens.weight"),
    ("cls.predictions.decoder.weight", "embeddings.word_embeddings.weight"),
    ("lm_head.decoder.weight", "embeddings.word_embeddings.weight"),
    ("vocab_projector.weight", "embeddings.word_embeddings.weight"),
]


class Weights:
    def __init__(self, repository: Repository) -> None:
        import ml_dtypes  # noqa: F401  (this teaches NumPy bfloat16)
        import safetensors

        self._repository = repository
        self._places: dict[str, tuple[Path, str]] = {}
        self.largest = 0  # how many numbers the largest of them has
        with repository.reading("its weights"):
            for path in self._files():
                with safetensors.safe_open(path, "numpy") as file:
                    stored = file.keys()
                    sizes = [math.prod(file.get_slice(name).get_shape()) for name in stored]
                self.largest = max([self.largest, *sizes])
                self._places |= {_plain(name): (path, name) for name in stored}
        config = repository.config
        if config.get("tie_word_embeddings", config.get("model_type") != "llama"):
            for output, table in TIED:
                if output in self:
                    self._places.setdefault(table, self._places[output])

    def has_part(self, part: str) -> bool:
        """Whether any weight belongs to the layer or the block with this name."""
        return any(name.startswith(_plain(f"{part}.")) for name in self._places)

    def __contains__(self, name: str) -> bool:
        return _plain(name) in self._places

    def __getitem__(self, name: str) -> Array:
        import safetensors

        if name not in self:
            raise InputError(f"{self._repository.name}: its weights lack {name}.")
        path, stored = self._places[_plain(name)]
        # Opened again each time, or the pages of the whole file would stay in memory.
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
                    f"{self._repository.name}: config.json gives {name} the shape "
                    f"{tuple(parameter.shape)}, but its weights have {stored.shape}."
                )
            parameter.array = np.ascontiguousarray(stored)

    def _files(self) -> list[Path]:
        repository = self._repository
        shards = {}
        if not repository.find(SINGLE) and repository.find(INDEX):
            kinds = {"weight_map": table_of(TEXT, "an object of weights and their files")}
            shards = repository.json(INDEX, kinds).get("weight_map", {})
        paths = {n: repository.find(Path(n).name) for n in sorted({*shards.values()}) or [SINGLE]}
        if missing := [name for name, path in paths.items() if not path]:
            repository.check_absent(Path(missing[0]).name)
            raise InputError(
                f"{repository.name}: it has no {missing[0]}. Only safetensors weights are read: "
                "download the model again, or save it again with transformers."
            )
        return [path for path in paths.values() if path]


def _plain(name: str) -> str:
    """The name without a prefix. The oldest files call LayerNorm's weights gamma and beta."""
    name = PREFIX.sub("", name)
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
