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
