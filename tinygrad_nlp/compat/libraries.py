"""Clear import errors for libraries that depend on PyTorch's internals and cannot run here."""

import importlib.util
import re
import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from tinygrad_nlp.support.frames import PACKAGE, installed_package

OWN_LOOP = "Write the training loop yourself, as the scripts in examples/ do."
PRETRAINED = "tinygrad_nlp.hub loads BERT, GPT-2 and Llama models: see docs/pretrained.md."
NOT_TEXT = "Load the data with NumPy or `datasets`, and make tensors with torch.from_numpy."
INSTEAD = {
    "accelerate": OWN_LOOP,
    "lightning": OWN_LOOP,
    "pytorch_lightning": OWN_LOOP,
    "trl": OWN_LOOP,
    "peft": "Write LoRA as a Module of your own, as examples/post_training.py does.",
    "sentence_transformers": PRETRAINED,
    "torchaudio": NOT_TEXT,
    "torchvision": NOT_TEXT,
    "torchmetrics": "Use tinygrad_nlp.metrics, or scikit-learn.",
    "torchtext": "tinygrad_nlp.text has tokenizers and vocabularies, and `datasets` has the data.",
}
# `AutoModel` is in modeling_auto. It imports no model until it is used, so it may be imported.
TRANSFORMERS_MODELS = re.compile(
    r"transformers\.(modeling_utils|pipelines|trainer|models\.\w+\.modeling_(?!auto)\w+)"
)


def refuse_libraries() -> None:
    """From now on, importing such a library raises an error that says what to use instead."""
    sys.meta_path.insert(0, _Refuser())
    find_spec = importlib.util.find_spec

    def find_usable_spec(name: str, package: str | None = None) -> ModuleSpec | None:
        """Hide such a library, because transformers and `datasets` import it if they find it."""
        return None if _is_library(name) else find_spec(name, package)

    importlib.util.find_spec = find_usable_spec


class _Refuser(MetaPathFinder):
    def find_spec(self, name: str, *_: Any) -> None:
        if _is_library(name):
            raise ModuleNotFoundError(
                f"{name} is built on PyTorch, and does not run on tinygrad_nlp. {INSTEAD[name]}",
                name=name,
            )
        if TRANSFORMERS_MODELS.fullmatch(name):
            # transformers would replace a ModuleNotFoundError by a message of its own.
            raise ImportError(
                "The models, pipelines and Trainer of transformers are built on PyTorch, and do "
                f"not run on tinygrad_nlp. Its tokenizers do. {PRETRAINED}"
            )


def _is_library(name: str) -> bool:
    """Whether `name` is such a library, and not a user's own file with that name, as peft.py."""
    if name not in INSTEAD:
        return False
    spec = PathFinder.find_spec(name)
    if spec is None:
        return True
    place = spec.origin or next(iter(spec.submodule_search_locations or ""))
    return installed_package(Path(place)) is not None


def asking_library() -> str | None:
    """The name of the installed library that is now asking for a part of torch, or None."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith((PACKAGE, "<frozen ")):
        frame = frame.f_back
    package = installed_package(Path(frame.f_code.co_filename))
    return package.stem if package else None
