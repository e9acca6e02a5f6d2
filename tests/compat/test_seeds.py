"""With one seed, a few lines give the same numbers on both engines, and leave the same stream."""

# ruff: noqa: E501 (each case is one line)

import warnings

import numpy as np
import pytest

import tinygrad_nlp
from tinygrad_nlp import random
from tinygrad_nlp.compat.stream import PyTorchStream

DRAWS = """
torch.rand(3), torch.rand(2, 9, dtype=torch.float64), torch.rand(4, dtype=torch.float16)
torch.randn(3), torch.randn(()), torch.randn(16), torch.randn(5, 7), torch.randn(20, dtype=torch.double)
torch.empty(4, 5).t().normal_(1, 2), torch.empty(4, 5).t().uniform_(-1, 3), torch.empty(3).exponential_(2)
torch.rand_like(torch.ones(3, 4).t()), torch.randn_like(torch.ones(3, 9))
torch.randint(5, 90, (7,)), torch.randint(2**40, (2,)), torch.empty(3).random_(9), torch.randperm(30)
torch.empty((), dtype=torch.int64).random_() % 1000, torch.empty(3).random_()
torch.bernoulli(torch.rand(9)), torch.empty(9).bernoulli_(0.3), torch.ones(9).bernoulli_(torch.rand(9))
torch.normal(0, 0.01, (5, 4)), torch.normal(torch.arange(20.0), 2), torch.normal(1, torch.ones(3))
[torch.multinomial(torch.rand(3, 9), n, again) for n in (1, 4) for again in (False, True)]
torch.randn(20, generator=torch.Generator().manual_seed(2147483647 + 2**33))
F.dropout(torch.ones(3, 4, 5).permute(2, 0, 1), 0.3), F.dropout(torch.ones(3), 1.0)
F.dropout1d(torch.ones(3, 4, 2)), F.dropout2d(torch.ones(3, 4, 2, 2)), F.gumbel_softmax(torch.ones(2, 3), hard=True)
[getattr(nn.init, n + "_")(torch.empty(3, 7)) for n in "xavier_uniform kaiming_normal orthogonal".split()]
nn.init.trunc_normal_(torch.empty(40), a=-1, b=1), nn.init.trunc_normal_(torch.empty(40), a=1, b=2)
[[*data.DataLoader(range(6), 2, shuffle=shuffle)] for shuffle in (True, False, True)]
[[*loader] for loader in [data.DataLoader(range(6), 2, True, generator=torch.Generator().manual_seed(1))] * 3]
[*data.RandomSampler(range(9), True, 40)], [*data.WeightedRandomSampler([1, 2, 3], 5)]
[*data.DataLoader(range(9), None, sampler=data.SubsetRandomSampler([1, 5, 7]))]
[part.indices for part in data.random_split(range(9), [0.5, 0.5])], next(iter(data.RandomSampler(range(9), True, int(1e10))))
(d := D.Categorical(logits=torch.randn(2, 4))).log_prob(d.sample((3,))), d.entropy(), d.sample()
(d := D.Multinomial(9, torch.rand(4))).log_prob(d.sample()), d.sample((2,))
[(d.log_prob(d.sample((20,))), d.entropy()) for d in (D.Normal(1, 2), D.Uniform(1, 3), D.Bernoulli(0.3))]
torch.set_rng_state((torch.get_rng_state(), torch.rand(5))[0]) or 0, torch.initial_seed()
"""

LAYERS = """
nn.Linear(5, 4), x
nn.LazyLinear(4), x
nn.Bilinear(5, 5, 2), x, x
nn.Embedding(9, 4, padding_idx=1, max_norm=1.0), ids
nn.EmbeddingBag(9, 4), ids
nn.Conv1d(4, 6, 2, groups=2, padding=1), x
nn.Sequential(nn.LazyConv2d(2, (2, 5)), nn.LazyBatchNorm2d(), nn.AdaptiveAvgPool2d((2, None))), x[:, None]
nn.Sequential(nn.BatchNorm1d(4, momentum=None), nn.LeakyReLU(inplace=True), nn.MaxPool1d(2)), x
nn.Sequential(nn.RMSNorm(5), nn.SiLU(True), nn.PReLU(4), nn.GLU(1), nn.ELU(inplace=True), nn.AvgPool1d(2)), x
nn.LSTM(5, 3, 2, dropout=0.3, bidirectional=True, batch_first=True), x
nn.GRU(5, 3, 2, dropout=0.3), x
nn.RNN(5, 3, 2, dropout=0.3), nn.utils.rnn.pack_sequence([x[0], x[1, :2]])
nn.LSTMCell(5, 3), x[0]
nn.MultiheadAttention(6, 2, 0.2, kdim=5, vdim=5), torch.randn(2, 4, 6), x, x
nn.TransformerEncoderLayer(5, 1, 7, 0.3, "gelu", norm_first=True, batch_first=True), x
nn.TransformerDecoder(nn.TransformerDecoderLayer(5, 5, 7, bias=False), 2), x, x[:2]
nn.Transformer(5, 1, 1, 1, 7), x[0], x[1]
nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 7, batch_first=True), 2), x[..., :4].detach(), None, ids.sort()[0] > 6
nn.KLDivLoss(size_average=False), x.log_softmax(-1), x.detach().softmax(0)
"""

IDIOMS = """
reversed(x), x.mT, x[[torch.tensor([0, 1]), torch.tensor([2, 3])]], x[:, [torch.tensor(1), torch.tensor(0)]]
x[[[0, 1], [1, 2]]], x.squeeze(()), torch.tensor(3).nonzero(), ids << 1, ids.new(2, 3).zero_(), x.type()
torch.FloatTensor(x.shape[:-1] + (5,)).shape, torch.Tensor((2,) + x.shape).shape, torch.sum(input=x, dim=0)
torch.add(ids, 1, out=torch.empty(0)), torch.max(ids, 1, out=(ids.new(), ids.new())), torch.ones(2, out=ids)
ids.sum(dtype=torch.float32), ids.mean(1, dtype=torch.double), ids.softmax(0, torch.float32)
torch.einsum("...i,...i", x, x[0]), torch.einsum("ii", x[0, :, :4]), torch.einsum("a,b->ab", ids[0], x[0, 0])
torch.meshgrid(ids[0], ids[1, :2], indexing="xy"), torch.histogram(x.detach(), 3, density=True), ids.unique(return_counts=True)
(x * 1).sqrt_().nan_to_num_(), (x * 1).index_fill_(1, ids[0] % 4, 2), (x * 1).addcmul_(2, x, x), x.data.add_(2, x.data)
(x * 1).scatter_add_(0, ids[:, :, None] % 3, x), torch.eye(3).fill_diagonal_(2), x.data[0].t_()
functional.jacobian(lambda a, b: (a * b.sum(), a.exp()), (x[0, 0], x[0, 1, :2])), functional.vjp(torch.sin, x, x)
functional.hessian(lambda a: (a**3).sum() * a[0], x[0, 0]), functional.hessian(lambda a, b: a.sum() * b.sum(), (x[0, 0], x[1, 1]))
(x * x.sin()).grad_fn.next_functions[0][0].variable is x, (x * 2).grad_fn.next_functions[1] == (None, 0)
F.dropout(nn.utils.rnn.pad_packed_sequence(nn.utils.rnn.pack_padded_sequence(x, [4, 2, 1], True), True)[0])
torch.rand(2, generator=torch.Generator()), torch.outer(ids[0], x[0, 0]), nn.LazyLinear(2).double()(x.double())
torch.zeros_like(x, memory_format=torch.preserve_format), x.clone(memory_format=torch.contiguous_format)
(lazy := nn.LazyLinear(2)).weight.data.normal_().numel(), lazy.bias.data.fill_(0).numel(), lazy(x)
list(torch.arange(6).view(2, 3).t()[1].storage())
torch.optim.Optimizer([x], {"amsgrad": True}).param_groups[0]["amsgrad"]
F.scaled_dot_product_attention(x[:, :, None], x[:, :2, None], x[:, 2:, None], dropout_p=0.2, enable_gqa=True)
"""


@pytest.fixture
def on_both(pytorch, monkeypatch):
    monkeypatch.setattr(random.Generator, "_kind", PyTorchStream)

    def numbers(value):
        if isinstance(value, dict):
            return [list(value), *numbers(list(value.values()))]
        if isinstance(value, list | tuple):
            return [array for part in value if part is not None for array in numbers(part)]
        return [np.array(value.detach().numpy() if hasattr(value, "detach") else value)]

    def run(compute):
        results = []
        for torch in tinygrad_nlp, pytorch:
            names = {
                "torch": torch,
                "nn": torch.nn,
                "F": torch.nn.functional,
                "D": torch.distributions,
            }
            names |= {"data": torch.utils.data, "functional": torch.autograd.functional}
            with random.seeded(0), warnings.catch_warnings(action="ignore", category=UserWarning):
                torch.manual_seed(123)
                names |= {
                    "x": torch.randn(3, 4, 5, requires_grad=True),
                    "ids": torch.randint(9, (3, 4)),
                }
                results.append(numbers([compute(names), torch.randn(3)]))
        for ours, theirs in zip(*results, strict=True):
            if np.asarray(theirs).dtype.kind == "f":
                np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-5, strict=True)
            else:
                np.testing.assert_array_equal(ours, theirs, strict=True)

    return run


@pytest.mark.parametrize("line", (DRAWS.strip() + IDIOMS).splitlines())
def test_a_line(on_both, line):
    on_both(lambda names: eval(line, names))


@pytest.mark.parametrize("line", LAYERS.strip().splitlines())
def test_a_layer_starts_trains_and_evaluates_alike(on_both, line):
    def compute(names):
        layer, *inputs = eval(line, names)
        outputs = first = layer(*inputs)
        while isinstance(first, tuple):
            first = first[0]
        first.sin().sum().backward()
        grads = {name: weight.grad for name, weight in layer.named_parameters()}
        with names["torch"].no_grad():
            return outputs, grads, dict(layer.state_dict()), layer.eval()(*inputs)

    on_both(compute)


@pytest.mark.parametrize("tracked", [True, False])
def test_hooks_see_and_replace_the_same_things(on_both, tracked):
    def compute(names):
        seen, x = [], names["x"] if tracked else names["x"].detach()
        layer = names["nn"].Bilinear(5, 5, 2)
        layer.register_forward_pre_hook(lambda module, args: (args[0] * 2, args[1]))
        layer.register_forward_hook(lambda module, args, out: seen.append([args, out]))
        layer.register_forward_hook(lambda *all: all[-1] + 1, prepend=True, with_kwargs=True)
        layer.register_forward_hook(lambda *all: 1 / 0).remove()
        layer.register_full_backward_hook(lambda module, *grads: seen.append(grads))
        if tracked:
            layer.register_full_backward_hook(lambda module, grads, _: (-grads[0], grads[1]))
        layer(x, x.exp()).square().sum().backward()
        return seen, x.grad, layer.weight.grad

    on_both(compute)


@pytest.mark.parametrize(
    "line",
    [
        "optim.lr_scheduler.OneCycleLR(optim.Adamax([x]), 0.1, 12)",
        "optim.lr_scheduler.OneCycleLR(optim.SGD([x], momentum=0.5), 0.1, 12, anneal_strategy='linear')",
        "optim.lr_scheduler.CosineAnnealingWarmRestarts(optim.Adadelta([x], weight_decay=0.1), 2, 2)",
    ],
)
def test_an_optimizer_on_a_schedule(on_both, line):
    def compute(names):
        schedule = eval(line, {**names, "optim": names["torch"].optim})
        for _ in range(12):
            schedule.optimizer.zero_grad()
            names["x"].square().sum().backward()
            schedule.optimizer.step(), schedule.step()
        return names["x"]

    on_both(compute)


def test_layers_are_related_and_reset_as_pytorchs_are(pytorch):
    names = [n for n in tinygrad_nlp.nn.__all__ if n[0].isupper() and "Parameter" not in n[-9:]]

    def facts(nn):
        pairs = {(a, b) for a in names for b in names if issubclass(getattr(nn, a), getattr(nn, b))}
        return pairs | {a for a in names if hasattr(getattr(nn, a), "reset_parameters")}

    assert facts(tinygrad_nlp.nn) == facts(pytorch.nn)


def test_a_plain_import_keeps_numpys_stream():
    torch, rng = tinygrad_nlp, np.random.default_rng(5)
    torch.manual_seed(5)
    assert torch.rand(2).tolist() == rng.random(2).astype(np.float32).tolist()
    assert torch.randn(2).tolist() == rng.standard_normal(2).astype(np.float32).tolist()
    assert next(iter(torch.utils.data.DataLoader(range(9), 9, True))).tolist() == [
        *rng.permutation(9)
    ]
    first = torch.nn.MultiheadAttention(1, 1).in_proj_weight[0].item()
    assert first == pytest.approx(rng.uniform(-(1.5**0.5), 1.5**0.5))
