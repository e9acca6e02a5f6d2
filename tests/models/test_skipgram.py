import math

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp.autograd import gradcheck
from tinygrad_nlp.models import SkipGram
from tinygrad_nlp.recipes.vectors import Settings
from tinygrad_nlp.recipes.vectors.training import SHARED_NOISE, pair_weights

CENTRES, CONTEXTS, NOISE = (
    torch.tensor([0, 2, 0]),
    torch.tensor([1, 1, 3]),
    torch.tensor([[4, 4], [0, 1], [2, 3]]),
)


@pytest.fixture
def model():
    model = SkipGram(5, 3).double()
    for table in model.parameters():
        table.data.normal_()
    return model


def test_an_untrained_model_is_guessing():
    model = SkipGram(5, 3)
    assert model.softmax_loss(CENTRES, CONTEXTS).item() == pytest.approx(3 * math.log(5))
    assert model.negative_sampling_loss(CENTRES, CONTEXTS, NOISE).item() == pytest.approx(
        9 * math.log(2)
    )


def test_both_forms_match_finite_differences(model):
    tables = list(model.parameters())
    assert gradcheck(lambda *_: model.softmax_loss(CENTRES, CONTEXTS), tables)
    assert gradcheck(lambda *_: model.negative_sampling_loss(CENTRES, CONTEXTS, NOISE), tables)


def test_a_run_is_negative_sampling_over_its_pairs(model):
    run, owners = torch.tensor([1, 0, 2, 2, 4, 3]), np.array([-1, 0, 0, 0, 1, 1])
    noise = torch.randint(5, (1, SHARED_NOISE))
    weights = pair_weights(owners[None], Settings(window=2, negatives=SHARED_NOISE))
    together = model.run_loss(run[None], noise, torch.tensor(weights))
    pairs = {(1, 2): 1, (2, 3): 1, (1, 3): 0.5, (4, 5): 1}
    one_by_one = sum(
        weight * model.negative_sampling_loss(run[[centre]], run[[context]], noise)
        for pair, weight in pairs.items()
        for centre, context in (pair, pair[::-1])
    )
    assert torch.allclose(together, one_by_one)
    gradients = (torch.autograd.grad(loss, model.parameters()) for loss in (together, one_by_one))
    assert all(map(torch.allclose, *gradients))
