"""The recurrent layers RNN, GRU and LSTM: loops over time, over directions and over stacked layers.

Every input is first converted to the layout of a PackedSequence, so one loop handles all kinds of
input. `rows` has one row for each token, ordered by time step. `sizes` says how many rows each time
step has. A state is a list: [h], or [h, c] for an LSTM. `begin_part` computes nothing. It only
names tensors for the stepper.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np

from tinygrad_nlp.api.functions import cat, stack
from tinygrad_nlp.engine import Tensor, apply
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.nn.cells import Recurrent, checked_nonlinearity, gru_step, lstm_step, rnn_step
from tinygrad_nlp.nn.dropout import check_probability, dropout
from tinygrad_nlp.nn.linear import linear
from tinygrad_nlp.nn.recorded import begin_part, is_recorded
from tinygrad_nlp.nn.utils.rnn import PackedSequence, packed_places
from tinygrad_nlp.ops.recurrent import LSTMSequence
from tinygrad_nlp.support.dtypes import Array, DType


class _Layers(Recurrent):
    """The base class of RNN, GRU and LSTM: the loops over layers, directions and time."""

    proj_size = 0

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        *,
        device: str | None = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        check_probability(dropout)
        if num_layers < 1:
            raise ValueError(f"num_layers must be at least 1, got {num_layers}")
        self.num_layers = num_layers
        self.batch_first = batch_first
        self.dropout = dropout
        self.bidirectional = bidirectional
        for layer in range(num_layers):
            inputs = hidden_size * len(self._directions) if layer else input_size
            for direction in self._directions:
                self._add_weights(f"_l{layer}{direction}", inputs, device, dtype)
        self.flatten_parameters()
        self.reset_parameters()

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        """Return the last layer's hidden state at every time step, and the final states.

        `input` is (time, batch, input_size), or (batch, time, input_size) with `batch_first=True`.
        It may also be one sequence (time, input_size), or a PackedSequence.

        `hx` is the initial hidden state, which is zeros by default. The initial and the final state
        are (layers * directions, batch, hidden_size), even with `batch_first=True`. For an LSTM,
        each is a pair (h, c).
        """
        run: Any = self._on_packed if isinstance(input, PackedSequence) else self._on_padded
        output, state = run(input, hx)
        final_h = state[0]
        if self.STATES == 1:
            return output, final_h
        final_c = state[1]
        return output, (final_h, final_c)

    def _on_padded(self, input: Tensor, hx: Any) -> tuple[Tensor, list[Tensor]]:
        self._check_input(input, dims=(2, 3))
        is_swapped = self.batch_first and input.ndim == 3
        by_time = input.transpose(0, 1) if is_swapped else input
        steps, *batch, _ = by_time.shape
        if not steps:
            raise ShapeError(
                f"{type(self).__name__} needs at least one time step, got {input.shape}"
            )
        shape = self._state_shape(*batch)
        size = batch[0] if batch else 1
        start = [part.reshape(self._state_shape(size)) for part in self._start(hx, shape, input)]
        rows, state = self._run(by_time.reshape(-1, self.input_size), [size] * steps, start)
        output = rows.reshape(steps, *batch, rows.shape[1])
        if is_swapped:
            output = output.transpose(0, 1)
        return output, [part.reshape(shape) for part in state]

    def _on_packed(self, input: PackedSequence, hx: Any) -> tuple[PackedSequence, list[Tensor]]:
        self._check_input(input.data, dims=(2,))
        sizes = input.batch_sizes.tolist()
        start = self._start(hx, self._state_shape(sizes[0]), input.data)
        if input.sorted_indices is not None:
            start = [part[:, input.sorted_indices] for part in start]
        rows, state = self._run(input.data, sizes, start)
        if input.unsorted_indices is not None:
            state = [part[:, input.unsorted_indices] for part in state]
        return input._replace(data=rows), state

    def _run(
        self, rows: Tensor, sizes: list[int], start: list[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        mirrored = _mirrored_rows(sizes)
        finals: list[list[Tensor]] = []
        for layer in range(self.num_layers):
            begin_part(self._part_name(layer))
            if layer:
                rows = dropout(rows, self.dropout, self.training)
            outputs = []
            for direction in self._directions:
                begin_part(self._part_name(layer, "reverse" if direction else "forward"))
                # The reverse direction reads the reversed sequence from its start.
                inputs = rows[mirrored] if direction else rows
                own_start = [part[len(finals)] for part in start]
                output, final = self._scan(inputs, sizes, own_start, f"_l{layer}{direction}")
                finals.append(final)
                outputs.append(output[mirrored] if direction else output)
            begin_part(self._part_name(layer))
            rows = cat(outputs, dim=1) if self.bidirectional else outputs[0]
        begin_part("")
        return rows, [stack(parts) for parts in zip(*finals)]

    def _scan(
        self, inputs: Tensor, sizes: list[int], state: Sequence[Tensor], suffix: str
    ) -> tuple[Tensor, list[Tensor]]:
        """For one layer and direction: h after every step, and each sequence's final state."""
        # The inputs do not depend on the state, so one matrix product covers all time steps.
        from_inputs = linear(inputs, *self._weights("ih", suffix))
        weight_hh, bias_hh = self._weights("hh", suffix)
        states = []
        first_row = 0
        for step, size in enumerate(sizes, start=1):
            begin_part(f"step{step}")
            if size < len(state[0]):  # sequences that have ended drop out
                state = [part[:size] for part in state]
            old_h = state[0]
            from_x = from_inputs[first_row : first_row + size]
            from_h = linear(old_h, weight_hh, bias_hh)
            state = self._step(from_x, from_h, state)
            states.append(state)
            first_row += size
        begin_part("")
        histories = list(zip(*states))  # every h, and for an LSTM every c too
        return cat(histories[0]), [_at_the_ends(history) for history in histories]

    _step: Callable[..., Sequence[Tensor]]

    def _part_name(self, layer: int, direction: str = "") -> str:
        """A name for the stepper, such as "layer1.reverse". It omits a sole layer or direction."""
        names = [f"layer{layer}"] if self.num_layers > 1 else []
        if self.bidirectional and direction:
            names.append(direction)
        return ".".join(names)

    def _state_shape(self, *batch: int) -> tuple[int, ...]:
        return self.num_layers * len(self._directions), *batch, self.hidden_size

    @property
    def _directions(self) -> list[str]:
        return ["", "_reverse"] if self.bidirectional else [""]

    @property
    def _flat_weights_names(self) -> list[str]:
        kinds = ["weight", "bias"] if self.bias else ["weight"]
        return [
            f"{kind}_{side}_l{layer}{direction}"
            for layer in range(self.num_layers)
            for direction in self._directions
            for kind in kinds
            for side in ("ih", "hh")
        ]

    @property
    def all_weights(self) -> list[list[Tensor]]:
        """One list of weights and biases for each layer and direction."""
        weights = [getattr(self, name) for name in self._flat_weights_names]
        count = 4 if self.bias else 2
        return [list(weights[at : at + count]) for at in range(0, len(weights), count)]

    def flatten_parameters(self) -> None:
        """Does nothing. In PyTorch, it rearranges the weights in a GPU's memory."""

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        super()._apply(fn, recurse)
        self.flatten_parameters()
        return self

    def extra_repr(self) -> str:
        """The two sizes, and the settings that differ from their defaults."""
        defaults = {"num_layers": 1, "batch_first": False, "dropout": 0, "bidirectional": False}
        changed = [f"{k}={getattr(self, k)}" for k in defaults if getattr(self, k) != defaults[k]]
        return ", ".join([super().extra_repr(), *changed])


class RNN(_Layers):
    """A simple recurrent neural network. At each time step t, it computes a hidden state:

        h_t = tanh(W_ih x_t + b_ih + W_hh h_(t-1) + b_hh)

    `nonlinearity="relu"` uses ReLU instead of tanh. `dropout` is applied only between stacked
    layers.

    It takes (time, batch, input_size), or (batch, time, input_size) with `batch_first=True`. It
    returns `output, h`. `output` is the last layer's hidden state at every time step:
    (time, batch, directions * hidden_size), or with the batch first. `h` is the final hidden state:
    (layers * directions, batch, hidden_size).

    >>> output, h = nn.RNN(4, 8)(torch.ones(5, 2, 4))
    >>> output.shape, h.shape
    ((5, 2, 8), (1, 2, 8))
    >>> torch.equal(output[-1], h[0])
    True
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **options: Any,
    ) -> None:
        self.nonlinearity = checked_nonlinearity(nonlinearity)
        super().__init__(input_size, hidden_size, num_layers, *args, **options)

    def _step(self, from_x: Tensor, from_h: Tensor, state: Sequence[Tensor]) -> Sequence[Tensor]:
        return [rnn_step(from_x, from_h, self.nonlinearity)]


class GRU(_Layers):
    """A gated recurrent unit: an RNN whose update gate z chooses how much of the state to keep.

        h_t = z * h_(t-1) + (1 - z) * candidate

    See GRUCell for the formulas of the gates.

    It takes (time, batch, input_size), or (batch, time, input_size) with `batch_first=True`. It
    returns `output, h`. `output` is the last layer's hidden state at every time step:
    (time, batch, directions * hidden_size), or with the batch first. `h` is the final hidden state:
    (layers * directions, batch, hidden_size), even with `batch_first=True`.

    >>> gru = nn.GRU(4, 8, num_layers=3, batch_first=True)
    >>> output, h = gru(torch.ones(2, 5, 4))
    >>> output.shape, h.shape
    ((2, 5, 8), (3, 2, 8))
    """

    GATES = 3

    def _step(self, from_x: Tensor, from_h: Tensor, state: Sequence[Tensor]) -> Sequence[Tensor]:
        return [gru_step(from_x, from_h, state[0])]


class LSTM(_Layers):
    """Long short-term memory: an RNN with a cell state c as well as a hidden state h.

        c_t = forget_gate * c_(t-1) + input_gate * candidate
        h_t = output_gate * tanh(c_t)

    See LSTMCell for the formulas of the gates.

    It takes (time, batch, input_size), or (batch, time, input_size) with `batch_first=True`. It
    returns `output, (h, c)`. `output` is the last layer's hidden state at every time step:
    (time, batch, directions * hidden_size), or with the batch first. The final h and c are each
    (layers * directions, batch, hidden_size), even with `batch_first=True`.

    The layer treats padding like any other input. To get the state at each sequence's real end,
    pack the batch with `pack_padded_sequence`.

    For speed, this layer computes a whole sequence as one op, which has no second derivative. Use
    LSTMCell if you need one. Under `explain.recording()`, the layer goes step by step, with named
    gates.

    >>> lstm = nn.LSTM(4, 8, batch_first=True, bidirectional=True)
    >>> output, (h, c) = lstm(torch.ones(3, 5, 4))
    >>> output.shape, h.shape
    ((3, 5, 16), (2, 3, 8))
    >>> torch.equal(h[1], output[:, 0, 8:])  # the backward direction ends at the first token
    True
    """

    GATES = 4
    STATES = 2

    def _step(self, from_x: Tensor, from_h: Tensor, state: Sequence[Tensor]) -> Sequence[Tensor]:
        return lstm_step(from_x, from_h, state[1])

    def _scan(
        self, inputs: Tensor, sizes: list[int], state: Sequence[Tensor], suffix: str
    ) -> tuple[Tensor, list[Tensor]]:
        if is_recorded():  # the stepper shows the loop over lstm_step, which gives the same result
            return super()._scan(inputs, sizes, state, suffix)
        weight_ih, bias_ih = self._weights("ih", suffix)
        weight_hh, bias_hh = self._weights("hh", suffix)
        bias = None if bias_ih is None or bias_hh is None else bias_ih + bias_hh
        from_inputs = linear(inputs, weight_ih, bias)
        every_h, every_c = apply(LSTMSequence(sizes), from_inputs, *state, weight_hh)
        last = _last_rows(sizes)
        return every_h, [every_h[last], every_c[last]]


def _at_the_ends(steps: Sequence[Tensor]) -> Tensor:
    """Each sequence's state at its last step. The longest sequences come first, and end last."""
    ends = [steps[-1]]
    for later, earlier in pairwise(reversed(steps)):
        if len(earlier) > len(later):
            ends.append(earlier[len(later) :])
    return cat(ends)


def _last_rows(sizes: list[int]) -> Array:
    """The row of each sequence's last step."""
    _, members = packed_places(sizes)
    ends = np.bincount(members) - 1
    starts = np.cumsum([0, *sizes])
    return np.asarray(starts[ends] + np.arange(len(ends)))


def _mirrored_rows(sizes: list[int]) -> Array:
    """The order of rows that reverses every sequence."""
    times, members = packed_places(sizes)
    ends = np.bincount(members) - 1
    starts = np.cumsum([0, *sizes])
    return np.asarray(starts[ends[members] - times] + members)
