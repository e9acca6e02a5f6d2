"""A small autograd framework for NLP, with PyTorch's API: `import tinygrad_nlp as torch`.

To learn how it works, read examples/micro.py first: it is the whole idea in one file. Then follow
docs/tour.md through the core. A reader can ignore all the other folders.

    The core             ops/ engine/ nn/ optim/ autograd/ testing/       needs only NumPy
    Teaching tools       explain/ exercises/                              needs only NumPy
    More of PyTorch      api/ compat/ saving/ utils/
    NLP on real data     text/ data/ models/ metrics/ hub/ recipes/ cli/
"""

import importlib as _importlib
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from tinygrad_nlp import autograd, nn, optim
from tinygrad_nlp.api import aliases as _aliases
from tinygrad_nlp.api.aliases import *  # noqa: F403
from tinygrad_nlp.api.arranging import (
    broadcast_tensors,
    cdist,
    hstack,
    isin,
    meshgrid,
    searchsorted,
    tensordot,
    vstack,
)
from tinygrad_nlp.api.creation import (
    as_tensor,
    empty_like,
    from_numpy,
    full_like,
    logspace,
    ones_like,
    rand_like,
    randint_like,
    randn_like,
    tensor,
    tril_indices,
    triu_indices,
    zeros_like,
)
from tinygrad_nlp.api.einsum import einsum
from tinygrad_nlp.api.functions import is_tensor
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import (
    enable_grad,
    inference_mode,
    is_grad_enabled,
    no_grad,
    set_grad_enabled,
)
from tinygrad_nlp.moved import keep_old_paths as _keep_old_paths
from tinygrad_nlp.random import Generator, initial_seed, manual_seed, seed
from tinygrad_nlp.saving import load, save
from tinygrad_nlp.support.devices import device
from tinygrad_nlp.support.dtypes import bool_ as bool
from tinygrad_nlp.support.dtypes import float16, float32, float64, int8, int16, int32, int64, uint8
from tinygrad_nlp.support.tensor_text import set_printoptions

if _TYPE_CHECKING:
    from tinygrad_nlp import utils

__version__ = "0.2.0"

_keep_old_paths()

cosine_similarity = nn.functional.cosine_similarity
half, float, double, short, int, long = float16, float32, float64, int16, int32, int64

_LATER = """compat data distributions exercises explain linalg metrics models recipes testing text
utils"""


def __getattr__(name: str) -> _Any:
    """The larger modules and PyTorch's rarer names load on first use, so importing is quick."""
    if name in _LATER.split():
        return _importlib.import_module(f"{__name__}.{name}")
    if name.startswith("_foreach_"):
        foreach = _importlib.import_module(f"{__name__}.compat.foreach")
        if function := foreach.function_named(name):
            return function
    if not name.startswith("_"):
        legacy = _importlib.import_module(f"{__name__}.compat.legacy")
        if name in legacy.__all__:
            return getattr(legacy, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    # The engine
    "Tensor", "autograd", "nn", "optim", "utils", "Generator", "manual_seed", "initial_seed",
    "enable_grad", "inference_mode", "is_grad_enabled", "no_grad", "set_grad_enabled", "device",
    "seed", "load", "save", "set_printoptions",
    # Dtypes
    "float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "bool", "half",
    "float", "double", "short", "int", "long",
    # New tensors
    "as_tensor", "empty_like", "from_numpy", "full_like", "logspace", "ones_like", "rand_like",
    "randint_like", "randn_like", "tensor", "tril_indices", "triu_indices", "zeros_like",
    # Functions
    "broadcast_tensors", "cdist", "cosine_similarity", "einsum", "hstack", "is_tensor", "isin",
    "meshgrid", "searchsorted", "tensordot", "vstack",
]  # fmt: skip
__all__ += [name for name in vars(_aliases) if not name.startswith("_")]
