"""Twins and shortcuts are as safe as the textbook rules, on numbers at the edges of a dtype."""

import itertools

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import nn, optim
from tinygrad_nlp.optim import blocks

WITH_TWINS = [
    name
    for name in optim.__all__
    if getattr(getattr(getattr(optim, name), "_update", None), "twin", None)
]


def extreme_gradients(dtype):
    """Every pair of extreme numbers, as the gradients of two steps. Then a step with zeros."""
    info = np.finfo(dtype)
    edges = [info.smallest_subnormal, info.tiny, info.max]
    roots = np.sqrt(edges)  # near these, a gradient's square underflows or overflows
    sizes = [0, 1e-3, 1, np.inf, np.nan, *edges, *roots / 2, *roots * 2, info.max / 3]
    numbers = [sign * size for size in sizes for sign in (1, -1)]
    pairs = np.array(list(itertools.product(numbers, repeat=2)), dtype).T
    return [*pairs, np.zeros_like(pairs[0])]


@pytest.mark.parametrize("name", WITH_TWINS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("eps", [0, 1e-44, 1e-19, 1e-8, 1e-7, 1e-4])
@pytest.mark.parametrize("lr", [1e-6, 1e3])
def test_a_twin_is_finite_and_equal_wherever_its_rule_is_finite(name, dtype, eps, lr, monkeypatch):
    def path(small):
        monkeypatch.setattr(blocks, "SMALL", small)
        gradients = extreme_gradients(dtype)
        table = torch.tensor(np.zeros((len(gradients[0]), 1), dtype), requires_grad=True)
        optimizer = getattr(optim, name)([table], lr=lr, eps=eps)
        seen = []
        for gradient in gradients:
            optimizer.zero_grad()
            ids = torch.arange(len(table))
            rows = nn.functional.embedding(ids, table, sparse=name == "SparseAdam")
            rows.backward(torch.tensor(gradient[:, None]))
            optimizer.step()
            seen.append(table.tolist())
        return np.array(seen)

    twin = path(0)
    textbook = path(10**6)
    is_finite = np.isfinite(textbook)
    assert np.isfinite(twin[is_finite]).all()
    rounding = 100 * np.finfo(dtype).eps
    np.testing.assert_allclose(twin[is_finite], textbook[is_finite], rounding, lr * rounding)


@pytest.mark.parametrize(
    ("name", "dtype", "settings"),
    [("SGD", "float64", {"momentum": 0.9}), ("Adamax", "float32", {"eps": 0})],
)
def test_a_tiny_momentum_that_matters_is_kept(pytorch, name, dtype, settings):
    def final(library):
        weight = library.zeros(1, dtype=getattr(library, dtype), requires_grad=True)
        weight.grad = library.full_like(weight, 1e-33)
        optimizer = getattr(library.optim, name)([weight], lr=0.1, **settings)
        for _ in range(blocks.FLUSH_EVERY + 10):
            optimizer.step()
        return weight.item()

    assert final(torch) == pytest.approx(final(pytorch), rel=1e-5, abs=0)
