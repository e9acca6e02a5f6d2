"""Truncated normal draws and multinomial probabilities need no SciPy, and agree with it."""

import sys
from math import inf

import numpy as np
import pytest
from scipy.stats import multinomial, truncnorm

import tinygrad_nlp as torch
from tinygrad_nlp import random


def hide_scipy(monkeypatch):
    for name in ("scipy", "scipy.special"):
        monkeypatch.setitem(sys.modules, name, None)


def truncated(shape, *arguments):
    torch.manual_seed(0)
    empty = torch.empty(shape, dtype=torch.float64)
    return torch.nn.init.trunc_normal_(empty, *arguments).numpy()


@pytest.mark.parametrize("has_scipy", [True, False])
@pytest.mark.parametrize("many_draws", [1, 1000])
@pytest.mark.parametrize(("a", "b"), [(-2, 2), (-inf, inf), (0, inf), (4, 5), (-inf, -30)])
def test_a_truncated_normal_is_the_quantile_of_a_uniform_draw(
    monkeypatch, a, b, many_draws, has_scipy
):
    expected = truncnorm.ppf(np.random.default_rng(0).random((20, 10)), a, b, loc=1, scale=2)
    monkeypatch.setattr(random, "MANY_DRAWS", many_draws)
    if not has_scipy:
        hide_scipy(monkeypatch)
    drawn = truncated((20, 10), 1, 2, 1 + 2 * a, 1 + 2 * b)
    np.testing.assert_allclose(drawn, expected, rtol=1e-9)


@pytest.mark.parametrize("shape", [(), (0, 3), (5,)])
@pytest.mark.parametrize(("a", "b"), [(-50, -45), (45, 50)])
def test_bounds_whose_probability_rounds_to_0_or_1_still_hold(shape, a, b):
    drawn = truncated(shape, 0, 1, a, b)
    assert drawn.shape == shape
    assert ((a <= drawn) & (drawn <= b)).all()


def test_multinomial_log_probabilities(monkeypatch):
    probs = [0.2, 0.3, 0.5]
    counts = [[200, 300, 400], [0, 0, 900], [1, 899, 0], [-1, 1, 900]]
    expected = multinomial.logpmf(counts, 900, probs)
    hide_scipy(monkeypatch)
    ours = torch.distributions.Multinomial(900, torch.tensor(probs, dtype=torch.float64))
    np.testing.assert_allclose(ours.log_prob(torch.tensor(counts)).numpy(), expected, rtol=1e-9)


META_DRAWS = {
    "rand": lambda x: torch.rand(2, 3, device="meta"),
    "randn": lambda x: torch.randn(2, 3, device="meta"),
    "normal": lambda x: torch.normal(0, 1, (2, 3), device="meta"),
    "randint": lambda x: torch.randint(5, (2, 3), device="meta"),
    "rand_like": torch.rand_like,
    "randn_like": torch.randn_like,
    "uniform_": lambda x: x.uniform_(),
    "normal_": lambda x: x.normal_(),
    "exponential_": lambda x: x.exponential_(),
    "bernoulli_": lambda x: x.bernoulli_(0.5),
    "random_": lambda x: x.random_(5),
}


@pytest.mark.parametrize("name", META_DRAWS)
def test_a_meta_tensor_uses_up_no_random_numbers(name):
    torch.manual_seed(0)
    expected = torch.rand(3)
    torch.manual_seed(0)
    drawn = META_DRAWS[name](torch.zeros(2, 3, device="meta"))
    assert (drawn.is_meta, drawn.shape) == (True, (2, 3))
    assert torch.equal(torch.rand(3), expected)


def test_a_random_meta_tensor_takes_no_memory():
    assert torch.randn(10**6, 10**6, device="meta").shape == (10**6, 10**6)


def test_rand_in_float16_stays_below_1():
    torch.manual_seed(0)
    assert torch.rand(100_000, dtype=torch.float16).max().item() < 1


@pytest.mark.parametrize("maker", ["rand", "zeros"])
def test_a_meta_tensor_cannot_have_a_negative_size(maker):
    with pytest.raises(ValueError, match="negative"):
        getattr(torch, maker)(-1, device="meta")
