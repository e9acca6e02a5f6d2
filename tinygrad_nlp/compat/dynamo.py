"""`torch._dynamo`, PyTorch's compiler. There is none here, so its settings change nothing."""

from types import SimpleNamespace

__all__ = ["config"]

config = SimpleNamespace()
