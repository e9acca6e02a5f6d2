import numpy as np
import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import nn
from tinygrad_nlp.autograd import gradcheck
from tinygrad_nlp.models import CBOW, DeepCBOW, TfidfBag, drop_words

MODELS = {
    "mean": lambda: CBOW(6, 3, 4),
    "sum, sparse": lambda: CBOW(6, 3, 4, pooling="sum", sparse=True),
    "deep": lambda: DeepCBOW(6, 3, 4, hidden_dim=5, hidden_layers=2, activation="tanh"),
    "deep, gelu": lambda: DeepCBOW(6, 3, 4, hidden_dim=3, activation="gelu", pooling="sum"),
}


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]().eval()


def test_gradients_match_finite_differences(model):
    ids, targets = torch.tensor([[2, 3, 3, 0], [5, 1, 0, 0]]), torch.tensor([2, 0])

    def loss(*_):
        torch.manual_seed(1)
        return F.cross_entropy(model.train()(ids), targets)

    assert gradcheck(loss, list(model.parameters()), atol=1e-7, rtol=1e-6)


def test_padding_never_changes_a_score(model):
    model.embedding.weight.data[0] = 100
    alone = model(torch.tensor([[2, 3]]))
    assert torch.allclose(model(torch.tensor([[2, 3, 0, 0], [1, 2, 3, 4]]))[:1], alone, atol=1e-6)
    assert torch.allclose(model(torch.tensor([2, 3]), torch.tensor([0])), alone)


@pytest.mark.parametrize("ids", [[[0, 0]], [[]]])
def test_an_empty_text_gives_no_nan(model, ids):
    scores = model(torch.tensor(ids, dtype=torch.long))
    scores.sum().backward()
    assert scores.shape == (1, 3)
    assert scores.isfinite().all()
    assert all(p.grad.isfinite().all() for p in model.parameters())


def test_word_dropout_pads_the_expected_share():
    dropped = drop_words(torch.full((10_000,), 7), 0.3)
    assert set(dropped.tolist()) == {0, 7}
    assert (dropped == 0).float().mean().item() == pytest.approx(0.3, abs=0.02)


def test_an_embedding_as_one_hot_times_a_parameter():
    table, ids = nn.Parameter(torch.randn(5, 3)), torch.tensor([4, 1, 4])
    product = F.one_hot(ids, num_classes=5).float() @ table
    lookup = F.embedding(ids, table)
    assert torch.equal(product, lookup)
    by_product, by_lookup = (torch.autograd.grad(y.tanh().sum(), table) for y in (product, lookup))
    assert torch.allclose(*by_product, *by_lookup)


def test_one_unbatched_sentence_as_lectures_write_it(pytorch):
    def losses(torch):
        rng = np.random.default_rng(0)
        layers = torch.nn.Embedding(6, 4), torch.nn.Linear(4, 5), torch.nn.Linear(5, 2)
        embedding, hidden, output = layers
        parameters = [p for layer in layers for p in layer.parameters()]
        for parameter in parameters:
            parameter.data = torch.tensor(rng.normal(size=tuple(parameter.shape))).float()
        optimizer = torch.optim.Adam(parameters, lr=0.05)
        for words, label in [([1, 2, 2], 0), ([3, 4], 1)] * 10:
            pooled = torch.sum(embedding(torch.tensor(words)), dim=0).view(1, -1)
            scores = output(torch.tanh(hidden(pooled)))
            loss = torch.nn.CrossEntropyLoss()(scores, torch.tensor([label]))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            yield loss.item()

    np.testing.assert_allclose(list(losses(torch)), list(losses(pytorch)), atol=1e-5)


def test_tfidf_weights_are_scikit_learns_and_their_gradient_is_right(peer):
    ids = torch.tensor([[1, 2, 2, 0], [3, 1, 0, 0], [0, 0, 0, 0], [4, 4, 4, 1]])
    bag = TfidfBag(5, 3, padding_idx=0).double()
    bag.fit(ids)
    counts = torch.nn.functional.one_hot(ids).sum(1).numpy()[:, 1:]
    weigher = peer("sklearn.feature_extraction.text").TfidfTransformer(sublinear_tf=True)
    weights = torch.tensor(weigher.fit_transform(counts).toarray())
    expected = weights @ bag.weight[1:]
    np.testing.assert_allclose(bag(ids).tolist(), expected.tolist(), atol=1e-6)
    found, wanted = (
        torch.autograd.grad(x.square().sum(), bag.weight)[0] for x in (bag(ids), expected)
    )
    np.testing.assert_allclose(found.tolist(), wanted.tolist(), atol=1e-5)
