"""`torch.utils.checkpoint`, gradient checkpointing. Here it only warns that it saves no memory."""

import warnings
from collections.abc import Callable
from typing import Any

__all__ = ["checkpoint"]


def checkpoint(
    function: Callable[..., Any], *args: Any, use_reentrant: Any = None, **kwargs: Any
) -> Any:
    """Call `function(*args, **kwargs)` as usual, and warn that this saves no memory."""
    warnings.warn("checkpoint saves no memory in tinygrad_nlp", stacklevel=2)
    return function(*args, **kwargs)
