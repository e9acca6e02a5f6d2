"""What the op table does not cover: state, dropout, cost and errors."""

import numpy as np
import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import explain, nn
from tinygrad_nlp.engine.graph import walk
from tinygrad_nlp.engine.scattered import Scattered
from tinygrad_nlp.nn.utils.rnn import pack_padded_sequence, pack_sequence, pad_packed_sequence

LAYERS = [nn.RNN, nn.LSTM, nn.GRU]


def test_the_fused_lstm_is_the_cell_step_by_step():
    layer, cell = nn.LSTM(3, 4).double(), nn.LSTMCell(3, 4).double()
    cell.load_state_dict({k.removesuffix("_l0"): v for k, v in layer.state_dict().items()})
    inputs, state, steps = torch.randn(9, 2, 3).double(), None, []
    for x in inputs:
        state = cell(x, state)
        steps.append(state[0])
    fused, (_, c) = layer(inputs)
    assert torch.allclose(fused, torch.stack(steps), atol=1e-12)
    ours = torch.autograd.grad(fused.sin().sum() + c.sum(), layer.parameters())
    plain = torch.autograd.grad(torch.stack(steps).sin().sum() + state[1].sum(), cell.parameters())
    assert all(map(torch.allclose, ours, plain))


@pytest.mark.parametrize("name", ["RNN", "LSTM", "GRU"])
def test_names_shapes_and_printing_are_pytorchs(pytorch, name):
    ours, theirs = (
        getattr(lib.nn, name)(3, 4, 2, dropout=0.5, bidirectional=True) for lib in (torch, pytorch)
    )
    assert [(k, v.shape) for k, v in ours.state_dict().items()] == [
        (k, v.shape) for k, v in theirs.state_dict().items()
    ]
    assert repr(ours) == repr(theirs)


def test_a_relu_rnn_matches_pytorch(pytorch):
    ours, theirs = (lib.nn.RNN(3, 4, 2, "relu", batch_first=True) for lib in (torch, pytorch))
    ours.load_state_dict({k: torch.tensor(v.numpy()) for k, v in theirs.state_dict().items()})
    x = np.random.default_rng(0).standard_normal((2, 5, 3), np.float32)
    np.testing.assert_allclose(
        ours(torch.tensor(x))[0].tolist(), theirs(pytorch.tensor(x))[0].tolist(), atol=1e-6
    )


@pytest.mark.parametrize("kind", LAYERS)
def test_dropout_falls_between_layers_and_only_in_training(kind):
    x, one, two = torch.randn(5, 2, 3), kind(3, 4, dropout=0.5), kind(3, 4, 2, dropout=0.5)
    assert torch.equal(one(x)[0], one(x)[0])
    assert not torch.equal(two(x)[0], two(x)[0])
    assert torch.equal(two.eval()(x)[0], two(x)[0])


@pytest.mark.parametrize("kind", LAYERS)
def test_backward_moves_numbers_in_proportion_to_the_length(kind):
    def numbers_sent(steps):
        root, seed = kind(3, 4)(torch.randn(steps, 2, 3))[0].sum()._start_of_walk(None)
        sent = [g for *_, sent in walk(root, seed, False) for g in sent if g is not None]
        pieces = [piece for grad in sent if isinstance(grad, Scattered) for piece in grad.pieces()]
        return sum(getattr(grad, "size", 0) for grad in sent) + sum(p.values.size for p in pieces)

    assert numbers_sent(200) < 4.1 * numbers_sent(50)


def test_the_inputs_of_a_whole_sequence_take_one_product():
    layer = nn.GRU(3, 4)
    steps = explain.backward_steps(layer(torch.randn(6, 2, 3))[0].sum())
    assert sum("weight_ih_l0" in step.input_names for step in steps) == 1


def test_packing_and_unpacking():
    packed = pack_sequence(
        [torch.tensor([1]), torch.tensor([2, 3, 4]), torch.tensor([5, 6])], False
    )
    assert (packed.data.tolist(), packed.batch_sizes.tolist()) == ([2, 5, 1, 3, 6, 4], [3, 2, 1])
    padded, lengths = pad_packed_sequence(packed, True, -1, total_length=4)
    assert padded.tolist() == [[1, -1, -1, -1], [2, 3, 4, -1], [5, 6, -1, -1]]
    with pytest.raises(RuntimeError, match="enforce_sorted"):
        pack_padded_sequence(padded, lengths, batch_first=True)
    with pytest.raises(RuntimeError, match="from 1 to 4"):
        pack_padded_sequence(padded, [3, 2, 0], batch_first=True)


def test_wrong_shapes_name_the_layer():
    with pytest.raises(RuntimeError, match=r"LSTM\(input_size=3\).*\(5, 2, 7\)"):
        nn.LSTM(3, 4)(torch.zeros(5, 2, 7))
    with pytest.raises(RuntimeError, match=r"pair \(h, c\), each of shape \(1, 2, 4\)"):
        nn.LSTM(3, 4)(torch.zeros(5, 2, 3), torch.zeros(1, 2, 4))
    with pytest.raises(RuntimeError, match=r"LayerNorm\(\(4,\)\)"):
        nn.LayerNorm(4)(torch.zeros(2, 3))


def test_layer_norm_is_its_formula():
    x = torch.randn(3, 5)
    plain = (x - x.mean(-1, True)) / (x.var(-1, False, True) + 1e-5).sqrt()
    assert torch.allclose(F.layer_norm(x, [5]), plain, atol=1e-6)


@pytest.mark.parametrize("kind", LAYERS)
def test_each_sequence_of_an_unsorted_batch_gets_its_own_initial_state(kind):
    layer, first = kind(3, 4, 2, bidirectional=True).double(), torch.randn(4, 3, 4).double()
    sequences = [torch.randn(length, 3).double() for length in (2, 1, 3)]  # sorting is no swap

    def last_h(inputs, h):
        state = layer(inputs, (h, -h) if kind is nn.LSTM else h)[1]
        return state[0] if kind is nn.LSTM else state

    alone = torch.stack([last_h(x, first[:, at]) for at, x in enumerate(sequences)], 1)
    assert torch.allclose(last_h(pack_sequence(sequences, False), first), alone, atol=1e-12)


@pytest.mark.parametrize(("queries", "keys"), [(2, 5), (5, 2), (3, 3)])
def test_causal_query_i_sees_the_keys_up_to_i(queries, keys):
    q, k = torch.zeros(queries, 4), torch.randn(keys, 4)
    weights = F.scaled_dot_product_attention(q, k, torch.eye(keys), is_causal=True)
    assert (weights > 0).tolist() == [[j <= i for j in range(keys)] for i in range(queries)]
