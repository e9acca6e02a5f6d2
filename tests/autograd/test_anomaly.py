import math

import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp.autograd import AnomalyError, detect_anomaly, set_detect_anomaly


@pytest.fixture
def x():
    return torch.tensor([1.0, 0.0, -1.0], requires_grad=True)


def test_forward_stops_at_the_first_nan(x):
    with detect_anomaly(), pytest.raises(AnomalyError) as caught:
        (x * 2).sqrt().exp().sum()
    assert "Sqrt produced NaN at [2] of shape (3,) in the forward pass, from -2" in str(
        caught.value
    )
    assert f'"{__file__}", line' in str(caught.value)
    assert "(x * 2).sqrt()" in str(caught.value)
    assert x.sqrt().isnan().any()


def test_backward_names_the_line_of_the_forward_op(x):
    with detect_anomaly():
        root = x.abs().sqrt()
        loss = (root * 2).sum()
        with pytest.raises(AnomalyError, match=r"(?s)SqrtBackward.*infinity.*root = x.abs"):
            loss.backward()


def test_backward_alone_can_be_watched(x):
    loss = x.abs().sqrt().sum()
    with set_detect_anomaly(True), pytest.raises(AnomalyError, match="SqrtBackward"):
        loss.backward()


@pytest.mark.parametrize(
    "masked",
    [
        lambda x: x.masked_fill(x < 0, -math.inf) / 2,
        lambda x: x + torch.tensor([0, 0, -math.inf]),
        lambda x: x + torch.tensor([1.0, 1.0, 0.0]).log(),
    ],
)
def test_an_intended_mask_is_fine(x, masked):
    with detect_anomaly():
        (masked(x).softmax(0)[0] + F.cross_entropy(masked(x), torch.tensor(1))).backward()
    assert x.grad.isfinite().all()


@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("Exp", lambda x: (x * 1000).masked_fill(x < 0, -math.inf).exp()),
        ("Log", lambda x: x.abs().log()),
        ("Softmax", lambda x: x.masked_fill(x < 9, -math.inf).softmax(0)),
        ("Mean", lambda x: F.cross_entropy(x.masked_fill(x < 0, -math.inf), torch.tensor(2))),
        ("Mul.*held NaN already", lambda x: x * torch.tensor([1, 1, math.nan])),
    ],
)
def test_what_a_mask_does_not_excuse(x, op, function):
    with detect_anomaly(), pytest.raises(AnomalyError, match=f"^{op}"):
        function(x)
