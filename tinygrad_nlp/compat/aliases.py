"""`install`, which makes `import torch` and its submodules give this package."""

import importlib
import os
import sys
from collections.abc import Iterator
from importlib.abc import MetaPathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from tinygrad_nlp.compat.dtypes import adapt_dtypes
from tinygrad_nlp.compat.libraries import asking_library, refuse_libraries
from tinygrad_nlp.compat.losses import accept_old_reductions
from tinygrad_nlp.compat.stream import PyTorchStream
from tinygrad_nlp.compat.version import VERSION
from tinygrad_nlp.random import use_streams_of

PACKAGE = "tinygrad_nlp"

# The submodules of torch that have the same path in this package.
SAME_NAMES = [
    "autograd", "autograd.function", "autograd.functional", "distributions", "linalg", "nn",
    "nn.functional", "nn.init", "nn.utils", "nn.utils.rnn", "optim", "optim.lr_scheduler",
    "optim.optimizer", "random", "testing", "utils", "utils.data", "utils.data.dataloader",
    "utils.data.dataset", "utils.data.sampler", "utils.tensorboard",
]  # fmt: skip
# Those that have another path here. "" means that it is an attribute of its parent module.
OTHER_NAMES = {
    **{name: f"compat.{name}" for name in ("accelerator", "amp", "backends", "cuda", "version")},
    **dict.fromkeys(["distributed", "nn.parallel", "utils.data.distributed"], "compat.distributed"),
    **dict.fromkeys(["backends.cuda", "backends.cudnn", "backends.mps"], ""),
    **{name: f"compat.{name}" for name in ("jit", "profiler", "serialization")},
    "_dynamo": "compat.dynamo",
    "autograd.profiler": "compat.profiler",
    "cuda.amp": "compat.cuda_amp",
    "multiprocessing": "compat.multiprocessing",
    "nn.modules": "nn",
    "nn.modules.loss": "compat.losses",
    "nn.parameter": "compat.parameter",
    "nn.utils.clip_grad": "nn.utils",
    "onnx": "compat.onnx",
    "optim.lbfgs": "compat.lbfgs",
    "utils.checkpoint": "compat.checkpoint",
    "utils.tensorboard.writer": "utils.tensorboard",
}
# In PyTorch, these packages have one file per class or family. Here each file name is an alias of
# the whole package.
FILES = {
    "nn.modules": "activation batchnorm container conv dropout linear module normalization "
    "pooling rnn sparse transformer",
    "nn.parallel": "data_parallel distributed",
    "optim": "adadelta adagrad adam adamax adamw nadam rmsprop sgd",
    "distributions": "bernoulli categorical multinomial normal uniform",
}

ADVICE = 'see "What is supported" in docs/pytorch.md.'


def install() -> None:
    """Make `import torch` give this package, with PyTorch's random numbers.

    Call it before anything imports `torch`. It affects this process, and every Python process that
    this one starts, such as a `multiprocessing` worker or a notebook's `!python train.py`.
    """
    package = sys.modules[PACKAGE]
    if sys.modules.get("torch") is package:
        return
    if sys.modules.get("torch") is not None:
        raise RuntimeError(
            "the real torch is already imported, and the two cannot be mixed. "
            "Restart Python or the notebook's kernel, and call install() first."
        )
    sys.modules["torch"] = package
    vars(package)["__version__"] = VERSION
    _explain_missing_names(package, "torch")
    for alias, own in sorted(({name: name for name in SAME_NAMES} | OTHER_NAMES).items()):
        parent, _, child = f"torch.{alias}".rpartition(".")
        module = (
            importlib.import_module(f"{PACKAGE}.{own}")
            if own
            else getattr(sys.modules[parent], child)
        )
        _alias(f"torch.{alias}", module)
        _explain_missing_names(module, f"torch.{alias}")
    for parent, names in FILES.items():
        for name in names.split():
            _alias(f"torch.{parent}.{name}", sys.modules[f"torch.{parent}"])
    vars(package.optim)["LBFGS"] = package.optim.lbfgs.LBFGS
    sys.meta_path.insert(0, _Finder())
    refuse_libraries()
    _pass_on_to_children()
    use_streams_of(PyTorchStream)
    adapt_dtypes()
    accept_old_reductions()


def _pass_on_to_children() -> None:
    """Make `import torch` in a child process find stand_in/torch.py, which calls `install`."""
    folder = str(Path(__file__).with_name("stand_in"))
    sys.path.insert(0, folder)  # `multiprocessing` passes sys.path to its workers
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, os.getenv("PYTHONPATH")]))


def _not_supported(name: str) -> str:
    if library := asking_library():
        return (
            f"{library} needs {name}, which is not supported by {PACKAGE}. Libraries that "
            "depend on PyTorch's internals do not run here. See docs/pytorch.md for what to use."
        )
    return f"{name} is not supported by {PACKAGE}: {ADVICE}"


def _alias(name: str, module: ModuleType) -> None:
    parent, _, child = name.rpartition(".")
    sys.modules[name] = module
    if child not in vars(sys.modules[parent]):
        setattr(sys.modules[parent], child, module)


def _explain_missing_names(module: ModuleType, alias: str) -> None:
    """Make a missing attribute of `module` raise an error that says it is not supported."""
    find_late = vars(module).get("__getattr__")
    if hasattr(find_late, "explains"):
        return

    def find(name: str) -> Any:
        try:
            if find_late:
                return find_late(name)
        except AttributeError:
            pass
        raise AttributeError(_not_supported(f"{alias}.{name}"))

    vars(find)["explains"] = True
    vars(module)["__getattr__"] = find


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, *_: Any) -> None:
        """Reject other submodules. Else `import torch.tensor` would run one of our files again."""
        if name.startswith("torch."):
            raise ModuleNotFoundError(_not_supported(name), name=name)

    def find_distributions(self, context: Any = None) -> Iterator[Any]:
        """Support `importlib.metadata.version("torch")`, which the code of some books prints."""
        from importlib.metadata import Distribution

        class StandIn(Distribution):
            def read_text(self, filename: str) -> str | None:
                return f"Name: torch\nVersion: {VERSION}\n" if filename == "METADATA" else None

            def locate_file(self, path: Any) -> Any:
                return Path(__file__).parent / path

        if getattr(context, "name", None) == "torch":
            yield StandIn()
