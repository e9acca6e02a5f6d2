"""Recurrent layers: a cell run over a sequence, in one or both directions, layer upon layer.

Every input is first laid out as in a PackedSequence, so one loop serves all its forms: `rows` has
one row for each token, step after step, and `sizes` says how many rows each step has. A state is a
list: [h], or [h, c] for an LSTM. `begin_part` computes nothing. It names tensors for the stepper.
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
    """What RNN, GRU and LSTM share: the loops over layers, directions and time."""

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
        """The last layer's h at every step, and the final state of every layer and direction.

        `input` is (time, batch, input_size), or with `batch_first` (batch, time, input_size), or
        (time, input_size), or a PackedSequence. `hx` is the first state, zeros by default. A state
        is (layers * directions, batch, hidden_size), even with `batch_first`. An LSTM's is a pair.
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
            raise ShapeError(f"{type(self).__name__} needs at least one step, got {input.shape}")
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
                # To read backwards is to read the mirrored sequence forwards.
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
        # The inputs do not depend on the state, so one product serves all the steps.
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
        """Such as "layer1.reverse", for the stepper. It names only what there are several of."""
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
        """PyTorch compacts the weights for a GPU here. On the CPU there is nothing to do."""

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
    """h_t = tanh(W_ih x_t + b_ih + W_hh h_(t-1) + b_hh) at each step t, or the same with relu.

    It takes (time, batch, input_size): the batch comes first only with `batch_first=True`. It
    returns the last layer's h at every step, (time, batch, directions * hidden_size), and the final
    h, (layers * directions, batch, hidden_size). `dropout` acts only between layers.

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
    """A gated RNN: h_t = z * h_(t-1) + (1 - z) * candidate. GRUCell has the gates' formulas.

    It takes (time, batch, input_size): the batch comes first only with `batch_first=True`. It
    returns the last layer's h at every step, (time, batch, directions * hidden_size), and the final
    h, (layers * directions, batch, hidden_size), which `batch_first` does not change.

    >>> gru = nn.GRU(4, 8, num_layers=3, batch_first=True)
    >>> output, h = gru(torch.ones(2, 5, 4))
    >>> output.shape, h.shape
    ((2, 5, 8), (3, 2, 8))
    """

    GATES = 3

    def _step(self, from_x: Tensor, from_h: Tensor, state: Sequence[Tensor]) -> Sequence[Tensor]:
        return [gru_step(from_x, from_h, state[0])]


class LSTM(_Layers):
    """An RNN with a memory c: c_t = f * c_(t-1) + i * g, and h_t = o * tanh(c_t).

    LSTMCell has the gates' formulas. Use it for second derivatives. For speed, this layer runs a
    whole sequence as one op. Under `explain.recording()` it goes step by step, with named gates.

    It takes (time, batch, input_size): the batch comes first only with `batch_first=True`. It
    returns `output, (h, c)`. `output` is the last layer's h at every step,
    (time, batch, directions * hidden_size). The final h and c are each
    (layers * directions, batch, hidden_size), even with `batch_first`.

    It reads padding like any other input. For the state at each sequence's own end, pack the batch
    with `pack_padded_sequence`.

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
    """Each sequence's row of its last step. The longest sequences come first, and end last."""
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
