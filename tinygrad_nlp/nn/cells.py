"""RNN, LSTM and GRU cells. A cell computes one time step: the new hidden state from the old one.

In the step functions, `from_x` is `W_ih x + b_ih`, and `from_h` is `W_hh h + b_hh`. Each holds the
scores (pre-activations) of all the gates side by side, so one matrix product computes them all.
"""

import math
from collections.abc import Sequence

from tinygrad_nlp.api.creation import empty, zeros
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.operands import check_same_dtype
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.linear import linear
from tinygrad_nlp.nn.module import Module, Parameter
from tinygrad_nlp.support.dtypes import DType


def rnn_step(from_x: Tensor, from_h: Tensor, nonlinearity: str) -> Tensor:
    """The new hidden state h of a simple RNN: tanh or relu of `from_x + from_h`."""
    scores = from_x + from_h
    h = scores.tanh() if nonlinearity == "tanh" else scores.relu()
    return h


def lstm_step(from_x: Tensor, from_h: Tensor, old_c: Tensor) -> tuple[Tensor, Tensor]:
    """The new hidden state h and cell state c of an LSTM.

    The cell state is only scaled and added to, so its gradient vanishes slowly over time.
    """
    scores = from_x + from_h
    input_score, forget_score, candidate_score, output_score = scores.chunk(4, dim=-1)
    input_gate = input_score.sigmoid()
    forget_gate = forget_score.sigmoid()
    candidate = candidate_score.tanh()
    output_gate = output_score.sigmoid()
    c = forget_gate * old_c + input_gate * candidate
    h = output_gate * c.tanh()
    return h, c


def gru_step(from_x: Tensor, from_h: Tensor, old_h: Tensor) -> Tensor:
    """The new hidden state h of a GRU.

    The update gate chooses how much of the old h to keep. The reset gate chooses how much of the
    old h goes into the candidate.
    """
    x_reset, x_update, x_new = from_x.chunk(3, -1)
    h_reset, h_update, h_new = from_h.chunk(3, -1)
    reset_gate = (x_reset + h_reset).sigmoid()
    update_gate = (x_update + h_update).sigmoid()
    candidate = (x_new + reset_gate * h_new).tanh()
    h = update_gate * old_h + (1 - update_gate) * candidate
    return h


class Recurrent(Module):
    """The base class of recurrent cells and layers: their weights, and checks of their inputs."""

    GATES = 1
    STATES = 1

    def __init__(self, input_size: int, hidden_size: int, bias: bool) -> None:
        if min(input_size, hidden_size) < 1:
            raise ValueError(
                f"input_size and hidden_size must be at least 1, got {input_size} and {hidden_size}"
            )
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.bias = bias

    def reset_parameters(self) -> None:
        """Draw all weights and biases uniformly from [-k, k], for `k = 1 / sqrt(hidden_size)`."""
        bound = 1 / math.sqrt(self.hidden_size)
        for parameter in self.parameters():
            parameter.detach().uniform_(-bound, bound)

    def extra_repr(self) -> str:
        """The input size and the hidden size, and `bias=False` if there is no bias."""
        return f"{self.input_size}, {self.hidden_size}" + ", bias=False" * (not self.bias)

    def _add_weights(
        self, suffix: str, inputs: int, device: str | None, dtype: DType | None
    ) -> None:
        rows = self.GATES * self.hidden_size
        shapes = {"weight_ih": [rows, inputs], "weight_hh": [rows, self.hidden_size]}
        if self.bias:
            shapes |= {"bias_ih": [rows], "bias_hh": [rows]}
        for name, shape in shapes.items():
            setattr(self, name + suffix, Parameter(empty(shape, dtype=dtype, device=device)))

    def _weights(self, side: str, suffix: str = "") -> tuple[Tensor, Tensor | None]:
        return getattr(self, f"weight_{side}{suffix}"), getattr(self, f"bias_{side}{suffix}", None)

    def _check_input(self, input: Tensor, dims: Sequence[int]) -> None:
        if input.ndim not in dims or input.shape[-1] != self.input_size:
            raise ShapeError(
                f"{type(self).__name__}(input_size={self.input_size}) got input of shape "
                f"{input.shape}: it needs {' or '.join(map(str, dims))} dimensions, the last of "
                f"size {self.input_size}"
            )

    def _start(
        self, given: Tensor | Sequence[Tensor] | None, shape: tuple[int, ...], input: Tensor
    ) -> list[Tensor]:
        """The initial state as a list, [h] or [h, c]. It is zeros unless one is given."""
        if given is None:
            return [zeros(shape, dtype=input.dtype) for _ in range(self.STATES)]
        state = [given] if isinstance(given, Tensor) else list(given)
        if [part.shape for part in state] != [shape] * self.STATES:
            wanted = "a pair (h, c), each" if self.STATES == 2 else "a hidden state"
            raise ShapeError(
                f"{type(self).__name__} needs {wanted} of shape {shape}, "
                f"got {' and '.join(str(part.shape) for part in state)}"
            )
        check_same_dtype(type(self).__name__, input, *state)
        return state


class _Cell(Recurrent):
    """The base class of the cells. The input is (batch, input_size) or (input_size,)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        self._add_weights("", input_size, device, dtype)
        if not bias:
            self.register_parameter("bias_ih", None)
            self.register_parameter("bias_hh", None)
        self.reset_parameters()

    def _scores(self, input: Tensor, hx: Tensor | Sequence[Tensor] | None) -> list[Tensor]:
        """The arguments of a step function: from_x, from_h, and the parts of the old state."""
        self._check_input(input, dims=(1, 2))
        state = self._start(hx, (*input.shape[:-1], self.hidden_size), input)
        old_h = state[0]
        from_x = linear(input, *self._weights("ih"))
        from_h = linear(old_h, *self._weights("hh"))
        return [from_x, from_h, *state]


class RNNCell(_Cell):
    """One time step of a simple RNN, which computes the new hidden state h'.

        h' = tanh(W_ih x + b_ih + W_hh h + b_hh)

    `nonlinearity="relu"` uses ReLU instead of tanh. The input x is (batch, input_size), and the
    hidden state h is (batch, hidden_size). The batch dimension is optional.

    You write the loop over time yourself. Pass h back in, or every step starts from zeros. The
    layer RNN has this loop built in.

    >>> cell = nn.RNNCell(4, 8)
    >>> h = None
    >>> for x in torch.ones(5, 2, 4):  # 5 steps of a batch of 2
    ...     h = cell(x, h)
    >>> h.shape
    (2, 8)
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, device, dtype)
        self.nonlinearity = checked_nonlinearity(nonlinearity)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        """The new hidden state, from one step's input and the old state `hx` (default: zeros)."""
        from_x, from_h, _ = self._scores(input, hx)
        return rnn_step(from_x, from_h, self.nonlinearity)


class LSTMCell(_Cell):
    """One time step of an LSTM. Its state is a pair: the hidden state h and the cell state c.

        i, f, g, o = the four parts of W_ih x + b_ih + W_hh h + b_hh
        c' = sigmoid(f) * c + sigmoid(i) * tanh(g)
        h' = sigmoid(o) * tanh(c')

    i, f and o give the input gate, the forget gate and the output gate. g gives the candidate.

    The input x is (batch, input_size), and h and c are (batch, hidden_size). The batch dimension is
    optional. Pass the state as one pair: `cell(x, (h, c))`, not `cell(x, h, c)`.

    >>> cell = nn.LSTMCell(4, 8)
    >>> h, c = cell(torch.ones(2, 4))
    >>> h, c = cell(torch.ones(2, 4), (h, c))
    >>> h.shape, cell.weight_ih.shape  # the weights of the four parts are stacked
    ((2, 8), (32, 4))
    """

    GATES = 4
    STATES = 2

    def forward(self, input: Tensor, hx: Sequence[Tensor] | None = None) -> tuple[Tensor, Tensor]:
        """The new (h, c), from one step's input and the old `hx = (h, c)` (default: zeros)."""
        from_x, from_h, _, old_c = self._scores(input, hx)
        return lstm_step(from_x, from_h, old_c)


class GRUCell(_Cell):
    """One time step of a GRU. Its gates choose how much of the old hidden state h to keep.

        x_r, x_z, x_n = the three parts of W_ih x + b_ih
        h_r, h_z, h_n = the three parts of W_hh h + b_hh
        r = sigmoid(x_r + h_r)
        z = sigmoid(x_z + h_z)
        h' = z * h + (1 - z) * tanh(x_n + r * h_n)

    r is the reset gate, and z is the update gate. The input x is (batch, input_size), and h is
    (batch, hidden_size). The batch dimension is optional.

    >>> cell = nn.GRUCell(4, 8)
    >>> h = cell(torch.ones(2, 4))
    >>> cell(torch.ones(2, 4), h).shape
    (2, 8)
    """

    GATES = 3

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        """The new hidden state, from one step's input and the old state `hx` (default: zeros)."""
        return gru_step(*self._scores(input, hx))


def checked_nonlinearity(name: str) -> str:
    """Return `name` if it is "tanh" or "relu". Otherwise raise a ValueError."""
    if name not in ("tanh", "relu"):
        raise ValueError(f"nonlinearity must be 'tanh' or 'relu', got {name!r}")
    return name
