"""An array that remembers how it was made.

Read `apply` and `Tensor.backward` first. Nearly every other method is a line that calls an op.
Those that combine other methods, edit in place or have no gradient are inherited from methods/.
"""

from __future__ import annotations

import contextvars
import math
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from tinygrad_nlp import dtypes
from tinygrad_nlp.devices import CPU, check_device
from tinygrad_nlp.dtypes import Array, DType
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.gradients import Rows, merge_rows
from tinygrad_nlp.graph import Memory, Node, Vertex, mode, walk
from tinygrad_nlp.methods.composed import Composed
from tinygrad_nlp.methods.in_place import InPlace
from tinygrad_nlp.methods.queries import NUMBERS, Queries
from tinygrad_nlp.ops import Op, Piece, activations, arithmetic, indexing, matrix, reductions, shape
from tinygrad_nlp.printing import tensor_repr
from tinygrad_nlp.subscripts import (
    Dims,
    Size,
    Sizes,
    also_axis,
    as_dim,
    as_dims,
    as_index,
    as_shape,
    as_sizes_if_any,
    check_ids,
    expanded_shape,
)

Operand: TypeAlias = "Tensor | Array | float"

# inf and NaN are values here, as in PyTorch. np.errstate would do, but it costs more than most ops.
WITHOUT_WARNINGS = contextvars.Context()
WITHOUT_WARNINGS.run(np.seterr, all="ignore")


def apply(op: Op, *inputs: Tensor) -> Tensor:
    """Run an op's forward rule and, if a gradient may be wanted, record the op in the graph."""
    arrays, parents = [], []
    for tensor in inputs:
        arrays.append(tensor.array)
        parents.append(tensor._vertex)  # None for a constant
    try:
        result = np.asarray(WITHOUT_WARNINGS.copy().run(op.forward, *arrays))
    except (ValueError, IndexError) as error:
        raise _naming_the_op(error, op, arrays) from error
    output = wrap(result)
    if result.base is not None or result is arrays[0]:
        output._join_if_view(inputs)
    if mode.grad_enabled and any(parents) and result.dtype.kind == "f":
        output._vertex = Node(op, parents, [output, *inputs])
    if mode.observer:
        mode.observer.op_ran(op, inputs, output)
    return output


class Tensor(Composed, InPlace, Queries):
    """A NumPy array, `array`, with a place in the graph if it needs a gradient."""

    array: Array
    grad: Tensor | None = None
    is_sparse = False
    _memory: Memory
    _vertex: Vertex | None = None
    _name: str | None = None

    def __init__(self, *data_or_sizes: Any) -> None:
        """float32 from data, `Tensor([1, 2])`, or from sizes, `Tensor(2, 3)`. See also `tensor`."""
        if (sizes := as_sizes_if_any(data_or_sizes)) is not None:
            self.array = np.zeros(sizes, np.float32)
        else:
            (data,) = data_or_sizes
            if isinstance(data, Tensor) and (data.requires_grad or data.dtype != np.float32):
                raise TypeError("this is a tensor already: use it as it is, or call .float() on it")
            is_list = isinstance(data, list | tuple)
            items = [float(x) if isinstance(x, Tensor) else x for x in data] if is_list else data
            self.array = np.asarray(items, np.float32).copy()
        self._memory = Memory()

    # The graph

    def backward(self, gradient: Tensor | None = None, retain_graph: bool | None = None) -> None:
        """Add d(self)/d(leaf) to the `grad` of every leaf that this tensor was made from."""
        root, seed = self._start_of_walk(gradient)
        with np.errstate(all="ignore"):
            for visit in walk(root, seed, bool(retain_graph)):
                visit.keep_grad()

    def _start_of_walk(self, gradient: Tensor | None) -> tuple[Vertex, Array]:
        if self._vertex is None:
            raise RuntimeError(
                "this tensor does not require grad and has no grad_fn: it was made under no_grad, "
                "from detached tensors, or from none with requires_grad=True"
            )
        if gradient is None:
            if self.array.size != 1:
                raise RuntimeError(
                    f"backward() needs a scalar, got shape {self.shape}: reduce it with .sum() or "
                    ".mean(), or pass the upstream gradient"
                )
            return self._vertex, np.ones(self.shape, self.dtype)  # d(self)/d(self) = 1
        if gradient.shape != self.shape:
            raise ShapeError(f"got a gradient of shape {gradient.shape} for shape {self.shape}")
        return self._vertex, gradient.array.astype(self.dtype)

    def _accumulate_grad(self, grad: Array | Rows, is_own_buffer: bool) -> None:
        """Gradients add up from one backward pass to the next, until they are cleared."""
        if isinstance(grad, Rows) and (self.grad is None or isinstance(self.grad, SparseGrad)):
            self.grad = SparseGrad(grad) if self.grad is None else self.grad._plus(grad)
            return
        dense = grad.to_dense() if isinstance(grad, Rows) else grad
        if self.grad is None:
            # Add hands one array to both of its inputs, but each `grad` must be free to change.
            self.grad = wrap(dense if is_own_buffer else np.array(dense, order="C"))
        else:
            self.grad = self.grad.to_dense()
            self.grad.array += dense
            self.grad._memory.mark_edited()

    @property
    def requires_grad(self) -> bool:
        return self._vertex is not None

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if wanted and self._vertex is None:
            if not self.is_floating_point():
                raise RuntimeError(f"only floating point tensors can require grad: {self.dtype}")
            self._vertex = Vertex(self)
        elif not wanted and self._vertex is not None:
            if not self.is_leaf:
                raise RuntimeError("requires_grad can only be changed on a leaf: use .detach()")
            self._vertex.keeps_grad = False
            self._vertex = None

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        self.requires_grad = requires_grad
        return self

    @property
    def grad_fn(self) -> Node | None:
        """The node of the op that made this tensor. A leaf has none."""
        return self._vertex if isinstance(self._vertex, Node) else None

    @property
    def is_leaf(self) -> bool:
        return self.grad_fn is None

    def retain_grad(self) -> None:
        """Fill this tensor's `grad` too. By default only leaves keep theirs."""
        if self._vertex is None:
            raise RuntimeError("can't retain_grad on a tensor that has requires_grad=False")
        self._vertex.keeps_grad = True

    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> Hook:
        """Call `hook` with this tensor's gradient in each backward pass. It may return another."""
        if self._vertex is None:
            raise RuntimeError("cannot register a hook on a tensor that doesn't require gradient")
        return Hook(self._vertex, hook)

    def detach(self) -> Tensor:
        """The same memory, outside the graph: no gradient flows back through it."""
        detached = wrap(self.array)
        detached._memory = self._memory
        return detached

    @property
    def data(self) -> Tensor:
        """Like `detach()`, except that backward does not notice edits made through it."""
        return wrap(self.array)

    @data.setter
    def data(self, other: Tensor) -> None:
        if not isinstance(other, Tensor):
            raise TypeError(f".data takes a Tensor, not {type(other).__name__}: use tensor(...)")
        self.array = other.array

    # Arithmetic

    def add(self, other: Operand, *, alpha: float = 1) -> Tensor:
        return apply(arithmetic.Add(), *promote(self, other if alpha == 1 else alpha * other))

    def mul(self, other: Operand) -> Tensor:
        return apply(arithmetic.Mul(), *promote(self, other))

    def sub(self, other: Operand, *, alpha: float = 1) -> Tensor:
        return apply(arithmetic.Sub(), *promote(self, other if alpha == 1 else alpha * other))

    def div(self, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
        a, b = promote(self, other)
        if rounding_mode is not None:
            return a._divided_to_whole(b, rounding_mode)
        return apply(arithmetic.Div(), a._floating(), b._floating())

    def pow(self, exponent: Operand) -> Tensor:
        return apply(arithmetic.Pow(), *promote(self, exponent))

    def neg(self) -> Tensor:
        return apply(arithmetic.Neg(), self)

    def matmul(self, other: Tensor) -> Tensor:
        check_same_dtype("matmul", self, other)
        if self.ndim > 2 and other.ndim == 2:  # one large product instead of a batch of small ones
            return apply(matrix.Linear(), self, other.t())
        return apply(matrix.MatMul(), self, other)

    __add__ = __radd__ = add
    __mul__ = __rmul__ = mul
    __sub__ = sub
    __truediv__ = div
    __pow__ = pow
    __neg__ = neg
    __matmul__ = matmul

    def __rsub__(self, other: Operand) -> Tensor:
        return Tensor.sub(*promote(other, self))

    def __rtruediv__(self, other: Operand) -> Tensor:
        return Tensor.div(*promote(other, self))

    def __rpow__(self, other: Operand) -> Tensor:
        return Tensor.pow(*promote(other, self))

    def exp(self) -> Tensor:
        return apply(arithmetic.Exp(), self._floating())

    def log(self) -> Tensor:
        return apply(arithmetic.Log(), self._floating())

    def sqrt(self) -> Tensor:
        return apply(arithmetic.Sqrt(), self._floating())

    def sin(self) -> Tensor:
        return apply(arithmetic.Sin(), self._floating())

    def cos(self) -> Tensor:
        return apply(arithmetic.Cos(), self._floating())

    def abs(self) -> Tensor:
        return apply(arithmetic.Abs(), self)

    __abs__ = abs

    def maximum(self, other: Tensor) -> Tensor:
        return apply(arithmetic.Maximum(), *promote(self, other))

    def minimum(self, other: Tensor) -> Tensor:
        return apply(arithmetic.Minimum(), *promote(self, other))

    def clamp(self, min: Operand | None = None, max: Operand | None = None) -> Tensor:
        if min is None and max is None:
            raise RuntimeError("clamp needs at least one of min and max")
        raised = self if min is None else apply(arithmetic.ClampMin(), *promote(self, min))
        return raised if max is None else apply(arithmetic.ClampMax(), *promote(raised, max))

    # Activations

    def relu(self) -> Tensor:
        return apply(activations.ReLU(), self)

    def sigmoid(self) -> Tensor:
        return apply(activations.Sigmoid(), self._floating())

    def tanh(self) -> Tensor:
        return apply(activations.Tanh(), self._floating())

    def erf(self) -> Tensor:
        return apply(activations.Erf(), self._floating())

    @also_axis
    def softmax(self, dim: int) -> Tensor:
        return apply(activations.Softmax(as_dims(dim, self.ndim)), self._floating())

    @also_axis
    def log_softmax(self, dim: int) -> Tensor:
        return apply(activations.LogSoftmax(as_dims(dim, self.ndim)), self._floating())

    # Reductions

    @also_axis
    def sum(self, dim: Dims = None, keepdim: bool = False) -> Tensor:
        terms = self if self.is_floating_point() else self.long()
        return apply(reductions.Sum(as_dims(dim, self.ndim), keepdim), terms)

    @also_axis
    def mean(self, dim: Dims = None, keepdim: bool = False) -> Tensor:
        if not self.is_floating_point():
            raise RuntimeError(f"mean needs floating point input, got {self.dtype}: use .float()")
        return apply(reductions.Mean(as_dims(dim, self.ndim), keepdim), self)

    @also_axis
    def var(
        self,
        dim: Dims = None,
        unbiased: bool = True,
        keepdim: bool = False,
        *,
        correction: float | None = None,
    ) -> Tensor:
        if dim is True or dim is False:  # PyTorch reads var(False) as var(unbiased=False)
            return self.var(unbiased=dim)
        lost = int(unbiased) if correction is None else correction
        return apply(reductions.Var(as_dims(dim, self.ndim), keepdim, lost), self._floating())

    @also_axis
    def norm(self, p: float | str = 2, dim: Dims = None, keepdim: bool = False) -> Tensor:
        if p in (2, "fro"):
            return apply(reductions.Norm(as_dims(dim, self.ndim), keepdim), self._floating())
        if p == math.inf:
            return self.abs().amax(dim, keepdim)
        if p == 1:
            return self.abs().sum(dim, keepdim)
        raise NotImplementedError(f"norm supports p = 1, 2 and inf, not {p!r}")

    @also_axis
    def logsumexp(self, dim: Dims, keepdim: bool = False) -> Tensor:
        return apply(reductions.LogSumExp(as_dims(dim, self.ndim), keepdim), self._floating())

    @also_axis
    def amax(self, dim: Dims = None, keepdim: bool = False) -> Tensor:
        return apply(reductions.Max(as_dims(dim, self.ndim), keepdim), self)

    @also_axis
    def amin(self, dim: Dims = None, keepdim: bool = False) -> Tensor:
        return apply(reductions.Min(as_dims(dim, self.ndim), keepdim), self)

    @also_axis
    def cumsum(self, dim: int) -> Tensor:
        terms = self if self.is_floating_point() else self.long()
        return apply(reductions.CumSum(as_dim(dim, self.ndim)), terms)

    # Shapes. The results are views: they share this tensor's memory wherever NumPy can.

    def reshape(self, *sizes: Sizes) -> Tensor:
        return apply(shape.Reshape(as_shape(sizes)), self)

    view = reshape

    def transpose(self, dim0: int, dim1: int) -> Tensor:
        op = matrix.Transpose(as_dim(dim0, self.ndim), as_dim(dim1, self.ndim))
        return apply(op, self) if self.ndim else self.reshape(())

    @property
    def T(self) -> Tensor:
        return self.t() if self.ndim <= 2 else self.permute(range(self.ndim)[::-1])

    def permute(self, *dims: Sizes) -> Tensor:
        return apply(shape.Permute(tuple(as_dim(dim, self.ndim) for dim in as_shape(dims))), self)

    def expand(self, *sizes: Sizes) -> Tensor:
        return apply(shape.Expand(expanded_shape(self.shape, as_shape(sizes))), self)

    def clone(self) -> Tensor:
        return apply(arithmetic.Copy(self.dtype), self)

    # Indexing

    def __getitem__(self, index: Any) -> Tensor:
        return apply(indexing.Index(as_index(index, self.shape)), self)

    def gather(self, dim: int, index: Tensor) -> Tensor:
        dim = as_dim(dim, self.ndim)
        if index.ndim != self.ndim:
            raise ShapeError(f"gather needs equal ranks, got {self.shape} and index {index.shape}")
        check_ids(index.array, self.shape[dim] if self.ndim else 1, "gather", "index")
        return apply(indexing.Gather(dim), self, index)

    def index_add(self, dim: int, index: Tensor, source: Tensor) -> Tensor:
        check_ids(index.array, self.size(dim), "index_add", "index")
        where = (slice(None),) * as_dim(dim, self.ndim) + (index.array.copy(),)
        return apply(indexing.IndexAdd(where), self, source)

    def where(self, condition: Tensor, other: Operand) -> Tensor:
        if condition.dtype != dtypes.bool_:
            raise RuntimeError(f"a mask must be boolean, got {condition.dtype}: use .bool()")
        return apply(indexing.Where(), condition, *promote(self, other))

    def masked_fill(self, mask: Tensor, value: Operand) -> Tensor:
        return as_operand(value, self.dtype).where(mask, self)

    def __setitem__(self, index: Any, value: Operand) -> None:
        op = indexing.IndexPut(as_index(index, self.shape))
        values = as_operand(value, self.dtype)
        if mode.grad_enabled and (self.requires_grad or values.requires_grad):
            while values.ndim and len(values) == 1:  # x[0] = v takes a v of shape (1, n) too
                values = values.squeeze(0)
            self._edit(lambda x, v: apply(op, x, v), values, reads_self=False)
            if node := self.grad_fn:  # so that a loop of x[t] = h does not keep T copies of x
                node.saved[0], node.memories[0] = self.array, self._memory
        else:
            self._write(op.index, values.array)

    def _join_if_view(self, inputs: Sequence[Tensor]) -> None:
        """A view shares its source's Memory, so that an edit of either counts for both."""
        for source in inputs:
            if np.may_share_memory(self.array, source.array):
                self._memory = memory = source._memory
                if memory.views is None:
                    memory.views = weakref.WeakValueDictionary()
                memory.views[id(source)], memory.views[id(self)] = source, self
                return

    # Looking at a tensor, and leaving for Python or NumPy

    @property
    def name(self) -> str | None:
        """What `explain` calls this tensor."""
        return self._name

    @name.setter
    def name(self, name: str | None) -> None:
        self._name = name
        others = [named for named in self._memory.names if named[0] is not self.array]
        self._memory.names = [*others, (self.array, name)]

    @property
    def shape(self) -> tuple[int, ...]:
        return Size(self.array.shape)

    @property
    def dtype(self) -> DType:
        return self.array.dtype

    @property
    def ndim(self) -> int:
        return self.array.ndim

    def dim(self) -> int:
        return self.ndim

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[as_dim(dim, self.ndim)]

    def numel(self) -> int:
        return self.array.size

    nelement = numel

    def is_floating_point(self) -> bool:
        return self.array.dtype.kind == "f"

    def item(self) -> Any:
        if self.array.size != 1:
            raise ShapeError(f"a tensor of shape {self.shape} is not one number")
        return self.array.item()

    def tolist(self) -> Any:
        return self.array.tolist()

    def numpy(self) -> Array:
        if self.requires_grad and mode.grad_enabled:
            raise RuntimeError("this tensor requires grad: use tensor.detach().numpy()")
        return self.array

    def to_dense(self) -> Tensor:
        return self

    def __array__(self, dtype: DType | None = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype, copy=copy)

    __array_priority__ = 1000  # so that `np.float32(3) * x` comes to our __rmul__

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __index__(self) -> int:
        if self.is_floating_point() or self.array.size != 1:
            raise TypeError("only an integer tensor with one element can be an index")
        return int(self)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if self.ndim == 0 or spec else repr(self)

    def __repr__(self) -> str:
        if self.grad_fn:
            return tensor_repr(self.array, [f"grad_fn={self.grad_fn}"])
        return tensor_repr(self.array, ["requires_grad=True"] if self.requires_grad else [])

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles take the values, and leave the graph behind."""
        return {**vars(self), "_vertex": self.requires_grad, "_memory": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _vertex=None, _memory=Memory())
        self.requires_grad = state["_vertex"]

    # Dtypes and devices

    device = CPU
    is_cuda = False

    def to(
        self,
        *targets: Any,
        dtype: DType | None = None,
        device: str | None = None,
        non_blocking: bool = False,
    ) -> Tensor:
        """Cast to a dtype, or to another tensor's. With one device, nothing ever blocks."""
        for target in (*targets, device):
            if isinstance(target, str | int):
                check_device(target)
            elif target is not None:
                dtype = target.dtype if isinstance(target, Tensor) else np.dtype(target)
        return self if dtype is None or dtype == self.dtype else apply(arithmetic.Copy(dtype), self)

    def cpu(self) -> Tensor:
        return self

    def cuda(self, device: object = None) -> Tensor:
        return self.to("cuda")

    def type(self, dtype: DType) -> Tensor:
        return self.to(dtype)

    def _outside_graph(self, values: Any) -> Tensor:
        return wrap(np.asarray(values))

    def _promoted(self, other: Operand) -> tuple[Tensor, Tensor]:
        return promote(self, other)

    def _floating(self) -> Tensor:
        return self if self.array.dtype.kind == "f" else self.float()

    def double(self) -> Tensor:
        return self.to(dtypes.float64)

    def long(self) -> Tensor:
        return self.to(dtypes.int64)

    def float(self) -> Tensor:
        return self.to(dtypes.float32)

    def int(self) -> Tensor:
        return self.to(dtypes.int32)

    def byte(self) -> Tensor:
        return self.to(dtypes.uint8)

    def bool(self) -> Tensor:
        return self.to(dtypes.bool_)


class SparseGrad(Tensor):
    """The `grad` of an `Embedding(sparse=True)`: only the rows that were looked up.

    Optimizers and clipping work on `rows`. Any other op sees the dense table.
    """

    is_sparse = True

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._memory = Memory()

    @property
    def array(self) -> Array:  # type: ignore[override]
        table = self.rows.to_dense()
        table.flags.writeable = False  # an edit of this copy would be lost
        return table

    @property
    def shape(self) -> tuple[int, ...]:
        return Size(self.rows.shape)

    def indices(self) -> Tensor:
        return wrap(self.rows.ids[None])

    def values(self) -> Tensor:
        return wrap(self.rows.values)

    def coalesce(self) -> Self:
        return self

    def to_dense(self) -> Tensor:
        return wrap(self.rows.to_dense())

    def detach(self) -> Tensor:
        return self

    data = property(detach)

    def mul_(self, other: Operand) -> Self:
        self.values().mul_(float(other))
        return self

    def div_(self, other: Operand) -> Self:
        self.values().div_(float(other))
        return self

    __imul__, __itruediv__ = mul_, div_

    def zero_(self) -> Self:
        self.rows = Rows(self.rows.ids[:0], self.rows.values[:0], self.shape)
        return self

    def _plus(self, more: Rows) -> SparseGrad:
        pieces = [Piece(rows.ids, rows.values) for rows in (self.rows, more)]
        return SparseGrad(merge_rows(pieces, self.shape))


class Hook:
    """A user's function of a gradient tensor, as the walk calls it. `remove()` takes it off."""

    def __init__(self, vertex: Vertex, function: Callable[[Tensor], Tensor | None]) -> None:
        self._function = function
        self._vertex = weakref.ref(vertex)
        vertex.hooks = [*vertex.hooks, self]

    def __call__(self, grad: Array | Rows | Tensor) -> Array | Rows | Tensor:
        given = as_gradient(grad)
        returned = self._function(given)
        result = given if returned is None else returned
        if not isinstance(result, Tensor) or result.shape != given.shape:
            raise ShapeError(f"a hook must return None or a tensor of shape {given.shape}")
        if isinstance(grad, Tensor):  # the walk is recording, for a higher-order gradient
            return result
        return result.rows if isinstance(result, SparseGrad) else result.to(given.dtype).array

    def remove(self) -> None:
        if vertex := self._vertex():
            vertex.hooks = [hook for hook in vertex.hooks if hook is not self]


def wrap(array: Array) -> Tensor:
    """A tensor around `array` itself, with no copy and no check."""
    tensor = object.__new__(Tensor)
    tensor.array = array
    tensor._memory = Memory()
    return tensor


def as_gradient(grad: Array | Rows | Tensor) -> Tensor:
    """What the walk passes around, as a tensor that is safe to edit."""
    if isinstance(grad, Tensor):
        return grad
    return SparseGrad(grad) if isinstance(grad, Rows) else wrap(np.array(grad, order="C"))


def promote(a: Operand, b: Operand) -> tuple[Tensor, Tensor]:
    """Both operands as tensors of the dtype that their result will have."""
    if isinstance(a, Tensor):
        if isinstance(b, Tensor):
            if a.array.dtype == b.array.dtype:
                return a, b
        elif isinstance(b, (int, float)) and a.array.dtype.kind == "f":
            return a, wrap(np.array(b, a.array.dtype))
    for operand in (a, b):
        if not isinstance(operand, (Tensor, *NUMBERS)):
            raise TypeError(f"expected a tensor or a number, got {type(operand).__name__}")
    dtype = dtypes.result_type(*(x.array if isinstance(x, Tensor) else x for x in (a, b)))
    return as_operand(a, dtype), as_operand(b, dtype)


def as_operand(value: Operand, dtype: DType) -> Tensor:
    return value.to(dtype) if isinstance(value, Tensor) else wrap(np.array(value, dtype))


def check_same_dtype(user: str, *tensors: Tensor) -> None:
    """Products do not promote, so one stray float64 array cannot halve the speed of a model."""
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{user} needs tensors, got {type(tensor).__name__}: use tensor(...)")
        if tensor.array.dtype != tensors[0].array.dtype:
            raise RuntimeError(
                f"{user} needs one dtype, got {tensors[0].dtype} and {tensor.dtype}: "
                "convert with .float() or .double()"
            )


def _naming_the_op(error: Exception, op: Op, arrays: list[Array]) -> Exception:
    shapes = " and ".join(str(array.shape) for array in arrays)
    kind = IndexError if isinstance(error, IndexError) else ShapeError
    return kind(f"{type(op).__name__} got input of shape {shapes}: {error}")
