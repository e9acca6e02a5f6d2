"""Part 2. The engine: record the ops as they run, and then walk them backward.

`Tensor` and `apply` are given: read them first. Every operator runs one of your ops from part 1.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from tinygrad_nlp.ops import Array, Op

from .part1_rules import Add, Gather, Log, MatMul, Mul, ReLU, Sigmoid, Sum, Tanh, Transpose


class Tensor:
    """An array, `data`, with the `op` that made it from its `parents`. A leaf has no op.

    To compute with `data` is to leave the graph: no gradient comes back that way.
    """

    __array_ufunc__ = None  # so that `array * tensor` comes here, and does not go to NumPy

    def __init__(self, data: Any, op: Any = None, parents: tuple["Tensor", ...] = ()) -> None:
        self.data: Array = np.asarray(data, dtype=float)
        self.shape = self.data.shape
        self.op, self.parents = op, parents
        self.grad: Any = None  # an array like `data`, once backward has come by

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
    """Run an op, and remember it. A number or an array among the inputs becomes a leaf."""
    parents = tuple(x if isinstance(x, Tensor) else Tensor(x) for x in inputs)
    return Tensor(op.forward(*(parent.data for parent in parents)), op, parents)


def unbroadcast(grad: Array, shape: tuple[int, ...]) -> Array:
    """Return `grad` summed down to `shape`, the shape of an input that was broadcast.

    In `x + bias`, NumPy uses the bias once for each row of x, and the chain rule sums over uses.
    Broadcasting does two things, so undo both: it adds axes in front, and it stretches axes of
    size 1. From (4, 2, 3) to (2, 1), sum axis 0 away, and sum the last axis but keep it.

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
    """List `loss` and all that it was made from, once each, every tensor before its parents.

    A tensor's gradient is whole only when all its users have sent their part, so it must wait for
    them. One way: first count each tensor's uses. Then start from the loss, take one off a parent's
    count whenever you list a user of it, and list the parent when its count reaches 0. Tensors can
    be keys of a dict. Do not recurse: an RNN's graph is deeper than Python's 1,000 calls.

    Here `a` is a parent of the loss, but it must also wait for `b`:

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
    """Add d(loss)/d(tensor) to the `grad` of every tensor that `loss`, one number, was made from.

    The loss's own gradient is 1. Go through `walk_order(loss)`. For each tensor with an op, call

        tensor.op.backward(tensor.grad, tensor.data, *(the data of each parent))

    `unbroadcast` each result to its parent's shape, and add it to that parent's `grad`, which is
    None at first. A tensor that is used twice gets the sum of two gradients. Make a new array for
    that sum: Add hands the very same array to both of its parents.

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
    """The gradient of `f`, from an array to a number, by finite differences. It has x's shape.

    This needs no backward rule, so it can check one: it is how part 1 was graded. Nudge one number
    of x at a time, up and then down, and see how f moves. Leave x as it was. np.ndindex(x.shape)
    gives every position.

        df/dx[i] = (f(x with x[i] + eps) - f(x with x[i] - eps)) / (2 eps)

    For the sum of squares at [1, 3], with eps = 0.5, the first is (2.25 - 0.25) / 1:

    >>> numerical_gradient(lambda x: (x**2).sum(), np.array([1.0, 3.0]), eps=0.5).tolist()
    [2.0, 6.0]
    """
    grad = np.zeros(x.shape)
    for position in np.ndindex(x.shape):
        nudge = np.zeros(x.shape)
        nudge[position] = eps
        grad[position] = (f(x + nudge) - f(x - nudge)) / (2 * eps)
    return grad
