"""`Recorder`, which acts like an array but turns NumPy calls into ops. See higher_order.py."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from tinygrad_nlp.engine.operands import promote
from tinygrad_nlp.engine.tensor import Tensor, apply, wrap
from tinygrad_nlp.ops import indexing, matrix, shape
from tinygrad_nlp.support.dtypes import Array, DType


class Recorder(NDArrayOperatorsMixin):
    """A tensor with NumPy's interface. The mixin sends every operator to `__array_ufunc__`."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self.shape, self.ndim, self.dtype = tensor.shape, tensor.ndim, tensor.dtype
        self.size = tensor.numel()

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any
    ) -> Any:
        name = ufunc.__name__
        if name in PIECEWISE_CONSTANT:
            return getattr(ufunc, method)(*map(_values, inputs), **options)
        if name not in UFUNCS or method != "__call__" or options:
            raise TypeError(f"this use of np.{name} cannot be recorded")
        if name == "matmul" and hasattr(inputs[0], "nnz"):  # a SciPy sparse matrix
            return Recorder(_sparse_product(inputs[0].tocsr(), self.tensor))
        operands = [x.tensor if isinstance(x, Recorder) else x for x in inputs]
        result = UFUNCS[name](*(promote(*operands) if len(operands) == 2 else operands))
        if out is None:
            return Recorder(result)
        out[0].tensor = result  # `x *= y` in a rule, on a temporary of its own
        return out[0]

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name = function.__name__
        if name in PIECEWISE_CONSTANT:
            return function(*map(_values, args), **kwargs)
        if name not in FUNCTIONS:
            raise TypeError(f"np.{name} cannot be recorded")
        result = FUNCTIONS[name](*map(_tensors, args), **kwargs)
        return list(map(Recorder, result)) if isinstance(result, list) else Recorder(result)

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        """Hide the numbers, or they would leave the graph. SciPy then lets us do the product."""
        box = np.empty((), object)
        box[()] = self
        return box

    def __getattr__(self, name: str) -> Any:
        """x.sum(...) is np.sum(x, ...), and so on."""
        if name not in FUNCTIONS or not hasattr(np.ndarray, name):
            raise AttributeError(f"the array attribute {name!r} cannot be recorded")
        return lambda *args, **kwargs: Recorder(FUNCTIONS[name](self.tensor, *args, **kwargs))

    @property
    def T(self) -> "Recorder":
        return Recorder(self.tensor.T)

    def erf(self) -> "Recorder":
        """NumPy has no erf, so GELU's rule asks for it by name."""
        return Recorder(self.tensor.erf())

    def __getitem__(self, index: Any) -> "Recorder":
        return Recorder(apply(indexing.Index(index), self.tensor))

    def __setitem__(self, index: Any, values: Any) -> None:
        self.tensor = apply(indexing.IndexPut(index), self.tensor, unwrapped(values).to(self.dtype))

    def __len__(self) -> int:
        return len(self.tensor)

    def __iter__(self) -> Iterator["Recorder"]:
        return map(Recorder, self.tensor)


def unwrapped(value: Any) -> Tensor:
    """The tensor behind a rule's result. A plain array is a constant."""
    if isinstance(value, Recorder):
        return value.tensor
    return value if isinstance(value, Tensor) else wrap(np.asarray(value))


def _sparse_product(sparse: Any, x: Tensor) -> Tensor:
    pool = matrix.Pool(sparse.indices, sparse.indptr, sparse.data.astype(x.dtype))
    return apply(pool, x) if x.ndim == 2 else apply(pool, x[:, None])[:, 0]


def _values(value: Any) -> Any:
    return value.tensor.array if isinstance(value, Recorder) else value


def _tensors(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_tensors(item) for item in value]
    return unwrapped(value) if isinstance(value, Recorder | np.ndarray) else value


def _reduction(method: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def reduce(
        x: Tensor, axis: Any = None, *, keepdims: bool = False, initial: Any = None
    ) -> Tensor:
        if axis in ((), []):  # NumPy reduces nothing, where PyTorch reduces everything
            return x
        return method(x, axis, keepdims) if initial is None or x.numel() else x.sum(axis, keepdims)

    return reduce


def _reshaped_as_by(function: Callable[..., Any]) -> Callable[..., Tensor]:
    return lambda x, *args, **kwargs: x.reshape(function(x.array, *args, **kwargs).shape)


def _moveaxis(x: Tensor, source: int, destination: int) -> Tensor:
    order = [dim for dim in range(x.ndim) if dim != source % x.ndim]
    order.insert(destination % x.ndim, source)
    return x.permute(order)


def _split(x: Tensor, cuts: Any, axis: int = 0) -> list[Tensor]:
    sizes = [part.shape[axis] for part in np.split(x.array, np.asarray(cuts), axis)]
    bounds = np.cumsum([0, *sizes]).tolist()
    return [x.narrow(axis, start, end - start) for start, end in pairwise(bounds)]


def _where(condition: Tensor | bool, a: Tensor | float, b: Tensor | float) -> Tensor:
    chosen, rest = promote(a, b)
    return chosen.where(unwrapped(condition), rest)


def _transpose(x: Tensor, *dims: Any) -> Tensor:
    return x.permute(*dims) if dims else x.T


# Their derivative is zero, so NumPy can answer from the values.
PIECEWISE_CONSTANT = {
    "equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "sign", "floor", "ceil",
    "isnan", "isinf", "isfinite", "any", "all", "argmax", "argmin", "shape", "ndim", "size",
    "zeros_like", "ones_like", "full_like",
}  # fmt: skip

UFUNCS: dict[str, Callable[..., Tensor]] = {
    "add": Tensor.add,
    "subtract": Tensor.sub,
    "multiply": Tensor.mul,
    "divide": Tensor.div,
    "power": Tensor.pow,
    "negative": Tensor.neg,
    "absolute": Tensor.abs,
    "reciprocal": lambda x: 1 / x,
    **{
        name: getattr(Tensor, name)
        for name in ("exp", "log", "sqrt", "square", "sin", "cos", "tanh", "erf", "log1p", "expm1")
    },
    "maximum": Tensor.maximum,
    "minimum": Tensor.minimum,
    "matmul": Tensor.matmul,
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sum": _reduction(Tensor.sum),
    "mean": _reduction(Tensor.mean),
    "max": _reduction(Tensor.amax),
    "min": _reduction(Tensor.amin),
    "where": _where,
    "cumsum": Tensor.cumsum,
    "flip": Tensor.flip,
    "clip": Tensor.clamp,
    "astype": lambda x, dtype, copy=True: x.to(dtype),
    "copy": Tensor.clone,
    "reshape": Tensor.reshape,
    "expand_dims": _reshaped_as_by(np.expand_dims),
    "squeeze": _reshaped_as_by(np.squeeze),
    "broadcast_to": Tensor.expand,
    "swapaxes": Tensor.transpose,
    "transpose": _transpose,
    "moveaxis": _moveaxis,
    "concatenate": lambda parts, axis=0: apply(shape.Cat(axis), *parts),
    "stack": lambda parts, axis=0: apply(shape.Stack(axis), *parts),
    "split": _split,
    "outer": lambda a, b: a.reshape(-1, 1) * b.reshape(1, -1),
}
