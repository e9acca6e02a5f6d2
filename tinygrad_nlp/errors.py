"""The errors that this package defines."""

__all__ = ["InputError", "ShapeError"]


class ShapeError(RuntimeError, ValueError):
    """Shapes that do not fit. PyTorch raises RuntimeError and NumPy ValueError; either catches."""


class InputError(ValueError):
    """A fault in the user's files or settings. Commands print the message without a traceback."""
