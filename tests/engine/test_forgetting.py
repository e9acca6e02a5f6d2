"""A graph lets go of large arrays that no rule reads, and nothing but its memory shows it."""

import tracemalloc

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import explain
from tinygrad_nlp.engine import forgetting
from tinygrad_nlp.explain.record import Record
from tinygrad_nlp.models import Transformer


def transformer_loss():
    torch.manual_seed(0)
    model = Transformer(11, 8, layers=2, heads=2, context=6)
    return model(torch.randint(11, (3, 6)))[0].square().mean(), list(model.parameters())


def edited_loss():
    torch.manual_seed(0)
    w = torch.randn(4, 5, requires_grad=True)
    x = w + 1
    before = x.t() + 2
    x[1:].mul_(3)
    x += w
    y = x - 1
    with torch.no_grad():
        y[0] = 7
    before += 0.5
    before += 0.25
    return (y * (w + 1).relu_()).sum() + before.sum().sin(), [w]


@pytest.mark.parametrize("build", [transformer_loss, edited_loss])
def test_gradients_and_the_stepper_are_the_same(build, monkeypatch):
    def observed():
        loss, weights = build()
        first = torch.autograd.grad(loss, weights, create_graph=True)
        second = torch.autograd.grad(sum(grad.square().sum() for grad in first), weights[0])
        values = [item.value for item in Record(loss.grad_fn).items]
        return values, [grad.detach().numpy() for grad in (*first, *second)]

    kept = observed()
    monkeypatch.setattr(forgetting, "LARGE", 0)
    np.testing.assert_equal(observed(), kept)


def test_an_edit_outside_the_graph_is_not_forgotten():
    hidden = torch.zeros(100_000, requires_grad=True) + 1
    with torch.no_grad():
        hidden.fill_(5)
    loss, hidden = (hidden + 2).sum(), None
    values = [item.value for item in Record(loss.grad_fn).items if item.kind == "op"]
    np.testing.assert_array_equal(values[1], 7)


def test_a_chain_of_sums_holds_only_its_end():
    y = torch.zeros(100_000, requires_grad=True)
    tracemalloc.start()
    try:
        for _ in range(20):
            y = y + 1
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 2 * y.array.nbytes
    assert "20" in str(next(iter(explain.backward_steps(y.mean()))))


def test_a_named_array_is_kept():
    hidden = torch.zeros(100_000, requires_grad=True) + 1
    explain.name(hidden=hidden)
    loss, hidden = hidden.sum(), None
    assert "Sum(hidden" in next(iter(explain.backward_steps(loss))).title


def test_what_cannot_be_computed_again_is_not_made_up():
    w, buffer = torch.zeros(100_000, requires_grad=True), torch.ones(100_000)
    loss = (w + buffer + 1).sum()
    buffer.fill_(5)
    sums = [item.value for item in Record(loss.grad_fn).items if item.kind == "op"]
    assert sums == [None, None, 200_000]
