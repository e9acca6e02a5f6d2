import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import explain


@pytest.fixture
def worked():
    """loss = relu(a * b + d), for a = 3, b = 2 and a constant d."""
    a, b = (torch.tensor(value, requires_grad=True) for value in (3.0, 2.0))
    d = torch.tensor(-1.0)
    loss = (a * b + d).relu()
    explain.name(a=a, b=b, d=d, loss=loss)
    return a, b, loss
