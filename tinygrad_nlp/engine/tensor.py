"""`Tensor`, an array that remembers how it was computed, and `apply`, which runs an op on tensors.

`a * b` calls `apply`. It runs the op Mul on the two arrays, and gives the result a node that points
back to a and b. These nodes form the computation graph. `loss.backward()` goes through the graph
from the loss to the leaves. It adds the gradient that reaches each leaf to that leaf's `grad`.

The other methods of Tensor are built like `add` and `mul` below. They are in methods/.
"""

from __future__ import annotations

import threading
from typing import Any, Self

import numpy as np

from tinygrad_nlp import engine
from tinygrad_nlp.engine import edits, half, names, views
from tinygrad_nlp.engine.grad_mode import mode
from tinygrad_nlp.engine.gradients import Gradient
from tinygrad_nlp.engine.graph import Node, Vertex, walk
from tinygrad_nlp.engine.methods import Methods, legacy
from tinygrad_nlp.engine.operands import Operand, naming_the_op, promote, without_warnings
from tinygrad_nlp.engine.scattered import Scattered
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.ops import Op, arithmetic
from tinygrad_nlp.support.dtypes import Array, DType, float16
from tinygrad_nlp.support.subscripts import Size

GRAD_LOCK = threading.RLock()  # several threads may add to one `grad`


def apply(op: Op, *inputs: Tensor) -> Tensor:
    """Run `op.forward` on tensors. If an input requires grad, also record the op in the graph.

    >>> from tinygrad_nlp.ops.arithmetic import Mul
    >>> a = torch.tensor(3.0, requires_grad=True)
    >>> torch.autograd.apply(Mul(), a, a).grad_fn  # this is what a * a does
    <MulBackward>
    """
    arrays = []
    parents = []
    for tensor in inputs:
        arrays.append(tensor.array)
        parents.append(tensor._vertex)  # None if the tensor does not require grad
    try:
        result = without_warnings(op.forward, arrays)  # as in PyTorch, 1 / 0 is simply inf
    except (ValueError, IndexError) as error:
        raise naming_the_op(error, op, arrays) from error
    out = np.asarray(result, order=op._layout)
    output = wrap(out)
    if mode.grad_enabled and any(parents) and out.dtype.kind == "f":  # only floats have gradients
        output._vertex = Node(output, op, parents, [out, *arrays])
    if type(op) not in views.NEVER_VIEWS:
        views.note(output, op, inputs)
    if mode.observer:
        mode.observer.op_ran(op, inputs, output)
    return output


def wrap(array: Array) -> Tensor:
    """Make a tensor that holds `array` itself, with no copy and no check. It has no gradient."""
    tensor = object.__new__(Tensor)  # skips __init__, which would copy the array
    tensor.array = array
    tensor._vertex = None
    return tensor


class Tensor(Methods):
    """An array of numbers that can record how it was computed, so that gradients can be found.

    Make one with `tensor`, `zeros`, `randn` and so on. The numbers are in `array`, a NumPy array.
    After `backward()`, a tensor that was made with `requires_grad=True` has its gradient in `grad`.

    >>> x = torch.tensor([1.0, 2.0], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    tensor([2., 4.])
    """

    array: Array
    grad: Tensor | None = None
    _vertex = views.VertexLookup()  # its vertex in the graph, or None. The lookup is for views.

    def __init__(self, *data_or_sizes: Any) -> None:
        """Make a float32 tensor from data, `Tensor([1, 2])`, or of zeros, `Tensor(2, 3)`.

        The function `tensor` is usually better, because it also makes other dtypes.
        """
        self.array = legacy.float32_array(data_or_sizes)
        self._vertex = None

    def add(self, other: Operand, *, alpha: float = 1) -> Tensor:
        """self + alpha * other, element by element. `a + b` calls this.

        The shapes broadcast: a dimension that is missing, or has size 1, is repeated to fit.

        >>> torch.tensor([[1, 2], [3, 4]]) + torch.tensor([10, 20])
        tensor([[11, 22],
                [13, 24]])
        """
        if alpha != 1:
            other = alpha * other
        a, b = promote(self, other)
        return apply(arithmetic.Add(), a, b)

    def mul(self, other: Operand) -> Tensor:
        """self * other, element by element. `a * b` calls this. The matrix product is `a @ b`.

        >>> torch.tensor([1, 2, 3]) * torch.tensor([10, 0, 10])
        tensor([10,  0, 30])
        """
        if self.array.dtype == float16 and half.is_finer_factor(other, self):
            return half.in_float32(Tensor.mul, self, other)
        a, b = promote(self, other)
        return apply(arithmetic.Mul(), a, b)

    __add__ = __radd__ = add
    __mul__ = __rmul__ = mul

    def backward(
        self,
        gradient: Tensor | None = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
    ) -> None:
        """Run the backward pass: add d(self)/d(leaf) to the `grad` of each leaf in the graph.

        This tensor must be one number, such as a loss. Otherwise pass `gradient`, the gradient of
        the loss with respect to this tensor. The pass frees the graph, unless `retain_graph=True`.
        With `create_graph=True`, the gradients get a graph too, and can be differentiated again.

        >>> w = torch.tensor(3.0, requires_grad=True)
        >>> (w * w).backward()
        >>> w.grad
        tensor(6.)
        >>> (w * w).backward()  # gradients add up, which is why a training loop calls zero_grad()
        >>> w.grad
        tensor(12.)
        """
        root, root_grad = self._start_of_walk(gradient)
        if mode.observer:
            mode.observer.backward_began(root)
        if create_graph:
            engine.higher_order.backward(self, gradient, retain_graph)
            return
        with np.errstate(all="ignore"):
            for vertex, grad, _ in walk(root, root_grad, bool(retain_graph)):
                if vertex.keeps_grad:
                    tensor = vertex.tensor()  # None if the program no longer holds it
                    if tensor is not None:
                        tensor._add_to_grad(grad)

    def _start_of_walk(self, gradient: Tensor | None) -> tuple[Vertex, Array]:
        """The vertex at which the backward pass starts, and the gradient that it starts with."""
        if self._vertex is None:
            raise RuntimeError(
                "this tensor does not require grad and has no grad_fn. It was computed under "
                "no_grad, or from detached tensors, or no input had requires_grad=True."
            )
        if gradient is None and self.array.size == 1:
            return self._vertex, np.ones(self.array.shape, self.dtype)  # d(self)/d(self) = 1
        if gradient is None:
            raise RuntimeError(
                f"backward() needs a scalar, got shape {self.shape}: reduce it with .sum() or "
                ".mean(), or pass the upstream gradient"
            )
        if gradient.shape != self.shape:
            raise ShapeError(
                f"backward() got a gradient of shape {gradient.shape} for shape {self.shape}: "
                "the two shapes must be equal"
            )
        return self._vertex, gradient.array.astype(self.dtype)

    def _add_to_grad(self, grad: Gradient) -> None:
        """Gradients add up from one backward pass to the next, until they are cleared."""
        with GRAD_LOCK:
            if isinstance(grad, Scattered) or (self.grad is not None and self.grad.is_sparse):
                self.grad = engine.sparse.added(self.grad, grad)  # such as an embedding's rows
            elif self.grad is None:
                # Copy it: Add returns the same array for both inputs, and each needs its own.
                self.grad = wrap(np.array(grad, order="C"))
            else:
                self.grad.array += grad
                edits.mark_edited(self.grad.array)

    # Entering and leaving the graph

    _leaf: Vertex | None = None

    @property
    def requires_grad(self) -> bool:
        """Whether ops on this tensor are recorded. Set it to False to freeze a weight."""
        return self._vertex is not None

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if bool(wanted) == self.requires_grad:
            return
        if not self.is_leaf:
            raise RuntimeError("requires_grad can only be changed on a leaf: use .detach()")
        if not self.is_floating_point():
            raise RuntimeError(
                f"only floating point tensors can require grad, got {self.dtype}: "
                "write 1.0 instead of 1, or use .float()"
            )
        # A leaf always keeps the same vertex. If it is frozen and unfrozen, old graphs still work.
        self._leaf = self._leaf or Vertex(self)
        self._leaf.keeps_grad = bool(wanted)
        if wanted:
            self._vertex = self._leaf
        else:
            del self._vertex

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Set `requires_grad`, and return the tensor itself."""
        self.requires_grad = requires_grad
        return self

    @property
    def grad_fn(self) -> Node | None:
        """The node of the op that made this tensor. A leaf has none."""
        return self._vertex if isinstance(self._vertex, Node) else None

    @property
    def is_leaf(self) -> bool:
        """Whether no recorded op made this tensor. Weights and inputs are leaves."""
        return self.grad_fn is None

    def retain_grad(self) -> None:
        """Make `backward()` fill this tensor's `grad`. By default, only leaves get a `grad`."""
        if self._vertex is None:
            raise RuntimeError("can't retain_grad on a tensor that has requires_grad=False")
        self._vertex.keeps_grad = True

    def detach(self) -> Tensor:
        """A tensor that shares this memory, but is outside the graph. No gradient flows through it.

        >>> x = torch.tensor(3.0, requires_grad=True)
        >>> (x * x.detach()).backward()  # the second factor counts as a constant
        >>> x.grad
        tensor(3.)
        """
        return wrap(self.array)

    @property
    def data(self) -> Tensor:
        """Like `detach()`, but the backward pass does not detect in-place edits of the result."""
        return wrap(edits.unwatched_alias(self.array))

    @data.setter
    def data(self, other: Tensor) -> None:
        if not isinstance(other, Tensor):
            raise TypeError(f".data takes a Tensor, not {type(other).__name__}: use tensor(...)")
        # `w.data -= step` ends by assigning the memory that w has already.
        if other.array.__array_interface__ != self.array.__array_interface__:
            self.array = edits.watched(other.array)

    # Looking at a tensor

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each dimension, as a tuple."""
        return Size(self.array.shape)

    @property
    def dtype(self) -> DType:
        """The type of the numbers, such as float32 for weights and int64 for ids."""
        return self.array.dtype

    @property
    def ndim(self) -> int:
        """How many dimensions it has: 0 for a single number, 1 for a vector, 2 for a matrix."""
        return self.array.ndim

    @property
    def T(self) -> Tensor:
        """The transpose. With more than two dimensions, their whole order is reversed."""
        if self.ndim <= 2:
            return self.t()
        return self.permute(range(self.ndim)[::-1])

    name = names.Name()  # the name that `explain` shows for this tensor
