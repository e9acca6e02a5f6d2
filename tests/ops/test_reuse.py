import tracemalloc

import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F

LOSSES = {
    "cross_entropy": lambda x: F.cross_entropy(x, torch.arange(len(x))),
    "gelu": lambda x: F.gelu(x).sum(),
    "tanh_gelu": lambda x: F.gelu(x, approximate="tanh").sum(),
}


@pytest.mark.parametrize("name", LOSSES)
def test_a_second_backward_pass_gives_the_same_gradient(name):
    x = torch.randn(3, 5, requires_grad=True)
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
