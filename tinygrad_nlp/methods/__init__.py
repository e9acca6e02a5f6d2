"""Base classes of Tensor, with the methods that hold no new idea. A first reading can skip them."""

from typing import Any, TypeVar

# These files sit below Tensor and cannot name it. To a caller, T is the Tensor that it passed.
T = TypeVar("T", bound=Any)
