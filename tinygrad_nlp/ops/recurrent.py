"""An LSTM over a whole sequence as one fused op, for speed.

Read `nn.cells.lstm_step` first. It computes the same values, one step at a time.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from tinygrad_nlp.ops.base import Array, Grads, Op


@dataclass
class LSTMSequence(Op):
    """Every step's h and c, as (2, rows, hidden). Backward is backpropagation through time.

    The rows are packed: `batch_sizes[t]` of them for step t, longest sequence first. `x` (rows,
    4 hidden) is what the inputs and the biases add to the gates. Fusing saves a dozen small ops in
    each step, and makes the weight's gradient one product instead of one for each step.
    """

    batch_sizes: list[int]
    reads = ("out c0 weight", "out c0 weight", "out c0 weight", "out h0 c0 weight")
    first_order_only = True

    def forward(self, x: Array, h0: Array, c0: Array, weight: Array) -> Array:
        width = h0.shape[1]
        recurrent = np.ascontiguousarray(weight.T)
        self.gates = np.empty_like(x, order="C")
        out = np.empty((2, len(x), width), x.dtype)
        h, c = h0, c0
        for rows, size in self._steps():
            scores = x[rows] + h[:size] @ recurrent
            gates = np.divide(1, 1 + np.exp(-scores), out=self.gates[rows])  # sigmoids
            i, f, g, o = _quarters(gates)
            np.tanh(_quarters(scores)[2], out=g)  # but the candidate g is a tanh
            c = out[1, rows] = f * c[:size] + i * g
            h = out[0, rows] = o * np.tanh(c)
        return out

    def backward(
        self, grad: Array, out: Array, x: Array, h0: Array, c0: Array, weight: Array
    ) -> Grads:
        i, f, g, o = _quarters(self.gates)
        squashed = np.tanh(out[1])
        h_to_c = o * (1 - squashed * squashed)
        # The derivatives of c with respect to the scores of i, f and g, and of h to the score of o.
        slopes = [g * i * (1 - i), self._before(out[1], c0) * f * (1 - f), i * (1 - g * g)]
        grad_x = np.stack([*slopes, squashed * o * (1 - o)], 1)

        grad_h, grad_c = np.zeros_like(h0), np.zeros_like(c0)
        for rows, size in reversed(self._steps()):
            from_h = grad_h[:size] + grad[0, rows]
            from_c = grad_c[:size] + grad[1, rows] + from_h * h_to_c[rows]
            grad_x[rows, :3] *= from_c[:, None]
            grad_x[rows, 3] *= from_h
            grad_h[:size] = grad_x[rows].reshape(size, len(weight)) @ weight
            grad_c[:size] = from_c * f[rows]
        grad_x = grad_x.reshape(x.shape)
        return grad_x, grad_h, grad_c, grad_x.T @ self._before(out[0], h0)

    def _steps(self) -> list[tuple[slice, int]]:
        bounds = accumulate(self.batch_sizes, initial=0)
        return [(slice(start, end), end - start) for start, end in pairwise(bounds)]

    def _before(self, states: Array, first: Array) -> Array:
        """For each row, its sequence's state one step earlier."""
        pairs = pairwise(self._steps())
        return np.concatenate([first, *(states[rows][:size] for (rows, _), (_, size) in pairs)])


def _quarters(gates: Array) -> Array:
    return gates.reshape(len(gates), 4, gates.shape[1] // 4).swapaxes(0, 1)
