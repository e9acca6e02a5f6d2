"""Part 1. Backward rules: how each operation computes its own gradients.

An op (operation) is a class with two methods. Both work on plain NumPy arrays:

    forward(*inputs)               returns the output.
    backward(grad, out, *inputs)   returns a tuple with a gradient for each input.

`out` is what forward returned. `grad` is the gradient of the loss with respect to `out`, and has
the same shape. By the chain rule, an input's gradient is `grad` times d(out)/d(input). Neither
method may change its arguments in place, because other ops use the same arrays.

Replace each `raise NotImplementedError` with your answer. Use only NumPy. Then, in this folder:

    tinygrad-nlp exercises grade .         # what passes, and what to do next
    tinygrad-nlp exercises grade . Mul     # one task
    python -m doctest -f part1_rules.py    # the worked examples, up to the first that fails

You may add helper functions and imports. Code that is marked "Given" is complete already. The
grader uses its own copy of that code.
"""

import numpy as np

from tinygrad_nlp.ops import Array, Grads, Op


class Log(Op):
    """Given, as an example. y = log x, so dy/dx = 1 / x. Note the comma: (g,) is a tuple."""

    def forward(self, x: Array) -> Array:
        return np.log(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad / x,)


class Add(Op):
    """c = a + b. If either input grows, c grows by the same amount: dc/da = dc/db = 1.

    If a and b have different shapes, NumPy broadcasts them. Leave both gradients in the shape of
    `grad`. In part 2, the engine sums each gradient back to the shape of its input.

    With 2 + 3 = 5 and grad = 10, each input gets 10 * 1:

    >>> Add().backward(np.array([10.0]), np.array([5.0]), np.array([2.0]), np.array([3.0]))
    (array([10.]), array([10.]))
    """

    def forward(self, a: Array, b: Array) -> Array:
        return a + b

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        return grad, grad


class Mul(Op):
    """c = a * b, element by element. dc/da = b and dc/db = a.

    As in Add, leave broadcasting to the engine.

    With 2 * 3 = 6 and grad = 10, a gets 10 * 3 and b gets 10 * 2:

    >>> Mul().backward(np.array([10.0]), np.array([6.0]), np.array([2.0]), np.array([3.0]))
    (array([30.]), array([20.]))
    """

    def forward(self, a: Array, b: Array) -> Array:
        return a * b

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        return grad * b, grad * a


class Sum(Op):
    """y = x.sum(self.axis), which removes that axis. With axis=None, y is the sum of all elements.

    Each element of x is part of exactly one sum, so it gets the gradient of that sum. The gradient
    must have the shape of x: np.expand_dims puts the axis back, and np.broadcast_to repeats the
    values along it.

    The rows [1, 2] and [3, 4] sum to 3 and 7. With grad = [10, 20], each row repeats its gradient:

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
    """Swap two axes of x, as np.swapaxes does. x may have any number of axes.

    The elements only move, and their values stay the same. So the gradient of each element must
    move back to the position that the element came from.

    x of shape (1, 2) becomes (2, 1). So `grad` has the shape (2, 1), and x's gradient has (1, 2):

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
    """The matrix product C = A @ B, for A of shape (..., n, k) and B of shape (..., k, m).

    A[i, j] is multiplied by row j of B, and the result is added to row i of C. Write dC for `grad`.
    Then the gradients are dA = dC @ B^T and dB = A^T @ dC, where ^T swaps only the last two axes.

    Any axes before the last two are batch axes. If only one input has batch axes, leave them in
    both gradients: the engine sums over them.

    [[1, 2]] @ [[3], [4]] = [[11]]. With grad = 10, A gets 10 * [3, 4] and B gets 10 * [1, 2]:

    >>> a, b = np.array([[1.0, 2.0]]), np.array([[3.0], [4.0]])
    >>> [g.tolist() for g in MatMul().backward(np.array([[10.0]]), a @ b, a, b)]
    [[[30.0, 40.0]], [[10.0], [20.0]]]
    """

    def forward(self, a: Array, b: Array) -> Array:
        return a @ b

    def backward(self, grad: Array, out: Array, a: Array, b: Array) -> Grads:
        return grad @ b.swapaxes(-1, -2), a.swapaxes(-1, -2) @ grad


class ReLU(Op):
    """y = max(x, 0). The gradient of x is `grad` where x > 0, and 0 everywhere else.

    For x = [-1, 2], only the second element passes its gradient back:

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

    dy/dx = y (1 - y), so backward can reuse the output.

    At x = 0, y is 0.5 and the derivative is 0.5 * 0.5. A gradient of 10 becomes 2.5:

    >>> Sigmoid().backward(np.array([10.0]), np.array([0.5]), np.array([0.0]))[0].tolist()
    [2.5]
    """

    def forward(self, x: Array) -> Array:
        return 1 / (1 + np.exp(-x))

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad * out * (1 - out),)


class Tanh(Op):
    """y = np.tanh(x) maps any number to the range from -1 to 1. dy/dx = 1 - y^2.

    Far from 0, y^2 is nearly 1, so the gradient is nearly 0. This is called saturation.

    At x = 0.549, y is 0.5 and the derivative is 1 - 0.25. A gradient of 10 becomes 7.5:

    >>> Tanh().backward(np.array([10.0]), np.array([0.5]), np.array([0.549]))[0].round(2).tolist()
    [7.5]
    """

    def forward(self, x: Array) -> Array:
        return np.tanh(x)

    def backward(self, grad: Array, out: Array, x: Array) -> Grads:
        return (grad * (1 - out**2),)


class Gather(Op):
    """y = table[self.ids] looks up the embedding of each word id.

    `table` is the embedding matrix, of shape (words, dim). `self.ids` is an integer array of any
    shape, and y has the shape (*ids.shape, dim). The gradient has the shape of `table`. Each row
    gets the sum of the gradients of all its lookups. An unused row gets zeros. See np.add.at.

    With ids [2, 0, 2] and gradients 10, 20 and 30, row 0 gets 20 and row 2 gets 10 + 30:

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
