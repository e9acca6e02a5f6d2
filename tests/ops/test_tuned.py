import tracemalloc

import numpy as np
import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp.engine.graph import newest_first
from tinygrad_nlp.ops import tuned

OPS = {
    "cross_entropy": lambda x: F.cross_entropy(x, torch.arange(len(x)), reduction="none"),
    "smoothed": lambda x: F.cross_entropy(
        x, torch.arange(len(x)), reduction="none", label_smoothing=0.2
    ),
    "relu": F.relu,
    "gelu": F.gelu,
    "tanh_gelu": lambda x: F.gelu(x, approximate="tanh"),
    "softmax": lambda x: x.softmax(-1),
    "layer_norm": lambda x: F.layer_norm(x, x.shape[1:]),
}
LOSSES = {name: lambda x, op=op: op(x).sin().sum() for name, op in OPS.items()}
SHAPE = 130, 300  # more than one block


@pytest.mark.parametrize("name", OPS)
def test_a_twin_is_as_close_to_the_truth_as_its_textbook_op_to_the_second_order(name, monkeypatch):
    values = 3 * torch.randn(SHAPE) + 1

    def derivatives(x):
        out = OPS[name](x.requires_grad_())
        loss = (out * torch.linspace(-1, 2, out.shape[-1])).sin().sum()
        (first,) = torch.autograd.grad(loss, x, retain_graph=True)
        (recorded,) = torch.autograd.grad(loss, x, create_graph=True)
        found = out, first, *torch.autograd.grad(recorded.sin().sum(), x)
        return [each.detach().numpy() for each in found]

    twins, truths = derivatives(values.clone()), derivatives(values.double())
    monkeypatch.setattr(tuned, "LARGE", values.numel())
    for twin, textbook, truth in zip(twins, derivatives(values.clone()), truths, strict=True):
        assert np.abs(twin - truth).max() <= 4 * np.abs(textbook - truth).max()


@pytest.mark.parametrize("name", OPS)
@pytest.mark.parametrize("extreme", [-np.inf, -1e9, -200, -102, -20, 200, 1e9])
def test_a_twin_bears_extreme_rows(name, extreme):
    values = torch.randn(SHAPE)
    values[3, 4:] = extreme
    values[5] += max(min(extreme, 200), -200)
    x, wide = values.clone().requires_grad_(), values.double().requires_grad_()
    for each in x, wide:
        (OPS[name](each) * torch.linspace(-1, 2, len(OPS[name](each).t()))).sum().backward()
    is_finite = wide.grad.isfinite()
    np.testing.assert_allclose(x.grad[is_finite], wide.grad[is_finite], atol=1e-4)
    np.testing.assert_allclose(OPS[name](values), OPS[name](values.double()), 1e-5, 1e-4)


def test_every_twin_is_tested():
    x = torch.randn(SHAPE, requires_grad=True)
    nodes = [node for op in [*OPS.values(), F.dropout] for node in newest_first(op(x).grad_fn)[:-1]]
    assert {type(node.op) for node in nodes} >= {*tuned.TWINS.values()}


def test_a_large_dropout_and_relu_stop_the_gradient_where_they_give_zero():
    x = torch.randn(SHAPE, requires_grad=True)
    (dropped := F.dropout(x, 0.5)).sum().backward()
    assert torch.equal(x.grad, 2.0 * (dropped != 0))
    (grad,) = torch.autograd.grad(x.relu(), x, torch.full(SHAPE, np.inf))
    assert torch.equal(grad, torch.where(x > 0, np.inf, 0.0))


def test_twins_are_for_rows():
    x = torch.randn(SHAPE)
    np.testing.assert_allclose(x.softmax(0).sum(0), 1, 1e-5)
    np.testing.assert_allclose(F.layer_norm(x, SHAPE), (x - x.mean()) / x.std(), atol=1e-4)


@pytest.mark.parametrize("p", [0.001, 0.1, 0.5, 0.9])
def test_a_large_dropout_drops_its_share(p):
    dropped = (F.dropout(torch.ones(1001, 999), p) == 0).float()
    assert dropped.mean().item() == pytest.approx(p, abs=4 * (p * (1 - p) / 1e6) ** 0.5)


@pytest.mark.parametrize("name", LOSSES)
def test_a_second_backward_pass_gives_the_same_gradient(name):
    x = torch.randn(SHAPE, requires_grad=True)
    loss = LOSSES[name](x)
    first, second = (torch.autograd.grad(3 * loss, x, retain_graph=True)[0] for _ in range(2))
    assert torch.equal(first, second)


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_that_is_kept_after_backward_holds_no_large_array(name):
    x = torch.randn(100, 2500, requires_grad=True)
    LOSSES[name](x)  # whatever it imports is not to be counted
    tracemalloc.start()
    try:
        loss = LOSSES[name](x)
        torch.autograd.grad(loss, x)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < x.array.nbytes / 10


def bag(x, **options):
    ids = torch.arange(600) * 7 % len(x)
    return F.embedding_bag(ids, x, torch.tensor([0, 0, 5, 300, 600]), padding_idx=7, **options)


WITH_SCIPY = {
    "erf": (torch.erf, tuned.Erf),
    "gelu": (F.gelu, tuned.ExactGELU),
    "bag": (bag, tuned.Pool),
    "sparse rows": (lambda x: bag(F.embedding(torch.arange(99) % 9, x, sparse=True)), tuned.Pool),
}


@pytest.mark.parametrize("name", WITH_SCIPY)
def test_a_twin_that_needs_scipy_steps_aside_and_the_numbers_stay(name, monkeypatch):
    function, twin = WITH_SCIPY[name]
    values = 3 * torch.randn(40, 50, dtype=torch.float64)

    def derivatives(x):
        out = function(x.requires_grad_())
        loss = out.sin().sum()
        loss.backward(retain_graph=True)
        (recorded,) = torch.autograd.grad(loss, x, create_graph=True)
        (second,) = torch.autograd.grad(recorded.sin().sum(), x)
        return type(out.grad_fn.op), [out.detach(), x.grad.to_dense(), second.to_dense()]

    first_op, with_scipy = derivatives(values.clone())
    monkeypatch.setattr(tuned, "has_scipy", lambda: False)
    second_op, without = derivatives(values.clone())
    assert (first_op, second_op) == (twin, twin.__base__)
    for fast, textbook in zip(with_scipy, without, strict=True):
        np.testing.assert_allclose(fast, textbook, rtol=1e-10, atol=1e-12)
