"""Part 1. Local rules: what one op knows about its own derivative.

An op has two methods, both on plain NumPy arrays:

    forward(*inputs)               returns the output.
    backward(grad, out, *inputs)   returns a tuple with a gradient for each input.

`out` is what forward returned. `grad` has its shape, and says how fast the loss grows with each of
its numbers. By the chain rule, an input's gradient is `grad` times d(out)/d(input). Neither method
may edit its arguments, since other ops use the same arrays.

Replace each `raise NotImplementedError` with your answer, in NumPy alone. Then, in this folder:

    tinygrad-nlp exercises grade .         # what passes, and what to do next
    tinygrad-nlp exercises grade . Mul     # one task
    python -m doctest -f part1_rules.py    # the worked examples, up to the first that fails

You may add helpers and imports. The grader uses its own copy of the code that is given.
"""

import numpy as np

from tinygrad_nlp.ops import Array, Grads, Op


class Log(Op):
    """Given, as a pattern. y = log x, so dy/dx = 1 / x. Mind the comma: (g,) is a tuple."""

    def forward(self, x: Array) -> Array:
        return np.log(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad / x,)


class Add(Op):
    """c = a + b. Raising either input raises c by as much: dc/da = dc/db = 1.

    If a and b differ in shape, NumPy broadcasts them. Leave both gradients in the shape of `grad`:
    in part 2, the engine sums them back for all ops at once.

    With 2 + 3 = 5 and a gradient of 10 from above, each input gets 10 * 1:

    >>> Add().backward(np.array([10.0]), np.array([5.0]), np.array([2.0]), np.array([3.0]))
    (array([10.]), array([10.]))
    """

    def forward(self, a: Array, b: Array) -> Array:
        return a + b

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        return grad, grad


class Mul(Op):
    """c = a * b, number by number. Each input counts as many times as the other is large.

    dc/da = b and dc/db = a. As in Add, leave broadcasting to the engine.

    With 2 * 3 = 6 and a gradient of 10, a gets 10 * 3 and b gets 10 * 2:

    >>> Mul().backward(np.array([10.0]), np.array([6.0]), np.array([2.0]), np.array([3.0]))
    (array([30.]), array([20.]))
    """

    def forward(self, a: Array, b: Array) -> Array:
        return a * b

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        return grad * b, grad * a


class Sum(Op):
    """y = x.sum(axis), which drops that axis. With axis=None, y is the sum of everything.

    Every number went into one sum, once, so it gets that sum's gradient. The result must have the
    shape of x: np.expand_dims puts the axis back, and np.broadcast_to repeats along it.

    The rows [1, 2] and [3, 4] sum to 3 and 7. With gradients 10 and 20, each row repeats its own:

    >>> x = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> Sum(axis=1).backward(np.array([10.0, 20.0]), np.array([3.0, 7.0]), x)[0].tolist()
    [[10.0, 10.0], [20.0, 20.0]]
    """

    def __init__(self, axis: int | None = None) -> None:
        self.axis = axis

    def forward(self, x: Array) -> Array:
        return x.sum(self.axis)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        if self.axis is not None:
            grad = np.expand_dims(grad, self.axis)
        return (np.broadcast_to(grad, x.shape),)


class Transpose(Op):
    """Swap two of x's axes, as np.swapaxes does. x may have any number of them.

    No number changes: each only moves. So its gradient must move back to where it came from.

    x of shape (1, 2) becomes (2, 1). The gradient comes as (2, 1), and leaves as (1, 2):

    >>> x = np.array([[1.0, 2.0]])
    >>> Transpose(0, 1).backward(np.array([[10.0], [20.0]]), x.T, x)[0].tolist()
    [[10.0, 20.0]]
    """

    def __init__(self, axis0: int, axis1: int) -> None:
        self.axis0, self.axis1 = axis0, axis1

    def forward(self, x: Array) -> Array:
        return x.swapaxes(self.axis0, self.axis1)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad.swapaxes(self.axis0, self.axis1),)


class MatMul(Op):
    """C = A @ B, for A (..., n, k) and B (..., k, m). Axes before the last two are a batch.

    A[i, j] is multiplied by all of B's row j, and lands in all of C's row i. Summed up, that is
    dA = dC @ B^T and dB = A^T @ dC, where ^T swaps the last two axes alone. If only one input has
    a batch, leave it in both gradients: the engine sums over it.

    [[1, 2]] @ [[3], [4]] = [[11]]. With a gradient of 10, A gets 10 * [3, 4] and B 10 * [1, 2]:

    >>> a, b = np.array([[1.0, 2.0]]), np.array([[3.0], [4.0]])
    >>> [g.tolist() for g in MatMul().backward(np.array([[10.0]]), a @ b, a, b)]
    [[[30.0, 40.0]], [[10.0], [20.0]]]
    """

    def forward(self, a: Array, b: Array) -> Array:
        return a @ b

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        return grad @ b.swapaxes(-1, -2), a.swapaxes(-1, -2) @ grad


class ReLU(Op):
    """y = max(x, 0). It is a gate: the gradient passes where x > 0, and is 0 elsewhere.

    For x = [-1, 2], the first gate is shut, and the second is open:

    >>> x = np.array([-1.0, 2.0])
    >>> ReLU().backward(np.array([10.0, 20.0]), np.array([0.0, 2.0]), x)[0].tolist()
    [0.0, 20.0]
    """

    def forward(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad * (x > 0),)


class Sigmoid(Op):
    """y = 1 / (1 + e^-x) turns any number, even 1000 or -1000, into a probability.

    dy/dx = y (1 - y), so the rule can reuse the output.

    At x = 0, y is 0.5 and the slope 0.5 * 0.5. A gradient of 10 becomes 2.5:

    >>> Sigmoid().backward(np.array([10.0]), np.array([0.5]), np.array([0.0]))[0].tolist()
    [2.5]
    """

    def forward(self, x: Array) -> Array:
        return 1 / (1 + np.exp(-x))

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad * out * (1 - out),)


class Tanh(Op):
    """y = np.tanh(x) squashes a number to between -1 and 1. dy/dx = 1 - y^2.

    Far from 0, y^2 is nearly 1 and little gradient passes: the unit is saturated.

    At x = 0.549, y is 0.5 and the slope 1 - 0.25. A gradient of 10 becomes 7.5:

    >>> Tanh().backward(np.array([10.0]), np.array([0.5]), np.array([0.549]))[0].round(2).tolist()
    [7.5]
    """

    def forward(self, x: Array) -> Array:
        return np.tanh(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad * (1 - out**2),)


class Gather(Op):
    """y = table[ids] looks up an embedding for each word id.

    The table is (words, dim), `self.ids` holds integers in any shape, and y is (*ids.shape, dim).
    The table's gradient has the table's shape. A row gets the sum of the gradients of all the
    places that looked it up, and zeros if none did. See np.add.at.

    The ids [2, 0, 2] with gradients 10, 20 and 30: row 0 gets 20, row 1 nothing, row 2 10 + 30.

    >>> op, table = Gather(np.array([2, 0, 2])), np.array([[1.0], [2.0], [3.0]])
    >>> op.backward(np.array([[10.0], [20.0], [30.0]]), op.forward(table), table)[0].tolist()
    [[20.0], [0.0], [40.0]]
    """

    def __init__(self, ids: Array) -> None:
        self.ids = ids

    def forward(self, table: Array) -> Array:
        return table[self.ids]

    def backward(self, grad: Array, out: Array, table: Array) -> Grads:
        table_grad = np.zeros_like(table)
        np.add.at(table_grad, self.ids, grad)
        return (table_grad,)
