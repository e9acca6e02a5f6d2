"""`torch.amp`, automatic mixed precision. It only saves time and memory, and is off here."""

import warnings
from contextlib import ContextDecorator
from typing import Any

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.support.dtypes import bfloat16, float32
from tinygrad_nlp.support.notices import say_once

__all__ = ["GradScaler", "autocast"]


class autocast(ContextDecorator):
    """A `with` block or decorator for mixed precision. Here it changes no dtype.

    If you enable it, a message says that it is switched off. Enabling it for the CPU raises an
    error, unless `compat.install()` has been called.
    """

    def __init__(
        self, device_type: str, dtype: Any = None, enabled: bool = True, cache_enabled: Any = None
    ) -> None:
        _check_off("autocast", device_type, enabled and dtype is not float32)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass


class GradScaler:
    """PyTorch's loss scaling for mixed precision. Here it changes neither loss nor gradients."""

    def __init__(self, device: str = "cuda", *, enabled: bool = True, **scales: float) -> None:
        _check_off("GradScaler", device, enabled)

    def scale(self, outputs: Tensor) -> Tensor:
        """Return `outputs` unchanged."""
        return outputs

    def step(self, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Call `optimizer.step`."""
        return optimizer.step(*args, **kwargs)

    def unscale_(self, optimizer: Any) -> None:
        """Does nothing, because nothing was scaled."""

    def update(self, new_scale: float | None = None) -> None:
        """Does nothing: the scale stays 1."""

    def get_scale(self) -> float:
        """Always 1."""
        return 1.0

    def is_enabled(self) -> bool:
        """Always False."""
        return False

    def state_dict(self) -> dict[str, Any]:
        """An empty dict, since it has no state."""
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Does nothing, because there is no state."""


def _check_off(tool: str, device: str, enabled: bool) -> None:
    if not enabled:
        return
    if device != "cpu":
        warnings.warn(f"{tool} is switched off, since there is no {device} device", stacklevel=3)
    elif bfloat16.stand_in is not None:
        say_once(f"{tool} is switched off in tinygrad_nlp, so it computes in float32.")
    else:
        raise NotImplementedError(
            f"{tool} on the CPU is not supported by tinygrad_nlp: pass enabled=False"
        )
