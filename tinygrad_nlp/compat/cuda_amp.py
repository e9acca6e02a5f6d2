"""`torch.cuda.amp`, the older spelling of `torch.amp`."""

from typing import Any

from tinygrad_nlp.compat import amp

__all__ = ["GradScaler", "autocast"]


class autocast(amp.autocast):
    def __init__(self, enabled: bool = True, dtype: Any = None) -> None:
        super().__init__("cuda", dtype, enabled)


class GradScaler(amp.GradScaler):
    def __init__(self, *, enabled: bool = True, **scales: float) -> None:
        super().__init__("cuda", enabled=enabled, **scales)
