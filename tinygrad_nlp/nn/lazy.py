"""Lazy layers, which infer their input size from the first input and become ordinary layers."""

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
    """A tensor with no shape yet. It stays the same object, so an optimizer can already hold it."""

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
        """An empty tensor, so that `weight.data.normal_()` does nothing yet, as in PyTorch."""
        return self.new_zeros(0)

    data = property(_nothing, Tensor.__dict__["data"].fset)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class UninitializedParameter(UninitializedBuffer, Parameter):
    """A lazy layer's weight, which has no shape until the first input or `load_state_dict`."""

    _becomes = Parameter


class _Lazy(Module):
    """The base class of lazy layers. It builds the ordinary layer with an input size of 0.

    The first input then gives the real size, and the tensors get their shapes and values.
    """

    _plain: ClassVar[Any]
    _size_name: ClassVar[str]
    cls_to_become: ClassVar[Any]  # a subclass sets this to None to keep its own class

    def __init__(self, *args: Any, **options: Any) -> None:
        self._settings = args, options
        with without_draws():
            self._plain.__init__(self, 0, *args, **options)
        for tensor in self._own_tensors().values():
            if tensor.ndim:
                is_weight = isinstance(tensor, Parameter)
                tensor.__class__ = UninitializedParameter if is_weight else UninitializedBuffer

    def has_uninitialized_params(self) -> bool:
        """Whether a parameter or a buffer still has no shape."""
        return any(isinstance(x, UninitializedBuffer) for x in self._own_tensors().values())

    def reset_parameters(self) -> None:
        """Initialize the weights as the ordinary layer does, if they exist yet."""
        if getattr(self, self._size_name) and not self.has_uninitialized_params():
            self._plain.reset_parameters(self)

    def initialize_parameters(self, input: Tensor) -> None:
        """Create the weights for this input's size, unless `load_state_dict` has done so."""
        size = self._size_of(input)
        setattr(self, self._size_name, size)
        if not self.has_uninitialized_params():
            return
        args, options = self._settings
        with without_draws():
            shaped = self._plain(size, *args, **options)._own_tensors()
        for name, tensor in self._own_tensors().items():
            if isinstance(tensor, UninitializedBuffer) and name in shaped:
                tensor.materialize(shaped[name].shape)
        self.reset_parameters()

    def _initialize_once(self, input: Tensor) -> None:
        if "_settings" in vars(self):
            self.initialize_parameters(input)
            del self._settings

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # A subclass's `forward` needs the weights. But a hook may still change the input.
        if args and isinstance(args[0], Tensor) and not self._module_hooks:
            self._initialize_once(args[0])
        return super().__call__(*args, **kwargs)

    def forward(self, input: Tensor) -> Any:
        """Create the weights for this input's size, become the ordinary layer, and run it."""
        plain = self._plain
        self._initialize_once(input)
        self.__class__ = self.cls_to_become or type(self)
        return plain.forward(self, input)

    def _size_of(self, input: Tensor) -> int:
        return input.shape[1]


class LazyLinear(_Lazy, Linear):
    """A Linear layer that infers `in_features` from its first input: `LazyLinear(out_features)`."""

    _plain = Linear
    cls_to_become = Linear
    _size_name = "in_features"

    def _size_of(self, input: Tensor) -> int:
        return input.shape[-1]


class LazyConv1d(_Lazy, Conv1d):
    """A Conv1d that infers `in_channels` from its first input. Leave that argument out."""

    _plain = Conv1d
    cls_to_become = Conv1d
    _size_name = "in_channels"

    def _size_of(self, input: Tensor) -> int:
        return input.shape[-2]


class LazyConv2d(_Lazy, Conv2d):
    """A Conv2d that infers `in_channels` from its first input. Leave that argument out."""

    _plain = Conv2d
    cls_to_become = Conv2d
    _size_name = "in_channels"

    def _size_of(self, input: Tensor) -> int:
        return input.shape[-3]


class LazyBatchNorm1d(_Lazy, _BatchNorm):
    """A BatchNorm1d that infers `num_features` from its first input. Leave that argument out."""

    _plain = BatchNorm1d
    cls_to_become = BatchNorm1d
    _RANKS = BatchNorm1d._RANKS
    _size_name = "num_features"


class LazyBatchNorm2d(_Lazy, _BatchNorm):
    """A BatchNorm2d that infers `num_features` from its first input. Leave that argument out."""

    _plain = BatchNorm2d
    cls_to_become = BatchNorm2d
    _RANKS = BatchNorm2d._RANKS
    _size_name = "num_features"
