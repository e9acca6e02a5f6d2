import tracemalloc

import numpy as np
import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp.ops import tuned

LOSSES = {
    "cross_entropy": lambda x: F.cross_entropy(x, torch.arange(len(x))),
    "gelu": lambda x: F.gelu(x).sum(),
    "tanh_gelu": lambda x: F.gelu(x, approximate="tanh").sum(),
}


@pytest.mark.parametrize("name", LOSSES)
def test_a_twin_is_its_textbook_op_to_the_second_order(name, monkeypatch):
    x = (3 * torch.randn(4, 5, dtype=torch.float64)).requires_grad_()

    def derivatives(is_tuned):
        monkeypatch.setattr(tuned, "LARGE", 0 if is_tuned else 20)
        loss = LOSSES[name](x)
        assert isinstance(loss.grad_fn.parents[0].op, tuned.ReusingOp) == is_tuned
        (first,) = torch.autograd.grad(loss.sin(), x, retain_graph=True)
        (recorded,) = torch.autograd.grad(loss, x, create_graph=True)
        return loss, first, *torch.autograd.grad(recorded.sin().sum(), x)

    for twin, textbook in zip(derivatives(True), derivatives(False), strict=True):
        np.testing.assert_allclose(twin.tolist(), textbook.tolist(), rtol=1e-11, atol=1e-14)


def test_every_twin_is_tested():
    x = torch.randn(3, tuned.LARGE, requires_grad=True)
    assert {type(f(x).grad_fn.parents[0].op) for f in LOSSES.values()} == {*tuned.TWINS.values()}


@pytest.mark.parametrize("name", LOSSES)
def test_a_second_backward_pass_gives_the_same_gradient(name):
    x = torch.randn(3, tuned.LARGE, requires_grad=True)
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
