"""Part 2. The engine: record the computation graph, and run the backward pass through it.

`Tensor` and `apply` are given: read them first. Every operator runs one of your ops from part 1.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_nlp.ops import Array, Op

from .part1_rules import Add, Gather, Log, MatMul, Mul, ReLU, Sigmoid, Sum, Tanh, Transpose


class Tensor:
    """Given. An array, `data`, with the `op` that computed it from its `parents`. A leaf has no op.

    A computation on `.data` is not recorded in the graph, so no gradient flows back through it.
    """

    __array_ufunc__ = None  # so that `array * tensor` calls our __rmul__, and not NumPy's __mul__

    def __init__(self, data: Any, op: Any = None, parents: tuple["Tensor", ...] = ()) -> None:
        self.data: Array = np.asarray(data, dtype=float)
        self.shape = self.data.shape
        self.op, self.parents = op, parents
        self.grad: Any = None  # an array like `data`, after the backward pass

    def __add__(self, other: Any) -> "Tensor":
        return apply(Add(), self, other)

    def __mul__(self, other: Any) -> "Tensor":
        return apply(Mul(), self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Tensor":
        return self * -1

    def __sub__(self, other: Any) -> "Tensor":
        return self + other * -1

    def __rsub__(self, other: Any) -> "Tensor":
        return -self + other

    def __truediv__(self, constant: float | Array) -> "Tensor":
        return self * (1 / constant)

    def __matmul__(self, other: Any) -> "Tensor":
        return apply(MatMul(), self, other)

    def __getitem__(self, ids: Array) -> "Tensor":
        return apply(Gather(ids), self)

    def sum(self, axis: int | None = None) -> "Tensor":
        return apply(Sum(axis), self)

    def transpose(self, axis0: int, axis1: int) -> "Tensor":
        return apply(Transpose(axis0, axis1), self)

    def relu(self) -> "Tensor":
        return apply(ReLU(), self)

    def sigmoid(self) -> "Tensor":
        return apply(Sigmoid(), self)

    def tanh(self) -> "Tensor":
        return apply(Tanh(), self)

    def log(self) -> "Tensor":
        return apply(Log(), self)

    def backward(self) -> None:
        backward(self)

    def __repr__(self) -> str:
        return f"Tensor({self.data.round(4).tolist()})"


def apply(op: Op, *inputs: Any) -> Tensor:
    """Given. Run an op, and record it. An input that is a number or an array becomes a leaf."""
    parents = tuple(x if isinstance(x, Tensor) else Tensor(x) for x in inputs)
    return Tensor(op.forward(*(parent.data for parent in parents)), op, parents)


def unbroadcast(grad: Array, shape: tuple[int, ...]) -> Array:
    """Return `grad` summed down to `shape`, the shape of an input that was broadcast.

    In `x + bias`, NumPy uses the bias once for each row of x, and the chain rule sums over all the
    uses. Broadcasting adds axes in front, and it stretches axes of size 1. Undo both. To go from
    (4, 2, 3) to (2, 1), sum over axis 0, and then sum over the last axis with keepdims=True.

    A bias of shape (2,) was added to two rows, so it gets 1 + 3 and 2 + 4. A column of shape (2, 1)
    was added to two columns, so it gets 1 + 2 and 3 + 4:

    >>> grad = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> unbroadcast(grad, (2,)).tolist(), unbroadcast(grad, (2, 1)).tolist()
    ([4.0, 6.0], [[3.0], [7.0]])
    """
    if grad.shape == shape:
        return grad
    added = tuple(range(grad.ndim - len(shape)))
    stretched = tuple(axis for axis, size in enumerate(shape) if size == 1)
    return grad.sum(added).sum(stretched, keepdims=True)


def walk_order(loss: Tensor) -> list[Tensor]:
    """List `loss` and all tensors that it was computed from, once each, each before its parents.

    This is a topological sort. A tensor's gradient is complete only after every tensor that uses it
    has added to it. One way to find the order is Kahn's algorithm:

    1. Count how many times each tensor is used as a parent. Tensors can be keys of a dict.
    2. Start the list with the loss. For each tensor in the list, subtract 1 from the count of each
       of its parents. When a parent's count reaches 0, append that parent to the list.

    Do not use recursion: the graph of an RNN is deeper than Python's limit of 1,000 calls.

    Here `a` is a parent of the loss. But `b` also uses `a`, so `a` must come after `b`:

    >>> a = Tensor(1.0)
    >>> b = a.tanh()
    >>> loss = a * b
    >>> walk_order(loss) == [loss, b, a]
    True
    """
    uses: Counter[Tensor] = Counter()
    found = [loss]
    for tensor in found:  # the list grows as we go
        for parent in tensor.parents:
            uses[parent] += 1
            if uses[parent] == 1:
                found.append(parent)
    order = [loss]
    for tensor in order:
        for parent in tensor.parents:
            uses[parent] -= 1
            if uses[parent] == 0:
                order.append(parent)
    return order


def backward(loss: Tensor) -> None:
    """The backward pass: add d(loss)/d(tensor) to the `grad` of every tensor in the loss's graph.

    `loss` holds one number, and its own gradient is 1. Go through `walk_order(loss)`. For each
    tensor that has an op, call

        tensor.op.backward(tensor.grad, tensor.data, *(the data of each parent))

    `unbroadcast` each result to its parent's shape, and add it to that parent's `grad`, which is
    None at first. A tensor that is used twice gets the sum of two gradients. Make a new array for
    that sum, because Add returns the same array for both of its parents.

    In a * b + a, with a = 3 and b = 2, `a` gets 2 through the product and 1 through the sum:

    >>> a, b = Tensor(3.0), Tensor(2.0)
    >>> backward(a * b + a)
    >>> float(a.grad), float(b.grad)
    (3.0, 3.0)
    """
    loss.grad = np.ones_like(loss.data)
    for tensor in walk_order(loss):
        if tensor.op is None:
            continue
        inputs = [parent.data for parent in tensor.parents]
        sent = tensor.op.backward(tensor.grad, tensor.data, *inputs)
        for parent, grad in zip(tensor.parents, sent):
            grad = unbroadcast(grad, parent.shape)
            parent.grad = grad if parent.grad is None else parent.grad + grad


def numerical_gradient(f: Callable[[Array], float], x: Array, eps: float = 1e-6) -> Array:
    """The gradient of `f` at x, by finite differences. It has the shape of x.

    `f` takes an array and returns a number. Finite differences need no backward rule, so they can
    check one: this is how part 1 was graded. Move one element of x at a time, up and then down, and
    measure how f changes. Leave x unchanged. np.ndindex(x.shape) gives the index of every element.

        df/dx[i] = (f(x with x[i] + eps) - f(x with x[i] - eps)) / (2 eps)

    For the sum of squares at [1, 3], with eps = 0.5, the first element is (2.25 - 0.25) / 1:

    >>> numerical_gradient(lambda x: (x**2).sum(), np.array([1.0, 3.0]), eps=0.5).tolist()
    [2.0, 6.0]
    """
    grad = np.zeros(x.shape)
    for position in np.ndindex(x.shape):
        nudge = np.zeros(x.shape)
        nudge[position] = eps
        grad[position] = (f(x + nudge) - f(x - nudge)) / (2 * eps)
    return grad
