"""Methods that inspect a tensor, or convert it to Python numbers, a NumPy array or a pickle."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.grad_mode import mode
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.support.devices import meta_array
from tinygrad_nlp.support.dtypes import Array, DType
from tinygrad_nlp.support.subscripts import as_dim
from tinygrad_nlp.support.tensor_text import tensor_repr

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


GRAPH_FIELDS = ("_leaf", "_origin", "_edits", "_vertex", "_memory")  # the last is in old pickles


class Looking:
    """Tensor's methods that describe it, such as `size`, `item` and `tolist`."""

    def dim(self: Tensor) -> int:
        """The number of dimensions: 0 for a scalar, 1 for a vector, 2 for a matrix."""
        return self.ndim

    ndimension = dim

    @overload
    def size(self: Tensor, dim: None = None) -> tuple[int, ...]: ...
    @overload
    def size(self: Tensor, dim: int) -> int: ...
    def size(self: Tensor, dim: int | None = None) -> tuple[int, ...] | int:
        """The shape, or the length of the one dimension `dim`.

        >>> x = torch.zeros(2, 5)
        >>> x.size()
        (2, 5)
        >>> x.size(-1)
        5
        """
        return self.shape if dim is None else self.shape[as_dim(dim, self.ndim)]

    def numel(self: Tensor) -> int:
        """The number of elements, which is the product of the sizes."""
        return self.array.size

    nelement = numel

    def __len__(self: Tensor) -> int:
        return len(self.array)

    def is_floating_point(self: Tensor) -> bool:
        """Whether the dtype is a float. Only such tensors can have a gradient."""
        return self.array.dtype.kind == "f"

    def is_contiguous(self: Tensor) -> bool:
        """Whether the elements lie in memory row by row, with no gaps."""
        return self.array.flags.c_contiguous

    def stride(self: Tensor, dim: int | None = None) -> Any:
        """The step in memory, in elements, between neighbours along each dimension or `dim`."""
        strides = tuple(step // self.array.itemsize for step in self.array.strides)
        return strides if dim is None else strides[dim]

    def element_size(self: Tensor) -> int:
        """The number of bytes that one element takes."""
        return self.array.itemsize

    def storage(self: Tensor) -> tuple[Any, ...]:
        """A copy of the numbers in the memory that this tensor shares with its views."""
        whole = self.array
        while isinstance(whole.base, np.ndarray) and whole.base.dtype == whole.dtype:
            whole = whole.base
        return tuple(whole.ravel("K").tolist())

    def data_ptr(self: Tensor) -> int:
        """The memory address of the first element."""
        return self.array.ctypes.data

    def register_hook(self: Tensor, hook: Callable[[Tensor], Tensor | None]) -> engine.hooks.Hook:
        """Call `hook` with this tensor's gradient in each backward pass.

        If the hook returns a tensor, that replaces the gradient. Call `remove()` on the result
        to unregister the hook.
        """
        if self._vertex is None:
            raise RuntimeError("cannot register a hook on a tensor that doesn't require gradient")
        return engine.hooks.Hook(self._vertex, hook)

    def item(self: Tensor) -> Any:
        """The only element of this tensor, as a Python number.

        The number has no graph, so use it to print a loss or to keep a running total.

        >>> torch.tensor([1.5, 2.0]).sum().item()
        3.5
        """
        if self.array.size != 1:
            raise ShapeError(
                f"a tensor of shape {self.shape} is not one number: select one element, "
                "or reduce it first, as with .sum(), .any() or .all()"
            )
        return self.array.item()

    def tolist(self: Tensor) -> Any:
        """The values as nested Python lists, or as one number for a scalar."""
        return self.array.tolist()

    def numpy(self: Tensor, *, force: bool = False) -> Array:
        """The NumPy array, with no copy. If the tensor requires grad, `detach()` it first."""
        if self.requires_grad and mode.grad_enabled and not force:
            raise RuntimeError("this tensor requires grad: use tensor.detach().numpy()")
        return self.array

    def __array__(self: Tensor, dtype: DType | None = None, copy: bool | None = None) -> Array:
        """What `np.asarray(x)` calls."""
        return np.array(self.numpy(), dtype, copy=copy)

    def __bool__(self: Tensor) -> bool:
        return bool(self.item())

    def __int__(self: Tensor) -> int:
        return int(self.item())

    def __float__(self: Tensor) -> float:
        return float(self.item())

    def __index__(self: Tensor) -> int:
        """Let a tensor that holds one integer be an index, as in `words[x]`."""
        if self.is_floating_point() or self.array.size != 1:
            raise TypeError("only an integer tensor with one element can be an index")
        return int(self)

    def __format__(self: Tensor, spec: str) -> str:
        """Let a tensor that holds one number be formatted as one, as in `f"{loss:.3f}"`."""
        return format(self.item(), spec) if self.ndim == 0 or spec else repr(self)

    def __repr__(self: Tensor) -> str:
        if self.is_meta:
            return f"tensor(..., device='meta', size={self.array.shape})"
        if self.grad_fn:
            return tensor_repr(self.array, [f"grad_fn={self.grad_fn}"])
        return tensor_repr(self.array, ["requires_grad=True"] if self.requires_grad else [])

    def __getstate__(self: Tensor) -> dict[str, Any]:
        """Copies and pickles take the values, and leave the graph behind."""
        state = {**_without_graph(vars(self)), "_vertex": self.requires_grad}
        if self.is_meta:  # a copy of its array would take real memory
            state |= {"array": np.zeros(0, self.dtype), "meta_shape": self.shape}
        return state

    def __setstate__(self: Tensor, state: dict[str, Any]) -> None:
        vars(self).update(_without_graph(state), _vertex=None)
        if "meta_shape" in state:
            self.array = meta_array(vars(self).pop("meta_shape"), self.dtype)
        self.requires_grad = state["_vertex"]


def _without_graph(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in GRAPH_FIELDS}
