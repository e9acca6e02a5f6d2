"""Where PyTorch shares memory, so do we, and the advice for a graph that is used again is right."""

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import nn
from tinygrad_nlp.autograd import differentiate
from tinygrad_nlp.engine import graph

VIEWS = [
    "x.diagonal()",
    "x.diagonal(1, -1, 0)",
    "x.diagonal(-2, 1, 2)",
    "x.diagonal(9)",
    "torch.einsum('bii->bi', x)",
    "torch.einsum('bij->jbi', x)",
]


@pytest.mark.parametrize("code", VIEWS)
def test_a_view_and_its_base_follow_each_others_edits(code, pytorch):
    def run(library):
        leaf = library.arange(18.0).reshape(2, 3, 3).requires_grad_()
        x = leaf * 1
        view = eval(code, {"torch": library, "x": x})
        x.mul_(2)
        view.add_(view.sum())
        (x.sin().sum() + view.cos().sum()).backward()
        return [each.detach().numpy() for each in (x, view, leaf.grad)]

    for found, wanted in zip(run(torch), run(pytorch)):
        np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("maker", "dtype", "is_shared"),
    [
        ("FloatTensor", np.float32, True),
        ("Tensor", np.float32, True),
        ("LongTensor", np.int64, True),
        ("FloatTensor", np.float64, False),
        ("Tensor", np.int64, False),
    ],
)
def test_an_old_constructor_shares_an_array_of_its_own_dtype(maker, dtype, is_shared):
    array = np.zeros(4, dtype)
    getattr(torch, maker)(array[1:]).add_(1)
    assert array.tolist() == [0, *[is_shared] * 3]


def test_grad_looks_no_further_back_than_its_inputs(monkeypatch):
    steps = [torch.ones(2, requires_grad=True)]
    for _ in range(50):
        steps.append(steps[-1].tanh())
    visited = []

    def counting(*args, **options):
        visited.extend(found := graph.newest_first(*args, **options))
        return found

    monkeypatch.setattr(differentiate, "newest_first", counting)
    (grad,) = torch.autograd.grad(steps[-1].sum(), steps[-2])
    assert torch.allclose(grad, 1 - steps[-1] ** 2)
    assert len(visited) < 6


@pytest.mark.parametrize("retain_graph", [False, True])
def test_a_state_that_is_kept_from_the_last_step_is_told_to_detach(retain_graph):
    cell, h = nn.RNNCell(2, 2), None
    optimizer = torch.optim.SGD(cell.parameters(), lr=0.1)
    for _ in range(2):
        h = cell(torch.ones(1, 2), h)
    h.sum().backward(retain_graph=retain_graph)
    optimizer.step()
    with pytest.raises(RuntimeError, match=r"recurrent state.*h\.detach\(\)"):
        cell(torch.ones(1, 2), h).sum().backward(retain_graph=retain_graph)


def test_finfo_takes_both_names_of_its_argument():
    assert torch.finfo(dtype=torch.float16).max == torch.finfo(type=torch.float16).max == 65504
