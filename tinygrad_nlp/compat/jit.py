"""`torch.jit`, PyTorch's TorchScript compiler. Here its functions leave the code unchanged."""

from typing import Any

from tinygrad_nlp.nn import Module

__all__ = ["ScriptModule", "export", "ignore", "is_scripting", "script", "script_method", "unused"]

ScriptModule = Module


def script(obj: Any, *options: Any, **more_options: Any) -> Any:
    """Return the function or module itself."""
    return obj


export = script_method = unused = script


def ignore(drop: Any = False) -> Any:
    """A decorator that changes nothing, as `@ignore` or as `@ignore()`."""
    return drop if callable(drop) else script


def is_scripting() -> bool:
    """Always False, since nothing is compiled."""
    return False
