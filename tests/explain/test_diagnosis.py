import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import explain, nn
from tinygrad_nlp.recipes.classification import train


def network(activation=nn.ReLU, layers=2):
    hidden = [part for _ in range(layers) for part in (nn.Linear(32, 32), activation())]
    return nn.Sequential(*hidden, nn.Linear(32, 3))


def loss_of(model, rows=64):
    return F.cross_entropy(model(torch.randn(rows, 32)), torch.randint(3, (rows,)))


def kinds(model, loss=None, parameters=None):
    optimizer = torch.optim.SGD(parameters or model.parameters())
    findings = explain.diagnose(model, loss_of(model) if loss is None else loss, optimizer)
    return {finding.kind: finding.message for finding in findings}


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh, nn.Sigmoid, nn.GELU])
@pytest.mark.parametrize("rows", [1, 64])
def test_a_healthy_model_gets_no_complaint(activation, rows):
    model = network(activation)
    model[0].requires_grad_(False)
    loss = loss_of(model, rows)
    assert kinds(model, loss) == {}
    assert model[2].weight.grad is None
    loss.backward(retain_graph=True)
    assert kinds(model, loss) == {}


@pytest.mark.parametrize("name", ["cbow", "deep-cbow"])
def test_a_trained_classifier_gets_no_complaint(name):
    result = train(model=name)
    model, texts = result.classifier.model.train(), result.dataset.train.texts[::60]
    scores = model(*result.classifier._encode(texts).batch(torch.arange(len(texts))))
    assert kinds(model, F.cross_entropy(scores, torch.randint(2, (len(texts),)))) == {}


def test_a_parameter_that_no_gradient_reaches():
    model = network()
    loss = model[2:](model[:2](torch.randn(64, 32)).detach()).mean()
    assert "0.weight, 0.bias" in kinds(model, loss)["no-gradient"]
    assert "no computation graph" in kinds(model, loss.detach())["no-gradient"]


def test_a_parameter_that_the_optimizer_lacks():
    model = network()
    assert "4.weight" in kinds(model, parameters=model[:4].parameters())["not-optimized"]
    assert "ModuleList" in kinds(model[:4], loss_of(model))["not-optimized"]


def test_gradients_left_over():
    model = network()
    loss_of(model).backward()
    assert list(kinds(model)) == ["stale-gradient"]
    model.zero_grad(set_to_none=False)
    assert kinds(model) == {}


def test_softmax_before_cross_entropy():
    assert "softmax" in kinds(network().append(nn.Softmax(1)))["squashed-twice"]
    assert kinds(network().append(nn.LogSoftmax(1))) == {}


def test_dead_and_saturated_units():
    dead, saturated = network(), network(nn.Tanh)
    dead[2].bias.data -= 10
    saturated[0].weight.data *= 50
    assert "2.weight" in kinds(dead)["dead-relu"]
    assert "0.weight" in kinds(saturated)["saturated"]


def test_vanishing_and_exploding_norms():
    assert "vanishing at 0.weight" in kinds(network(nn.Sigmoid, 10))["vanishing-gradient"]
    model = network(layers=8)
    for parameter in model.parameters():
        parameter.data *= 10
    assert "exploding-gradient" in kinds(model)


def test_after_backward_it_checks_what_it_can_and_says_so(caplog):
    model = network(nn.Sigmoid, 10)
    loss = loss_of(model)
    loss.backward()
    assert list(kinds(model, loss)) == ["vanishing-gradient"]
    assert "before backward" in caplog.text


def test_mistakes_at_the_loss_are_seen_through_loops_and_dropout():
    model, x, y = nn.Linear(4, 2), torch.randn(16, 4), torch.randint(2, (16,))
    looped = F.dropout(torch.stack([model(row).softmax(0) for row in x]))
    assert list(kinds(model, F.cross_entropy(looped, y))) == ["squashed-twice"]
    assert list(kinds(model, F.nll_loss(model(x).softmax(1), y))) == ["no-logarithm"]
    assert list(kinds(model, model(x).sum() / 0)) == ["not-finite"]
    assert kinds(model, F.nll_loss(model(x).log_softmax(1), y)) == {}
    assert kinds(model, F.relu(-9 - model(x)).mean()) == {}


def test_stuck_units_in_sequence_layers():
    convolution, lstm, x = nn.Conv1d(8, 32, 3), nn.LSTM(20, 8), torch.randn(16, 8, 20)
    assert kinds(lstm, lstm(x[:1])[0].mean()) == {}
    convolution.bias.data[:31] = -100
    lstm.weight_ih_l0.data *= 100
    assert "97%" in kinds(convolution, convolution(x).relu().mean())["dead-relu"]
    assert "saturated" in kinds(lstm, lstm(x)[0].mean())


def test_a_number_in_place_of_the_loss_is_explained():
    with pytest.raises(TypeError, match=r"not `loss.item\(\)`"):
        explain.diagnose(nn.Linear(1, 1), 0.5)
