"""Layers and losses: against finite differences, against PyTorch, and at their edges."""

import math

import numpy as np
import pytest

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import nn
from tinygrad_nlp.autograd import gradcheck

rng = np.random.default_rng(0)
X = rng.standard_normal((2, 4, 3))
P = rng.uniform(0.1, 0.9, (2, 4, 3))
IDS = np.array([[1, 2, 2], [3, 0, 0]])
WEIGHTS = [1.0, 2.0, 3.0, 0.5]

# How to build each layer from `torch`, ours or the real one, and what to call it with.
LAYERS = [
    ("nn.Linear(3, 2)", X),
    ("nn.Linear(3, 2, bias=False)", X[0, 0]),
    ("nn.Embedding(4, 2)", IDS),
    ("nn.Embedding(5, 2, padding_idx=-1, sparse=True)", IDS),
    ("nn.EmbeddingBag(4, 2, padding_idx=0)", IDS),
    ("nn.EmbeddingBag(4, 2, mode='sum', sparse=True)", IDS.ravel(), np.array([0, 2, 2])),
    ("nn.EmbeddingBag(4, 2, include_last_offset=True)", IDS.ravel(), np.array([0, 1, 6])),
    ("nn.Dropout(0.5).eval()", X),
    ("nn.Sequential(nn.Linear(3, 5), nn.ReLU(inplace=True), nn.Linear(5, 1))", X),
    *[(f"nn.{name}()", X) for name in ["ReLU", "LeakyReLU", "Sigmoid", "Tanh", "GELU", "Identity"]],
    *[(f"nn.{name}()", X) for name in ["LogSigmoid", "SiLU", "Flatten"]],
    *[(f"nn.{name}(3, 2)", X) for name in ["RNN", "LSTM", "GRU"]],
    *[(f"nn.{name}Cell(3, 2)", X[0]) for name in ["RNN", "LSTM", "GRU"]],
    ("nn.LayerNorm([4, 3])", X),
    ("nn.MultiheadAttention(3, 1)", X, P, P[::-1]),
    ("nn.Conv1d(4, 2, 2, stride=2, padding=1)", X),
    ("nn.MaxPool1d(2)", X),
    ("nn.CosineSimilarity(-1)", X, P),
    ("nn.L1Loss()", X, P),
    ("nn.GELU('tanh')", X),
    ("nn.Softmax(1)", X),
    ("nn.LogSoftmax(-1)", X),
    ("nn.CrossEntropyLoss(torch.tensor(WEIGHTS), ignore_index=0, label_smoothing=0.1)", X, IDS),
    ("nn.CrossEntropyLoss(reduction='sum')", X, P),
    ("nn.NLLLoss(torch.tensor(WEIGHTS), ignore_index=2)", X, IDS),
    ("nn.BCELoss(reduction='none')", P, P[::-1]),
    ("nn.BCEWithLogitsLoss(pos_weight=torch.tensor(WEIGHTS[:3]))", X, P),
    ("nn.MSELoss(reduction='sum')", X, P),
    *[(f"nn.{name}()", X) for name in ["ELU", "SELU", "Mish", "PReLU", "ReLU6", "Hardtanh"]],
    ("nn.Softplus(2)", X),
    ("nn.Dropout1d().eval()", X),
    ("nn.Dropout2d().eval()", X[None]),
    ("nn.GLU(1)", X),
    ("nn.Unflatten(1, (2, -1))", X),
    ("nn.RMSNorm(3, 1e-5)", X),
    ("nn.BatchNorm1d(4)", X),
    ("nn.BatchNorm2d(2).eval()", X[None]),
    ("nn.Conv2d(2, 4, (2, 3), padding=(1, 0), groups=2)", X),
    *[(f"nn.{name}(2)", X) for name in ["MaxPool2d", "AvgPool1d", "AvgPool2d"]],
    *[(f"nn.Adaptive{kind}Pool{n}d(2)", X) for kind in ["Avg", "Max"] for n in (1, 2)],
    ("nn.Bilinear(3, 3, 2)", X, P),
    ("nn.PairwiseDistance()", X, P),
    ("nn.DataParallel(nn.Linear(3, 1))", X),
    ("nn.TransformerEncoder(nn.TransformerEncoderLayer(3, 1, 2, 0), 1)", X),
    ("nn.TransformerDecoder(nn.TransformerDecoderLayer(3, 3, 2, 0, norm_first=True), 1)", X, P),
    ("nn.Transformer(3, 1, 1, 1, 2, 0, 'gelu', layer_norm_eps=0.1)", X[0], P[0]),
    ("nn.KLDivLoss(reduction='batchmean')", X, P),
    *[(f"nn.{name}()", X, P) for name in ["HuberLoss", "SmoothL1Loss"]],
    ("nn.MarginRankingLoss(0.1)", X[0, 0], P[0, 0], np.array([1, -1, 1])),
    ("nn.CosineEmbeddingLoss(0.1)", X[:, 0], P[:, 0], np.array([1, -1])),
    ("nn.TripletMarginLoss()", X[0], P[0], P[1]),
]
every_layer = pytest.mark.parametrize("case", LAYERS, ids=[case[0] for case in LAYERS])


def build(library, case):
    source, *arrays = case
    layer = eval(source, {"torch": library, "nn": library.nn, "WEIGHTS": WEIGHTS}).double()
    return layer, [library.tensor(a.copy(), requires_grad=a.dtype.kind == "f") for a in arrays]


def flatten(result):
    return [t for part in result for t in flatten(part)] if isinstance(result, tuple) else [result]


def test_every_layer_is_listed():
    containers = {"Module", "ModuleList", "ModuleDict", "Parameter", "Buffer", "ParameterList"}
    containers |= {"ParameterDict", "UninitializedParameter"}
    containers |= {name for name in nn.__all__ if "Lazy" in name}  # they become plain layers
    layers = {name for name in nn.__all__ if isinstance(getattr(nn, name), type)} - containers
    assert {name for name in layers if not any(f"nn.{name}(" in c[0] for c in LAYERS)} == set()


@every_layer
def test_gradients_match_finite_differences(case):
    layer, inputs = build(torch, case)

    def run(*_):
        return flatten(layer(*inputs))

    assert gradcheck(run, [*inputs, *layer.parameters()], atol=1e-7, rtol=1e-6)


@every_layer
def test_layer_matches_pytorch(pytorch, case):
    (ours, our_inputs), (theirs, their_inputs) = build(torch, case), build(pytorch, case)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    theirs.load_state_dict({k: pytorch.tensor(v.numpy()) for k, v in ours.state_dict().items()})

    def run(layer, inputs):
        outputs = flatten(layer(*inputs))
        sum(output.sin().sum() for output in outputs).backward()
        grads = [t.grad.to_dense() for t in [*inputs, *layer.parameters()] if t.requires_grad]
        return [t.detach().numpy() for t in outputs + grads]

    for a, b in zip(run(ours, our_inputs), run(theirs, their_inputs), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-12, strict=True)


@pytest.mark.parametrize(
    "source",
    [
        "nn.Linear(400, 100).weight",
        "nn.Linear(4, 40_000).bias",
        "nn.Embedding(400, 100).weight",
        "nn.init.xavier_uniform_(w, nn.init.calculate_gain('tanh'))",
        "nn.init.xavier_normal_(w)",
        "nn.init.kaiming_uniform_(w, a=5**0.5)",
        "nn.init.kaiming_normal_(w, mode='fan_out', nonlinearity='relu')",
        "nn.init.trunc_normal_(w, 0.5)",
        "nn.init.uniform_(w, -1, 3)",
        "nn.init.orthogonal_(w, 2)",
    ],
)
def test_initial_values_are_distributed_like_pytorchs(pytorch, source):
    def quantiles(library):
        library.manual_seed(0)
        w = library.nn.Parameter(library.empty(100, 400))
        drawn = eval(source, {"nn": library.nn, "w": w}).detach().numpy()
        return np.quantile(drawn, [0.01, 0.1, 0.5, 0.9, 0.99])

    expected = quantiles(pytorch)
    np.testing.assert_allclose(quantiles(torch), expected, atol=0.02 * np.ptp(expected))


def test_orthogonal_rows():
    w = nn.init.orthogonal_(torch.empty(3, 5))
    assert torch.allclose(w @ w.T, nn.init.eye_(torch.empty(3, 3)), atol=1e-6)


@pytest.mark.parametrize("sparse", [False, True])
def test_the_padding_row_is_read_but_does_not_learn(sparse):
    table = torch.tensor([[7.0], [8.0], [9.0]])
    layer = nn.Embedding.from_pretrained(table, freeze=False, padding_idx=0, sparse=sparse)
    output = layer(torch.tensor([0, 2, 2, 0]))
    output.sum().backward()
    assert output.flatten().tolist() == [7, 9, 9, 7]
    assert layer.weight.grad.is_sparse == sparse
    assert layer.weight.grad.to_dense().flatten().tolist() == [0, 0, 2]


def test_embedding_defaults():
    assert not nn.Embedding.from_pretrained(torch.ones(2, 2)).weight.requires_grad
    assert nn.Embedding(3, 2, padding_idx=1).weight[1].tolist() == [0, 0]


def test_sparse_gradients_accumulate_and_mix_with_dense_ones():
    layer = nn.Embedding(4, 1, sparse=True)
    for ids in [3, 1, 3], [1]:
        layer(torch.tensor(ids)).sum().backward()
    grad = layer.weight.grad
    assert (grad.indices().tolist(), grad.values().tolist()) == ([[1, 3]], [[2], [2]])
    (layer(torch.tensor([0])).sum() + layer.weight.sum()).backward()
    assert not layer.weight.grad.is_sparse
    assert layer.weight.grad.flatten().tolist() == [2, 3, 1, 3]


def test_dropout_keeps_the_mean_and_gates_the_gradient():
    x = torch.ones(20_000, requires_grad=True)
    y = nn.Dropout(0.2)(x)
    y.sum().backward()
    assert set(y.tolist()) == {0, 1.25}
    assert y.mean().item() == pytest.approx(1, abs=0.02)
    assert torch.equal(x.grad, y)
    assert F.dropout(x, 1).sum().item() == 0


def test_masked_logits():
    logits = torch.tensor([[1000, 0, -math.inf]], requires_grad=True)
    loss = F.cross_entropy(logits, torch.tensor([1]))
    loss.backward()
    assert (loss.item(), logits.grad.tolist()) == (1000, [[1, -1, 0]])


def test_ignored_targets_do_not_count():
    logits = torch.zeros(2, 2, requires_grad=True)
    loss = F.cross_entropy(logits, torch.tensor([1, -100]))
    loss.backward()
    assert loss.item() == pytest.approx(math.log(2))
    assert logits.grad.tolist() == [[0.5, -0.5], [0, 0]]


def test_fused_cross_entropy_is_the_plain_composition():
    logits, target = torch.tensor(X, requires_grad=True), torch.tensor(IDS)
    one_hot = F.one_hot(target, 4).permute(0, 2, 1)
    losses = [
        F.cross_entropy(logits, target),
        F.cross_entropy(logits, one_hot),
        F.nll_loss(logits.log_softmax(1), target),
        -(logits.softmax(1).log() * one_hot).sum(1).mean(),
    ]
    results = [np.append(torch.autograd.grad(loss, logits)[0], loss.item()) for loss in losses]
    np.testing.assert_allclose(results[1:], results[:1] * 3, atol=1e-12)


def test_fused_layers_are_their_plain_compositions():
    x, bag, linear = torch.tensor(IDS), nn.EmbeddingBag(4, 3), nn.Linear(3, 2)
    fused = linear(bag(x))
    plain = (F.one_hot(x).float() @ bag.weight).mean(1) @ linear.weight.T + linear.bias
    weights = [bag.weight, *linear.parameters()]
    for a, b in zip(*([y, *torch.autograd.grad(y.sin().sum(), weights)] for y in (fused, plain))):
        assert torch.allclose(a, b, atol=1e-6)


def test_binary_losses_stay_finite_at_the_extremes():
    target = torch.tensor([1.0, 0.0])
    assert F.binary_cross_entropy(torch.tensor([0.0, 1.0]), target).item() == 100
    logits = torch.tensor([-1000.0, 1000.0], requires_grad=True)
    loss = F.binary_cross_entropy_with_logits(logits, target)
    loss.backward()
    assert (loss.item(), logits.grad.tolist()) == (1000, [-0.5, 0.5])


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("nn.Embedding(5, 2)(tensor([-1]))", IndexError, r"Embedding.* id -1.* size 5"),
        ("nn.EmbeddingBag(5, 2)(tensor([[5]]))", IndexError, r"EmbeddingBag.* id 5.* size 5"),
        ("nn.Embedding(5, 2)(ones(1))", RuntimeError, r"\.long\(\)"),
        ("nn.EmbeddingBag(5, 2)(tensor([1]))", RuntimeError, "offsets"),
        ("nn.EmbeddingBag(5, 2)(tensor([1]), tensor([1]))", ValueError, "start at 0"),
        ("F.one_hot(tensor([3]), 3)", IndexError, "id 3"),
        ("F.cross_entropy(ones(1, 3), tensor([-1]))", IndexError, r"target -1.* size 3"),
        ("F.cross_entropy(ones(2, 5, 3), ones(2, 5).long())", RuntimeError, "dimension 1"),
        ("F.nll_loss(ones(2, 3), ones(2))", RuntimeError, r"\.long\(\)"),
        ("F.mse_loss(ones(3, 1), ones(3))", RuntimeError, r"\(3, 1\).*\(3,\)"),
        ("F.mse_loss(ones(3), ones(3), reduction='avg')", ValueError, "avg"),
        ("F.binary_cross_entropy(2 * ones(1), ones(1))", RuntimeError, "with_logits"),
        ("nn.Linear(128, 2)(ones(32, 64))", RuntimeError, r"in_features=128.*\(32, 64\)"),
        ("nn.Linear(1, 2)(ones(1).double())", RuntimeError, "float64 and float32"),
        ("nn.Dropout(1.5)", ValueError, "between 0 and 1"),
    ],
)
def test_errors_name_the_layer_and_the_fault(source, error, message):
    with pytest.raises(error, match=message):
        eval(source, {**vars(torch), "F": F})
