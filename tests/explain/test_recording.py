"""What `recording` takes down, and what it calls each tensor."""

import collections
import contextlib
import json
import re

import numpy as np
import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import explain, nn
from tinygrad_nlp.models import Transformer
from tinygrad_nlp.nn.utils.rnn import pack_padded_sequence

LENGTHS = [2, 4, 1, 4]


def steps_of(loss):
    return {step.name: step for step in explain.backward_steps(loss, retain_graph=True)}


def is_fused(loss):
    return any(step.op == "LSTMSequence" for step in steps_of(loss).values())


def items_on(page):
    data = re.search(r'id="data"[^>]*>(.*?)</script>', page.read_text("utf-8"), re.DOTALL)
    return json.loads(data[1])["items"]


def loss_of(layer, x, is_packed, start=None):
    """It uses the output and every final state."""
    input = pack_padded_sequence(x, LENGTHS, enforce_sorted=False) if is_packed else x
    output, state = layer(input, start)
    results = [output.data if is_packed else output, *state]
    return sum((each * torch.arange(each.numel()).cos().view_as(each)).sum() for each in results)


def lstm_by_hand(lstm, x, lengths, nudged, nudge):
    """Output, h and c as `loss_of` orders them, with `nudge` added to the cell state `nudged`."""
    order = sorted(range(len(lengths)), key=lambda member: -lengths[member])
    sequences = [x.numpy()[: lengths[member], member] for member in order]
    finals = np.zeros((2, 4, len(lengths), lstm.hidden_size))
    for layer in range(2):
        halves = [[], []]
        for way, direction in enumerate(["forward", "reverse"]):
            w_ih, w_hh, b_ih, b_hh = (w.detach().numpy() for w in lstm.all_weights[2 * layer + way])
            for row, sequence in enumerate(sequences):
                h = c = np.zeros(lstm.hidden_size)
                every_h = []
                for step, vector in enumerate(sequence[:: 1 - 2 * way], start=1):
                    scores = np.split(w_ih @ vector + b_ih + w_hh @ h + b_hh, 4)
                    i, f, _, o = (1 / (1 + np.exp(-score)) for score in scores)
                    c = f * c + i * np.tanh(scores[2])
                    if nudged == f"LSTM.layer{layer}.{direction}.step{step}.c":
                        c = c + nudge[row]
                    h = o * np.tanh(c)
                    every_h.append(h)
                halves[way].append(every_h[:: 1 - 2 * way])
                finals[:, 2 * layer + way, order[row]] = h, c
        sequences = [np.hstack(pair) for pair in zip(*halves)]
    output = [each[time] for time in range(len(x)) for each in sequences if time < len(each)]
    return np.array(output), *finals


@pytest.mark.parametrize("is_packed", [False, True])
def test_every_cell_states_gradient_equals_finite_differences(is_packed):
    lstm = nn.LSTM(3, 2, num_layers=2, bidirectional=True).double()
    x = torch.randn(4, 4, 3).double()
    with explain.recording():
        loss = loss_of(lstm, x, is_packed)

    def loss_by_hand(name, nudge):
        results = lstm_by_hand(lstm, x, LENGTHS if is_packed else [4] * 4, name, nudge)
        return sum(each.ravel() @ torch.arange(each.size).cos().numpy() for each in results)

    cells = {name: step for name, step in steps_of(loss).items() if name.endswith(".c")}
    assert len(cells) == 2 * 2 * 4
    for name, step in cells.items():
        nudges = 1e-6 * np.eye(step.upstream.size).reshape(-1, *step.upstream.shape)
        slopes = [(loss_by_hand(name, d) - loss_by_hand(name, -d)) / 2e-6 for d in nudges]
        np.testing.assert_allclose(step.upstream.ravel(), slopes, atol=1e-8)
        assert not step.left_out


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("bias", [False, True])
def test_recording_changes_no_result_and_no_random_draw(is_packed, bias):
    lstm = nn.LSTM(3, 2, num_layers=3, bias=bias, dropout=0.3, bidirectional=True).double()
    sizes = [(4, 4, 3), (6, 4, 2), (6, 4, 2)]
    x, h, c = (torch.randn(size).double().requires_grad_() for size in sizes)

    def results(block):
        torch.manual_seed(0)
        with block:
            loss = loss_of(lstm, x, is_packed, (h, c))
        grads = torch.autograd.grad(loss, [x, h, c, *lstm.parameters()])
        return [loss.detach(), torch.rand(3), *grads]

    for recorded, plain in zip(results(explain.recording()), results(contextlib.nullcontext())):
        np.testing.assert_allclose(recorded.numpy(), plain.numpy(), atol=1e-12)


@pytest.mark.parametrize(
    ("layer", "ops"),
    [
        (nn.RNN, {"from_x": "Index", "from_h": "Linear", "h": "Tanh"}),
        (nn.GRU, {"reset_gate": "Sigmoid", "update_gate": "Sigmoid", "h": "Add"}),
        (nn.LSTM, {"forget_gate": "Sigmoid", "candidate": "Tanh", "c": "Add", "h": "Mul"}),
    ],
)
def test_gates_and_states_are_named_by_direction_and_step(layer, ops):
    both_ways, one_way = layer(3, 2, bidirectional=True), layer(3, 2)
    x = torch.randn(4, 4, 3)
    with explain.recording():
        packed, plain = loss_of(both_ways, x, True), loss_of(one_way, x, False)
    for loss, part in (packed, ".forward"), (packed, ".reverse"), (plain, ""):
        steps = steps_of(loss)
        for number in range(1, 5):
            assert {n: steps[f"{layer.__name__}{part}.step{number}.{n}"].op for n in ops} == ops
    last_h = steps_of(plain)[f"{layer.__name__}.step4.h"].output
    np.testing.assert_allclose(last_h, one_way(x)[0][-1].detach().numpy(), atol=1e-6)


def test_only_a_recording_takes_the_fused_op_apart():
    lstm, x = nn.LSTM(3, 2), torch.ones(2, 3)
    with explain.watch(), torch.autograd.detect_anomaly():
        assert is_fused(lstm(x)[0].sum())
    with explain.recording(), explain.watch(), torch.autograd.detect_anomaly():
        loss = lstm(x)[0].sum()
    assert "LSTM.step2.c" in steps_of(loss)
    assert is_fused(lstm(x)[0].sum())


TWO_PASSES = """
import torch
from tinygrad_nlp import explain
lstm = torch.nn.LSTM(3, 2)
for _ in range(2):
    loss = lstm(torch.ones(2, 3))[0].sum()
    print("LSTMSequence" in str(explain.graph(loss)))
    loss.backward()
"""


def test_a_script_gets_the_fused_op_back_once_its_page_is_saved(python, tmp_path):
    (tmp_path / "s.py").write_text(TWO_PASSES)
    done = python("-m", "tinygrad_nlp", "run", "--html", "page.html", "s.py")
    assert done.out.split() == ["False", "True"]
    assert "LSTM.step2.forget_gate" in [item["name"] for item in items_on(tmp_path / "page.html")]


def test_a_fused_ops_states_say_what_their_gradient_leaves_out():
    output, (_, c) = nn.LSTM(3, 2)(torch.ones(4, 3))
    loss = output.sum() + c.sum()
    partial = [step for step in steps_of(loss).values() if step.left_out]
    assert [step.op for step in partial] == ["Index", "Index", "LSTMSequence"]
    for step in partial:
        assert f"(part of the gradient of {step.name})" in str(step)
        assert "leaves out what later steps send back" in str(step)
    assert "leaves out what later steps send back" in str(explain.graph(loss))


def test_a_twin_that_smooths_its_targets_says_so():
    scores = torch.zeros(2, 10_000, requires_grad=True)
    loss = F.cross_entropy(scores, torch.tensor([0, 1]), label_smoothing=0.1)
    *_, step = explain.backward_steps(loss)
    assert step.title.endswith("targets, smoothing=0.1)")


def test_a_loop_over_a_cell_tells_every_tensor_apart():
    cell = nn.RNNCell(2, 3)
    with explain.recording():
        h = torch.zeros(3)
        for x in torch.ones(3, 2):
            h = cell(x, h)
    titles = [step.title for step in steps_of(h.sum()).values()][::-1]
    assert titles[0] == "RNNCell.from_x = Linear(x, weight_ih, bias_ih)"
    assert titles[1] == "RNNCell.from_h = Linear(h, weight_hh, bias_hh)"
    assert titles[8:12] == [
        "RNNCell.from_x#3 = Linear(x#3, weight_ih, bias_ih)",
        "RNNCell.from_h#3 = Linear(h#3, weight_hh, bias_hh)",
        "RNNCell.scores#3 = Add(RNNCell.from_x#3, RNNCell.from_h#3)",
        "h#4 = Tanh(RNNCell.scores#3)",
    ]


def test_no_two_tensors_share_a_name_and_one_tensor_has_one():
    first, second = (torch.ones(2, requires_grad=True) for _ in range(2))
    first.name = second.name = "t1"
    mask = torch.ones(2)
    joined = torch.cat([first, second, first * 2, mask, torch.ones(2), mask])
    step = next(explain.backward_steps(joined, torch.ones(12)))
    assert step.input_names == ["t1", "t1#2", "t2", "constant", "constant#2", "constant"]


class OwnAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.mix = nn.Parameter(torch.randn(4, 4))

    def forward(self, x):
        x = x.softmax(-1) @ self.mix  # this one mixes rows of a weight, and is no attention
        return torch.einsum("qk,kw->qw", F.dropout((x @ x.T).softmax(-1), 0.5), x)


def test_an_attention_map_is_named_with_its_layer():
    def softmaxes(output):
        return [step.name for step in steps_of(output.sum()).values() if step.op == "Softmax"]

    ours, own = Transformer(9, 8, layers=2, heads=2), nn.Sequential(OwnAttention(), OwnAttention())
    encoder = nn.TransformerEncoderLayer(4, 2, 8)
    with explain.recording():
        scores, _ = ours(torch.tensor([[7, 2, 5]]))
        mixed, encoded = own(torch.randn(3, 4)), encoder(torch.randn(3, 4))
    assert softmaxes(scores) == [f"blocks.{n}.attention.attention_map" for n in (1, 0)]
    assert softmaxes(encoded) == ["self_attn.attention_map"]
    last, not_a_map, first = softmaxes(mixed)
    assert (first, last) == ("0.attention_map", "1.attention_map")
    assert "attention" not in not_a_map


@pytest.mark.parametrize("ids", [[0, 1], [0, -100]])
def test_targets_are_called_targets(ids):
    loss = F.cross_entropy(torch.zeros(2, 3, requires_grad=True), torch.tensor(ids))
    *_, step = explain.backward_steps(loss)
    assert step.input_names[1] == "targets"


def test_the_explain_command_shows_only_the_models_lines(python, tmp_path):
    options = ["--model", "deep-cbow", "--epochs", "1", "--out", "m.safetensors"]
    python("-m", "tinygrad_nlp", "train", *options)
    launcher = "import runpy\nrunpy.run_module('tinygrad_nlp', run_name='__main__')"
    (tmp_path / "launcher.py").write_text(launcher)
    python("launcher.py", "explain", "m.safetensors", "not bad", "--html", "page.html")
    lines = [item.get("line", "") for item in items_on(tmp_path / "page.html")]
    assert {line.partition(":")[0] for line in lines} == {"", "cbow.py", "tfidf.py"}


TRAIN = """
import sys
sys.path.append("site-packages")
import tinygrad_nlp as torch
from tinygrad_nlp import explain
from mine.layers import layer
with explain.recording():
    y = layer(torch.ones((), requires_grad=True))
print(next(explain.backward_steps(y)).line)
layer(torch.ones((), requires_grad=True)).backward()
"""
INSTALLED = {
    "library.py": "def double(x):\n    inner = x * 2\n    return inner",
    "mine/layers.py": "import library\ndef layer(x):\n    y = library.double(x)\n    return y",
    "mine/train.py": TRAIN,
}


def test_an_installed_program_is_the_users_but_a_library_beside_it_is_not(python, tmp_path):
    (tmp_path / "site-packages/mine").mkdir(parents=True)
    for name, source in INSTALLED.items():
        (tmp_path / "site-packages" / name).write_text(source)
    line, script = "layers.py:3: y = library.double(x)", "site-packages/mine/train.py"
    assert python(script).out.strip() == line
    python("-m", "tinygrad_nlp", "run", "--html", "page.html", script)
    last = items_on(tmp_path / "page.html")[-1]
    assert (last["name"], last["line"]) == ("y", line)


def test_a_line_of_the_standard_library_is_not_the_users():
    x = torch.ones(2, requires_grad=True)
    with explain.recording():
        totals = collections.Counter(word=x)
        totals.update({"word": x})
    step = next(explain.backward_steps(totals["word"], torch.ones(2)))
    assert step.line.endswith('totals.update({"word": x})')


def test_a_long_path_keeps_its_layer_direction_and_step():
    model = nn.Sequential(
        collections.OrderedDict(sentence_encoder=nn.LSTM(3, 2, 2, bidirectional=True))
    )
    with explain.recording():
        loss = model(torch.ones(2, 3))[0].sum()
    assert "sentence_encoder.layer1.reverse.step2.candidate_score" in steps_of(loss)


def open_tensor(page, name):
    page.click("#panel a", name)
    assert page.text("#title").startswith(name)


def test_a_share_names_the_call_that_sent_it(read):
    cell = nn.RNNCell(2, 3)
    with explain.recording():
        h = torch.zeros(3)
        for x in torch.ones(3, 2):
            h = cell(x, h)
    page = read(h.sum())
    page.search("RNNCell.from_h#3")
    open_tensor(page, "weight_hh")
    captions = page.texts("#shares .sent > details:first-child > summary")
    assert [caption.partition(", shape")[0] for caption in captions] == [
        "From RNNCell, call 3 of 3, through RNNCell.from_h#3",
        "From RNNCell, call 2 of 3, through RNNCell.from_h#2",
        "From RNNCell, call 1 of 3, through RNNCell.from_h",
    ]


def test_the_page_does_not_call_a_fused_states_gradient_the_total(read):
    _, (h, _) = nn.LSTM(3, 2)(torch.ones(4, 3))
    name = next(step.name for step in steps_of(h.sum()).values() if step.op == "LSTMSequence")
    page = read(h.sum())
    assert "leaves out what later steps send back" in page.texts("#notices")[0]
    page.search("LSTMSequence")
    open_tensor(page, name)
    assert "Only a part of the total" in page.text("#gradient")
    assert "leaves out what later steps send back" in page.text("#gradient")


def test_of_several_results_none_is_called_the_output():
    lstm, x = nn.LSTM(3, 2), torch.randn(4, 4, 3)
    with explain.recording():
        results = lstm(x)
        loss = results[0].sum() + sum(results[1]).sum()
    steps = steps_of(loss)
    assert "LSTM.out" not in steps
    np.testing.assert_array_equal(steps["LSTM.final_h"].output, results[1][0].detach().numpy())
    np.testing.assert_array_equal(steps["LSTM.final_c"].output, results[1][1].detach().numpy())
