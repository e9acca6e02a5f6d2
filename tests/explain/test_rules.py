import numpy as np
import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import explain
from tinygrad_nlp.autograd import Op, apply
from tinygrad_nlp.models import DeepCBOW
from tinygrad_nlp.ops import activations, indexing


def model_loss():
    model = DeepCBOW(500, 3, 32, hidden_dim=64)
    return F.cross_entropy(model(torch.randint(500, (64, 20))), torch.randint(3, (64,)))


def test_a_real_model_is_sound():
    assert explain.check_rules(model_loss()) == []


def test_later_edits_of_other_tensors_are_no_fault():
    loss = model_loss()
    edited = [torch.zeros(1).add_(1) for _ in range(2000)]
    del edited  # the arrays that the check makes will now get these ids
    assert explain.check_rules(loss) == []


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.relu().abs().sqrt(),
        lambda x: x.max() + x.maximum(-x).clamp(0, 1),
        lambda x: x.masked_fill(x > 0, -np.inf).log_softmax(0)[:2],
        lambda x: (x * 1e6).sigmoid() + (x * 1e6).sin() + (x * 30).exp(),
        lambda x: (x.abs() * 1e-9 + 1e-12).log() + x.double().float() ** 0,
        lambda x: F.binary_cross_entropy(x.clamp(0, 1), torch.ones(5)),
    ],
)
def test_kinks_masks_and_extremes_are_no_fault(function):
    x = torch.tensor([0.0, -1.0, 1.0, 1.0, 0.0], requires_grad=True)
    assert explain.check_rules(function(x).sum()) == []


@pytest.mark.parametrize(
    ("op", "rule"),
    [
        (activations.ReLU, lambda self, grad, out, x: (grad,)),
        (activations.ReLU, lambda self, grad, out, x: (1.01 * grad * (x > 0),)),
        (activations.ReLU, lambda self, grad, out, x: (None,)),
        (activations.ReLU, lambda self, grad, out, x: (grad * np.nan,)),
        (activations.ReLU, lambda self, grad, out, x: (grad[:3],)),
        (indexing.Embedding, lambda self, grad, out, table, ids: (np.zeros_like(table), None)),
    ],
)
def test_only_the_wrong_op_is_named(monkeypatch, op, rule):
    monkeypatch.setattr(op, "backward", rule)
    assert {failure.op for failure in explain.check_rules(model_loss())} == {op.__name__}


def test_a_rule_that_is_wrong_at_one_value_among_many():
    class Square(Op):
        def forward(self, x):
            return x * x

        def backward(self, grad, out, x):
            return (grad * 2 * np.abs(x),)

    x = torch.rand(40, 50) + 0.5
    assert explain.check_rules(apply(Square(), x.requires_grad_()).sum()) == []
    x.data[7, 9] = -1
    (failure,) = explain.check_rules(apply(Square(), x).sum())
    assert "Square.backward is wrong" in str(failure)
    assert "element [7, 9]" in str(failure)


@pytest.mark.parametrize(("factor", "failures"), [(1, 0), (1.5, 1)])
def test_a_function_that_only_works_in_float32(factor, failures):
    weight = torch.randn(3, 2)

    class Product(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x @ weight)
        backward = staticmethod(lambda ctx, grad: factor * grad @ weight.T)

    assert len(explain.check_rules(Product.apply(torch.randn(4, 3).requires_grad_()))) == failures
