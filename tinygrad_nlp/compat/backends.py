"""`torch.backends`, which scripts ask about accelerators before they choose the CPU."""

from types import SimpleNamespace

from tinygrad_nlp.compat.cuda import is_available

__all__ = ["cudnn", "mps"]

mps = SimpleNamespace(is_available=is_available, is_built=is_available)
cudnn = SimpleNamespace(is_available=is_available, deterministic=False, benchmark=False)
