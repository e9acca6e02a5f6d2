"""Methods that copy a tensor, convert its dtype or device, or make a new tensor of its dtype."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine.operands import constant
from tinygrad_nlp.ops import arithmetic
from tinygrad_nlp.support import devices, dtypes
from tinygrad_nlp.support.dtypes import DType
from tinygrad_nlp.support.subscripts import Sizes, as_shape, as_sizes_if_any

if TYPE_CHECKING:
    from tinygrad_nlp.engine import Tensor


class Casts:
    """Tensor's methods that copy or cast, such as `clone`, `to` and `float`."""

    array: dtypes.Array

    def clone(self: Tensor, *, memory_format: str | None = None) -> Tensor:
        """A copy with its own memory. Gradients still flow back through it to this tensor.

        For a copy outside the graph, write `x.detach().clone()`.

        >>> x = torch.tensor([1, 2])
        >>> copy = x.clone()
        >>> copy[0] = 99
        >>> x.tolist()
        [1, 2]
        """
        return engine.apply(arithmetic.Copy(self.dtype), self)

    def to(
        self: Tensor,
        *targets: Tensor | DType | dtypes.MissingDType | str | None,
        dtype: DType | None = None,
        device: str | None = None,
        non_blocking: bool = False,
        copy: bool = False,
    ) -> Tensor:
        """This tensor in another dtype, or in the dtype of another tensor.

        If the dtype is already right, you get the tensor itself, unless `copy` is set. It also
        takes a device, but there is no GPU. A cast to integers drops the fractions:

        >>> torch.tensor([1.9, -1.9]).to(torch.int64).tolist()
        [1, -1]
        """
        wanted = self.array.dtype if dtype is None else np.dtype(dtypes.usable(dtype))
        for target in (*targets, device):
            if isinstance(target, engine.Tensor):
                wanted = target.dtype
            elif isinstance(target, str | int):
                device = str(target)
            elif target is not None:
                wanted = np.dtype(dtypes.usable(target))
        if device is not None and devices.is_meta(device):
            return engine.wrap(devices.meta_array(self.shape, wanted))
        if device is not None and self.is_meta:
            raise NotImplementedError("a meta tensor has no values to move: use Module.to_empty")
        if wanted == self.array.dtype:
            return self.clone() if copy else self
        if self.is_meta:
            return self.to(devices.META, wanted)
        return engine.apply(arithmetic.Copy(wanted), self)

    @property
    def is_meta(self) -> bool:
        """Whether this tensor was made on the device "meta", so that it has no values."""
        return devices.is_meta_array(self.array)

    @property
    def device(self) -> devices.device:
        """The CPU, or "meta" for a tensor with no values."""
        return devices.META if self.is_meta else devices.CPU

    def to_dense(self: Tensor) -> Tensor:
        """This tensor itself, since it is dense. A sparse gradient gives a dense tensor."""
        return self

    def cpu(self: Tensor) -> Tensor:
        """This tensor itself, since every tensor is on the CPU."""
        return self

    def cuda(self: Tensor, device: object = None, non_blocking: bool = False) -> Tensor:
        """Raise an error which explains that there is no GPU support."""
        return self.to("cuda")

    def new_tensor(
        self: Tensor,
        data: object,
        *,
        dtype: DType | None = None,
        device: str | None = None,
        requires_grad: bool = False,
    ) -> Tensor:
        """A new tensor with a copy of `data`, by default in this tensor's dtype."""
        values = data.array if isinstance(data, engine.Tensor) else data
        made = constant(values, dtypes.usable(dtype or self.dtype))
        return made.to(device=device).requires_grad_(requires_grad)

    def new_full(self: Tensor, size: Sequence[int], fill_value: float, **options: Any) -> Tensor:
        """A new tensor of shape `size`, full of `fill_value`, in this tensor's dtype."""
        return self.new_tensor(np.full(as_shape([size]), fill_value), **options)

    def new_zeros(self: Tensor, *sizes: Sizes, size: Any = None, **options: Any) -> Tensor:
        """A new tensor of zeros with the given shape, in this tensor's dtype."""
        return self.new_full(as_shape(sizes if size is None else size), 0, **options)

    new_empty = new_zeros

    def new_ones(self: Tensor, *sizes: Sizes, size: Any = None, **options: Any) -> Tensor:
        """A new tensor of ones with the given shape, in this tensor's dtype."""
        return self.new_full(as_shape(sizes if size is None else size), 1, **options)

    def new(self: Tensor, *data_or_sizes: Any, device: str | None = None) -> Tensor:
        """An old name. With data it does `new_tensor`, and with sizes it does `new_zeros`."""
        if (sizes := as_sizes_if_any(data_or_sizes)) is not None:
            return self.new_zeros(sizes, device=device)
        return self.new_tensor(*data_or_sizes, device=device)

    # These come last, because below them `float`, `int` and `bool` would name methods, not types.

    def type(self: Tensor, dtype: DType | str | None = None) -> Any:
        """Cast to a dtype, or to a name like "torch.FloatTensor". With none, give that name."""
        names = {f"torch.{name}": kind for name, kind in dtypes.TENSOR_TYPES.items()}
        if dtype is None:
            return next(name for name, kind in names.items() if kind == self.dtype)
        return self.to(names.get(dtype, dtype) if isinstance(dtype, str) else dtype)

    def type_as(self: Tensor, other: Tensor) -> Tensor:
        """This tensor in the dtype of `other`."""
        return self.to(other.dtype)

    def half(self: Tensor) -> Tensor:
        """This tensor as float16."""
        return self.to(dtypes.float16)

    def bfloat16(self: Tensor) -> Tensor:
        """Raise an error, since NumPy has no bfloat16. After `compat.install()`, give float32."""
        return self.to(dtypes.bfloat16)

    def short(self: Tensor) -> Tensor:
        """This tensor as int16."""
        return self.to(dtypes.int16)

    def float(self: Tensor) -> Tensor:
        """This tensor as float32, the default dtype of weights."""
        return self.to(dtypes.float32)

    def double(self: Tensor) -> Tensor:
        """This tensor as float64."""
        return self.to(dtypes.float64)

    def int(self: Tensor) -> Tensor:
        """This tensor as int32. Fractions are dropped."""
        return self.to(dtypes.int32)

    def long(self: Tensor) -> Tensor:
        """This tensor as int64, the usual dtype of ids and labels. Fractions are dropped."""
        return self.to(dtypes.int64)

    def byte(self: Tensor) -> Tensor:
        """This tensor as uint8, which holds 0 to 255."""
        return self.to(dtypes.uint8)

    def bool(self: Tensor) -> Tensor:
        """This tensor as booleans: True wherever an element is not 0."""
        return self.to(dtypes.bool_)
