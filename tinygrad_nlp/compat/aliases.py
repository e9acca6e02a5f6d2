"""Making `import torch` give this package."""

import importlib
import sys
from importlib.abc import MetaPathFinder
from types import ModuleType
from typing import Any, NoReturn

PACKAGE = "tinygrad_nlp"

SAME_NAMES = [
    "autograd", "autograd.function", "nn", "nn.functional", "nn.init", "nn.utils", "nn.utils.rnn",
    "optim", "optim.lr_scheduler", "optim.optimizer", "random", "utils", "utils.data",
    "utils.data.dataloader", "utils.data.dataset", "utils.data.sampler",
]  # fmt: skip
OTHER_NAMES = {"backends": "compat.backends", "cuda": "compat.cuda", "nn.parameter": "nn.module"}

ADVICE = "docs/pytorch.md lists what is."


def install() -> None:
    """From now on in this process, `torch` and its submodules are this package's."""
    package = sys.modules[PACKAGE]
    if sys.modules.get("torch") is package:
        return
    if sys.modules.get("torch") is not None:
        raise RuntimeError(
            "the real torch is already imported, and the two cannot be mixed. "
            "Restart Python or the notebook's kernel, and call install() first."
        )
    sys.modules["torch"] = package
    _explain_missing_names(package, "torch")
    for alias, own in ({name: name for name in SAME_NAMES} | OTHER_NAMES).items():
        module = sys.modules[f"torch.{alias}"] = importlib.import_module(f"{PACKAGE}.{own}")
        parent, _, child = f"torch.{alias}".rpartition(".")
        setattr(sys.modules[parent], child, module)
        _explain_missing_names(module, f"torch.{alias}")
    sys.meta_path.insert(0, _RefuseOtherSubmodules())


def _explain_missing_names(module: ModuleType, alias: str) -> None:
    find_late = vars(module).get("__getattr__")

    def find(name: str) -> Any:
        try:
            if find_late:
                return find_late(name)
        except AttributeError:
            pass
        raise AttributeError(f"{alias}.{name} is not supported by {PACKAGE}: {ADVICE}")

    vars(module)["__getattr__"] = find


class _RefuseOtherSubmodules(MetaPathFinder):
    """Or else `import torch.tensor` would run one of our files a second time, under that name."""

    def find_spec(self, name: str, *_: Any) -> None:
        if name.startswith("torch."):
            _refuse(name)


def _refuse(name: str) -> NoReturn:
    raise ModuleNotFoundError(f"{name} is not supported by {PACKAGE}: {ADVICE}", name=name)
