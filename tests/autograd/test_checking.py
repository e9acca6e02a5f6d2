"""gradcheck passes right rules, and catches each kind of wrong one."""

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp.autograd import GradcheckError, grad, gradcheck
from tinygrad_nlp.ops.arithmetic import Mul


@pytest.fixture
def pair():
    return torch.randn(2, 2, requires_grad=True), torch.randn(2, 2, requires_grad=True)


@pytest.mark.parametrize(
    "wrong_grad_b",
    [
        lambda grad, a, b: grad * b,
        lambda grad, a, b: a,
        lambda grad, a, b: grad.T * a,
        lambda grad, a, b: grad * a * 1.01,
        lambda grad, a, b: grad * np.nan,
        lambda grad, a, b: None,
    ],
    ids=["wrong input", "ignores upstream", "transposes upstream", "1% off", "NaN", "missing"],
)
def test_a_wrong_rule_is_caught_and_located(monkeypatch, pair, wrong_grad_b):
    monkeypatch.setattr(Mul, "backward", lambda _, g, out, a, b: (g * b, wrong_grad_b(g, a, b)))
    located = r"input 1, element \[0, \d\]: backward gives \S+, finite differences give \S+"
    with pytest.raises(GradcheckError, match=located):
        gradcheck(torch.mul, pair)
    assert gradcheck(torch.mul, pair, raise_exception=False) is False


def test_a_stray_detach_is_caught(pair):
    with pytest.raises(GradcheckError, match=r"input 0.*backward gives 0,"):
        gradcheck(lambda a, b: a.detach() + b, pair)


def test_inputs_are_left_as_they_were(pair):
    before = [x.tolist() for x in pair]
    assert gradcheck(lambda a, b, scale: (a @ b * scale, a.argmax()), (*pair, 2))
    assert [(x.tolist(), x.dtype, x.grad) for x in pair] == [
        (b, torch.float32, None) for b in before
    ]


def test_nothing_to_check_is_an_error():
    with pytest.raises(ValueError, match="requires_grad"):
        gradcheck(torch.exp, torch.ones(2))


def test_grad_returns_gradients_and_leaves_the_rest_alone(pair):
    a, b = pair
    h = a * 2
    (found,) = grad([(h * h).sum(), h], h, [None, torch.ones(2, 2)])
    assert torch.allclose(found, 2 * h + 1)
    h.sum().backward()  # h's own node was not run, so it is not freed
    assert a.grad.tolist() == [[2, 2], [2, 2]]
    assert grad(a.sum(), [b], allow_unused=True) == (None,)
    with pytest.raises(RuntimeError, match="allow_unused"):
        grad(a.sum(), [b])
