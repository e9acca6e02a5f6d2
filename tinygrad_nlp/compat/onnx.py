"""`torch.onnx`. Scripts can import it, but exporting a model raises an error."""

from typing import Any, NoReturn

__all__ = ["export", "is_in_onnx_export"]


def export(*args: Any, **kwargs: Any) -> NoReturn:
    """Raises an error, since exporting to ONNX is not supported."""
    raise NotImplementedError(
        "exporting to ONNX is not supported by tinygrad_nlp: save the state_dict, and export that "
        "from PyTorch"
    )


def is_in_onnx_export() -> bool:
    """Always False, since nothing is exported."""
    return False
