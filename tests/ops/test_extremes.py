"""A twin is never less safe than its textbook form, and extreme numbers give PyTorch's results."""

import numpy as np
import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp.engine.graph import newest_first
from tinygrad_nlp.ops import tuned

ROWS, WIDTH = 90, 200
IDS = torch.zeros(ROWS, dtype=torch.long)

CALLS = {
    "cross_entropy": lambda x: F.cross_entropy(x, IDS, reduction="none"),
    "smoothed": lambda x: F.cross_entropy(x, IDS, reduction="none", label_smoothing=0.2),
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu of a view": lambda x: F.gelu(x.T),
    "tanh_gelu": lambda x: F.gelu(x, approximate="tanh"),
    "erf": torch.erf,
    "softmax": lambda x: x.softmax(-1),
    "log of softmax": lambda x: x.softmax(-1).log(),
    "layer_norm": lambda x: F.layer_norm(x, (WIDTH,), eps=1e-12),
    "dropout": lambda x: F.dropout(x, 0.5),
    "bag": lambda x: F.embedding_bag(torch.arange(ROWS).view(-1, 3), x),
}


def rows(first, rest, noise):
    x = np.full((ROWS, WIDTH), rest) + noise * np.random.default_rng(0).normal(size=(ROWS, WIDTH))
    x[:, 0] = rest if first is None else first
    return x


LOWEST = float(np.finfo(np.float32).min)
INPUTS = {
    "far below zero": rows(-19, -105, 0),
    "all far below zero": rows(None, -95, 1),
    "a little below zero": rows(-3, -88, 0.1),
    "far above zero": rows(None, 95, 1),
    "constant": rows(None, 0.1, 0),
    "constant and large": rows(None, 12345.678, 0),
    "nearly constant": rows(None, 1000, 0.01),
    "zeros": rows(None, 0, 0),
    "tiny": rows(None, 0, 1e-25),
    "huge": rows(None, 0, 1e15),
    "masked": rows(1, -np.inf, 0),
    "masked by -1e9": rows(1, -1e9, 0),
    "masked by the lowest float": rows(1, LOWEST, 0),
    "wholly masked": rows(None, -np.inf, 0),
    "an infinity": rows(np.inf, 0, 1),
    "a NaN": rows(np.nan, 0, 1),
}


def results(call, values):
    torch.manual_seed(0)
    x = torch.tensor(values, requires_grad=True)
    out = call(x)
    ops = {type(vertex.op) for vertex in newest_first(out.grad_fn)[:-1]}
    out.backward(torch.arange(out.numel()).cos().view(out.shape))
    return ops, [out.detach().numpy().astype(float), x.grad.numpy().astype(float)]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("name", CALLS)
@np.errstate(all="ignore")
def test_wherever_the_textbook_form_is_right_so_is_the_twin(name, dtype, monkeypatch):
    inputs = {kind: values.astype(dtype) for kind, values in INPUTS.items()}
    twins = {kind: results(CALLS[name], x)[1] for kind, x in inputs.items()}
    monkeypatch.setattr(tuned, "twin_if_large", lambda op, x: op)
    for kind, x in inputs.items():
        textbooks, truths = (results(CALLS[name], x.astype(t))[1] for t in (dtype, np.float64))
        for twin, textbook, truth in zip(twins[kind], textbooks, truths):
            scale = np.abs(truth[np.isfinite(truth)]).max(initial=0)
            tolerance = 200 * np.finfo(dtype).eps * (np.abs(truth) + min(scale, 1)) + 1e-30
            is_right = (textbook == truth) | (np.abs(textbook - truth) <= tolerance / 4)
            agrees = (twin == truth) | (np.abs(twin - truth) <= tolerance)
            assert agrees[is_right].all(), kind
            assert np.isnan(twin[np.isnan(textbook) & np.isnan(x).any()]).all(), kind


def test_every_twin_meets_the_extremes():
    x = INPUTS["zeros"].astype(np.float32)
    ran = set().union(*(results(call, x)[0] for call in CALLS.values()))
    assert ran >= {*tuned.TWINS.values(), *tuned.SCIPY_TWINS.values()}


def test_the_fused_lstm_keeps_gates_that_are_nearly_shut():
    lstm, cell = torch.nn.LSTM(1, 3), torch.nn.LSTMCell(1, 3)
    for fused, plain in zip(lstm.parameters(), cell.parameters()):
        plain.data = fused.data = torch.ones(fused.shape)
    x = torch.tensor([[-30.0]])
    fused, plain = lstm(x)[0], cell(x)[0]
    assert plain.abs().min() > 0
    np.testing.assert_allclose(fused.detach(), plain.detach(), rtol=1e-5)


@pytest.mark.parametrize("shape", [(2, 768), (100, 768), (3, 7)])
@pytest.mark.parametrize("value", [0.1, -3e-7, 12345.678])
def test_a_constant_row_has_no_spread(shape, value):
    x = torch.full(shape, value)
    assert not F.layer_norm(x, shape[1:], eps=1e-12).any()
    assert not F.batch_norm(x.T, None, None, training=True, eps=1e-12).any()
    assert not x.var(1).any()
    assert not x.std().any()


IN_FLOAT16 = [
    "large * 1e-8",
    "small * 1e5",
    "1e5 * small",
    "1e5 / large",
    "large / 1e5",
    "large / torch.tensor(100000)",
    "small * torch.tensor(1e5)",
    "large[0] * torch.tensor(1e5)",
    "large.clone().div_(torch.tensor(100000))",
    "large.lerp(-6 * large, weight=0.5)",
    "wide.norm(p=3)",
    "(-wide / 20).sigmoid()",
    "(wide / 27).cosh()",
    "torch.addmm(wide[:, :2], wide, wide.T, alpha=1e-4)",
    "F.batch_norm(wide * 100, -wide[0] * 200, wide[0])",
    "F.scaled_dot_product_attention(wide[None], wide[None], wide[None])",
    "F.scaled_dot_product_attention(wide[None], wide[None], wide[None], is_causal=True)",
]


@pytest.mark.parametrize("code", IN_FLOAT16)
def test_float16_overflows_only_where_it_does_in_pytorch(code, pytorch):
    def run(library):
        sizes = {"large": ((2,), 1e4), "small": ((2,), 1e-3), "wide": ((2, 64), 300.0)}
        names = {name: library.full(*each).half() for name, each in sizes.items()}
        return eval(code, {"torch": library, "F": library.nn.functional, **names}).numpy()

    np.testing.assert_allclose(run(torch), run(pytorch), rtol=2e-3, strict=True)
