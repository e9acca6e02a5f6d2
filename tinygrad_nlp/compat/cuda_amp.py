"""`torch.cuda.amp`, the older spelling of `torch.amp`."""

from typing import Any

from tinygrad_nlp.compat import amp

__all__ = ["GradScaler", "autocast"]


class autocast(amp.autocast):
    """`torch.amp.autocast("cuda")`. It changes no dtype, and warns if it is enabled."""

    def __init__(self, enabled: bool = True, dtype: Any = None) -> None:
        super().__init__("cuda", dtype, enabled)


class GradScaler(amp.GradScaler):
    """`torch.amp.GradScaler("cuda")`. It scales nothing, and warns if it is enabled."""

    def __init__(self, *, enabled: bool = True, **scales: float) -> None:
        super().__init__("cuda", enabled=enabled, **scales)
