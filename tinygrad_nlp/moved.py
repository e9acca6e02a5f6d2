"""Keeping the old import paths of moved modules working, for old programs and old pickles.

The old modules are entries in sys.modules, and not files. A file tensor.py would hide the function
`tensor`.
"""

import importlib
import sys
from types import ModuleType
from typing import Any

PACKAGE = "tinygrad_nlp"

# Each old module, and those in which its names are now.
NEW_HOMES = {
    "tensor": ["engine.tensor", "engine.operands", "engine.sparse", "engine.hooks"],
    "graph": ["engine.graph", "engine.grad_mode"],
    "gradients": ["engine.gradients", "engine.sparse", "engine.scattered"],
    "grad_mode": ["engine.grad_mode"],
    "methods": ["engine.methods"],
    "methods.composed": ["engine.methods.ordering"],
    "methods.in_place": ["engine.methods.in_place"],
    "methods.queries": ["engine.methods.queries"],
    "autograd.higher_order": ["engine.higher_order"],
    "autograd.recorder": ["engine.recorder"],
    "ops.reuse": ["ops.tuned"],
    "recipes.gpt2_files": ["hub.files"],
    "recipes.classification.pretrained": ["recipes.classification.starting_vectors"],
    "testing.composed_samplers": ["testing.samplers"],
    "testing.layer_samplers": ["testing.samplers.modules", "testing.samplers.sequences"],
    "testing.rare_samplers": ["testing.samplers"],
    "printing": ["support.printing", "support.tensor_text"],
    "serialization": ["saving", "api.serialization", "compat.serialization"],  # the last is torch's
    **{name: ["api.aliases", f"api.{name}"] for name in ("creation", "einsum", "functions")},
    **{
        name: [f"support.{name}"]
        for name in ("allocator", "devices", "dtypes", "files", "subscripts")
    },
}

OLD_BASES_OF_TENSOR = ("Composed", "InPlace", "Queries")  # a pickled `torch.square` names one


class _MovedModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name in OLD_BASES_OF_TENSOR:
            return sys.modules[PACKAGE].Tensor
        homes = [] if name.startswith("__") else NEW_HOMES[self.__name__.partition(".")[2]]
        for home in homes:
            if hasattr(module := importlib.import_module(f"{PACKAGE}.{home}"), name):
                return getattr(module, name)
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


def keep_old_paths() -> None:
    """Make each path of NEW_HOMES importable. The package calls this once, when it loads."""
    for old in NEW_HOMES:
        module = sys.modules[f"{PACKAGE}.{old}"] = _MovedModule(f"{PACKAGE}.{old}")
        parent, _, child = module.__name__.rpartition(".")
        if parent in sys.modules:
            vars(sys.modules[parent]).setdefault(child, module)  # `tensor` stays the function
