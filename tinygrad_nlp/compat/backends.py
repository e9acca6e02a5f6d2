"""`torch.backends`, which scripts use to check for a GPU before they choose the CPU."""

from types import ModuleType, SimpleNamespace
from typing import Any

from tinygrad_nlp.compat.cuda import is_available

__all__ = ["cuda", "cudnn", "mps"]


def _backend(name: str, **flags: Any) -> Any:
    """A module for a missing device. As in PyTorch, its flags can be set and have no effect."""
    module = ModuleType(f"torch.backends.{name}")
    vars(module).update(flags, is_available=is_available, is_built=is_available)
    return module


mps = _backend("mps")
cuda = _backend("cuda", matmul=SimpleNamespace(allow_tf32=False))
cudnn = _backend("cudnn", deterministic=False, benchmark=False, enabled=True, allow_tf32=True)
