"""Layers that learn their input's size from their first input, and then become the plain layer."""

from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.nn.batch_norm import BatchNorm1d, BatchNorm2d, _BatchNorm
from tinygrad_nlp.nn.convolution import Conv1d, Conv2d
from tinygrad_nlp.nn.linear import Linear
from tinygrad_nlp.nn.module import Module, Parameter
from tinygrad_nlp.random import without_draws

NOT_YET = "a lazy layer's weights do not exist yet: call it on an input first"


class UninitializedBuffer(Tensor):
    """A tensor with no shape yet. It keeps its identity, so an optimizer may hold it already."""

    _becomes: ClassVar[Any] = Tensor

    def materialize(self, shape: Sequence[int]) -> None:
        """Become an ordinary tensor or parameter of this shape, filled with zeros."""
        self.array = np.zeros(shape, self.dtype)
        self.__class__ = self._becomes

    @property
    def shape(self) -> NoReturn:
        """Raises an error: the shape is not known before the layer's first input."""
        raise RuntimeError(NOT_YET)

    def numel(self) -> NoReturn:
        """Raises an error: the size is not known before the layer's first input."""
        raise RuntimeError(NOT_YET)

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise RuntimeError(NOT_YET)

    def detach(self) -> Self:
        """The tensor itself, so that `load_state_dict` can give it a shape."""
        return self

    def _nothing(self) -> Tensor:
        """As in PyTorch, `weight.data.normal_()` does nothing yet."""
        return self.new_zeros(0)

    data = property(_nothing, Tensor.__dict__["data"].fset)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class UninitializedParameter(UninitializedBuffer, Parameter):
    """A lazy layer's weight, which has no shape until the first input or `load_state_dict`."""

    _becomes = Parameter


class _Lazy(Module):
    """It is built as the plain layer for no inputs, and its tensors are then filled in."""

    _plain: ClassVar[Any]
    _size_name: ClassVar[str]

    def __init__(self, *args: Any, **options: Any) -> None:
        self._settings = args, options
        with without_draws():
            self._plain.__init__(self, 0, *args, **options)
        for _, tensor in self._attributes(Tensor):
            if tensor.ndim:
                is_weight = isinstance(tensor, Parameter)
                tensor.__class__ = UninitializedParameter if is_weight else UninitializedBuffer

    def forward(self, input: Tensor) -> Any:
        """Make the weights for this input's size, become the plain layer, and run it."""
        size = self._size_of(input)
        args, options = vars(self).pop("_settings")
        waiting = dict(self._attributes(UninitializedBuffer))  # none, if weights were loaded
        setattr(self, self._size_name, size)
        if waiting:
            options = options | {"dtype": next(iter(waiting.values())).dtype}
            for name, made in self._plain(size, *args, **options)._attributes(Tensor):
                if name in waiting:
                    waiting[name].materialize(made.shape)
                    getattr(self, name).detach().copy_(made.detach())
        self.__class__ = self._plain
        return self.forward(input)

    def _size_of(self, input: Tensor) -> int:
        return input.shape[1]


class LazyLinear(_Lazy, Linear):
    """A Linear layer that takes `in_features` from its first input: `LazyLinear(out_features)`."""

    _plain = Linear
    _size_name = "in_features"

    def _size_of(self, input: Tensor) -> int:
        return input.shape[-1]


class LazyConv1d(_Lazy, Conv1d):
    """A Conv1d that takes `in_channels` from its first input. Leave that argument out."""

    _plain = Conv1d
    _size_name = "in_channels"

    def _size_of(self, input: Tensor) -> int:
        return input.shape[-2]


class LazyConv2d(_Lazy, Conv2d):
    """A Conv2d that takes `in_channels` from its first input. Leave that argument out."""

    _plain = Conv2d
    _size_name = "in_channels"

    def _size_of(self, input: Tensor) -> int:
        return input.shape[-3]


class LazyBatchNorm1d(_Lazy, _BatchNorm):
    """A BatchNorm1d that takes `num_features` from its first input. Leave that argument out."""

    _plain = BatchNorm1d
    _size_name = "num_features"


class LazyBatchNorm2d(_Lazy, _BatchNorm):
    """A BatchNorm2d that takes `num_features` from its first input. Leave that argument out."""

    _plain = BatchNorm2d
    _size_name = "num_features"
