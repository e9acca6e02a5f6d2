"""Each snippet must leave the same `result` on both engines."""

import inspect
import warnings

import numpy as np
import pytest

import tinygrad_nlp
from tinygrad_nlp.compat import legacy

SNIPPETS = [
    "result = x.sum(axis=1, keepdims=True), x.argmax(axis=0), torch.cat([x, x], axis=1)",
    "result = torch.max(x, axis=1).values, torch.flip(x, dims=[1]), *torch.where(x > 4)",
    "result = torch.FloatTensor(x.size()).zero_(), torch.Tensor(x.shape[1:]).zero_()",
    "result = torch.LongTensor((2, 3)), torch.Tensor([x[:1, 0], x[1:, 0]]), x.size().numel()",
    "w = x.requires_grad_(); (torch.FloatTensor(w * 2) * w).sum().backward(); result = w.grad",
    "y = x.long() - 4; result = y.div(2, rounding_mode='trunc'), y.div(2, rounding_mode='floor')",
    "result = x.diag(), x[0].diag(), x.clone().unsqueeze_(0), x[:1].clone().squeeze_()",
    "result = (x.requires_grad_() * 2).detach_().requires_grad, x.to('cpu', non_blocking=True)",
    "m = nn.Module(); m.b = None; m.a = nn.ReLU(); m.b = nn.Tanh()\n"
    "result = [name for name, _ in m.named_children()] == ['a', 'b']",
    "result = torch.tensor([-7, 7]) // 2, torch.tensor([-7, 7]) % 3, 7 // x[0], 5 % x[1]",
    "y = torch.arange(4); z = y; y //= 2; y %= 2; y **= 2; result = z",
    "m = x > 2; n = m; m &= x < 5; m |= x == 1; result = n, m ^ (x > 3), torch.logical_not(x - 1)",
    "result = x.new_zeros(2), x.long().new_ones((1, 2)), x.new_full((2,), 3), x.new_tensor([1])",
    "result = (x / 4).floor(), (x / 4).ceil(), (x / 2).round(), (x - 3).sign(), x.long().floor()",
    "result = (x > 4).nonzero(), *(x > 4).nonzero(as_tuple=True), (x > 2).cumsum(1)",
    "result = torch.zeros(2, 3).scatter_(1, torch.tensor([[2], [0]]), 1), (x > 2).tril(), "
    "x.long().triu(1)",
    "y = x.repeat(1, 1); y[0] = 0; result = x, y, x[0].expand_as(x), x.type_as(x.long())",
    "result = torch.LongTensor([[1, 2]]), torch.FloatTensor(np.arange(2)), "
    "torch.BoolTensor([1, 0])",
    "result = torch.LongTensor(2, 3).zero_(), x.type(torch.LongTensor), x.type(torch.float64)",
    "result = isinstance(x, torch.FloatTensor), isinstance(x, torch.LongTensor), x.is_cuda",
    "result = x.device.type == 'cpu', x.device == torch.device('cpu'), str(x.device) == 'cpu'",
    "result = F.softmax(x), F.log_softmax(x[0]), nn.Softmax()(x[None]), F.normalize(x)",
    "result = F.cosine_similarity(x, 0 * x), torch.isclose(x, x + 1e-7), x.equal(x)",
    "result = torch.multinomial(torch.eye(3), 1), torch.multinomial(torch.eye(3)[1], 2, True)",
    "result = torch.multinomial(x[0], 3).sort().values, torch.bernoulli(torch.eye(2))",
    "w = x.requires_grad_(); result = torch.inference_mode()(lambda: w * 2)().requires_grad",
    "result = torch.autograd.Variable(x, requires_grad=True).requires_grad, x.requires_grad",
    "d = nn.ModuleDict({'b': nn.ReLU(), 'a': nn.Tanh()}); "
    "result = list(d) == ['b', 'a'], 'a' in d, len(d)",
    "p = nn.ParameterList([nn.Parameter(x), x[0]]); result = p[1], len(list(p.parameters()))",
    "(a, b), = data.DataLoader([(1, 0.5), (2, 1.5)], 2); result = a, b",
    "b, = data.DataLoader([{'x': np.ones(2), 's': 'a'}] * 2, 2); "
    "result = b['x'], b['s'] == ['a', 'a']",
    "loader = data.DataLoader(range(7), 3, drop_last=True); result = len(loader), *loader",
    "result = torch.cat(list(data.DataLoader(range(7), 3, shuffle=True))).sort().values",
    "result = tuple(data.DataLoader(x, batch_sampler=[[1], [1, 0]]))",
    "result = tuple(data.DataLoader(x, 3, sampler=data.WeightedRandomSampler([0, 1], 3)))",
    "result = torch.tensor(sorted(data.SubsetRandomSampler([4, 2]))), "
    "len(list(data.RandomSampler(x, num_samples=5)))",
    "result = tuple(map(len, data.random_split(range(11), [0.5, 0.25, 0.25])))",
    "class S(data.IterableDataset):\n def __iter__(self): return iter(range(3))\n"
    "result = tuple(data.DataLoader(S(), 2))",
    "result = torch.where(condition=x > 2, input=x, other=-x), x.dist(x.flip(0)), x.dist(-x, p=1)",
    "m = (x > 2).byte(); result = torch.where(m, x, -x), x[m]",
    "p = nn.utils.rnn.pack_sequence(list(x)).to(torch.double); result = p.data, p.batch_sizes",
    "m = nn.Module(); m.a = nn.Buffer(x); m.b = nn.Buffer(x, persistent=False); m.double()\n"
    "result = m.a, m.b, len(m.state_dict()), len([*m.buffers()]), len([*m.parameters()])",
    "state = nn.Linear(1, 1).state_dict(); state.move_to_end('weight')\n"
    "result = list(state) == ['bias', 'weight']",
    "y = x.requires_grad_() ** 2; torch.autograd.backward([y, y.sum()], [x.detach(), None])\n"
    "result = x.grad",
    "u, s, vh = torch.linalg.svd(x.double(), full_matrices=False); result = s, u @ vh",
    "result = x.reshape(shape=(3, 2)), x.view(size=(6,)), x.permute(dims=(1, 0)), x.tile(dims=[2])",
    "result = torch.reshape(input=x, shape=[6]), x.repeat(repeats=(2, 1)), x.expand(size=(2, 3))",
    "result = *torch.split(tensor=x, split_size_or_sections=1), *x.tensor_split(sections=2)",
    "result = torch.swapaxes(x, axis0=0, axis1=1), F.tanh(input=x), x.clone().fill_(value=2)",
    "result = x.clone().addcmul_(tensor1=x, tensor2=x, value=2), x.uniform_(0, to=0)",
    "result = nn.utils.rnn.pad_sequence([x[0], x[1, :1]], True, -1, padding_side='left')",
    "u, s, vh = torch.linalg.svd(x.double()); result = (u * s) @ vh[:2], vh @ vh.T + 1",
    "result = tuple(torch.linalg.norm(x.double(), ord) for ord in (2, -2, 'nuc'))",
]


@pytest.mark.parametrize("snippet", SNIPPETS)
def test_a_snippet_gives_pytorchs_result(pytorch, snippet):
    def results(torch):
        names = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional, "data": torch.utils.data}
        names |= {"np": np, "x": torch.tensor([[1.0, 2, 3], [4, 5, 6]])}
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            exec(snippet, names)
        found = names["result"] if isinstance(names["result"], tuple) else [names["result"]]
        return [
            np.asarray(each.detach().numpy() if torch.is_tensor(each) else each) for each in found
        ]

    for ours, theirs in zip(results(tinygrad_nlp), results(pytorch), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    "options", [{}, {"mode": "max", "threshold_mode": "abs", "cooldown": 2}, {"min_lr": 0.2}]
)
def test_schedules_follow_pytorchs(pytorch, options):
    def rates(torch):
        optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)], lr=1)
        steps = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 5, 5], 0.9)
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
            optimizer, factor=0.5, patience=1, **options
        )
        for metric in np.random.default_rng(0).normal(size=20):
            optimizer.step(), steps.step(), plateau.step(metric)
            yield optimizer.param_groups[0]["lr"]

    assert list(rates(tinygrad_nlp)) == pytest.approx(list(rates(pytorch)))


@pytest.mark.parametrize(
    ("name", "setting"), [("StepLR", 2), ("MultiStepLR", [3, 5]), ("CosineAnnealingLR", 8)]
)
def test_a_schedule_resumes_at_last_epoch_as_pytorchs(pytorch, name, setting):
    def rates(torch):
        optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)], lr=1)
        for last_epoch in (-1, 3):
            schedule = getattr(torch.optim.lr_scheduler, name)(
                optimizer, setting, last_epoch=last_epoch
            )
            for _ in range(3):
                yield from schedule.get_last_lr()
                optimizer.step(), schedule.step()

    assert list(rates(tinygrad_nlp)) == pytest.approx(list(rates(pytorch)))


def test_draws_follow_the_weights_and_the_generator():
    torch = tinygrad_nlp
    weights = torch.tensor([1.0, 0, 3])
    a, b = (
        weights.multinomial(4000, True, generator=torch.Generator().manual_seed(1)) for _ in "ab"
    )
    assert torch.equal(a, b)
    assert np.bincount(a) / 4000 == pytest.approx([0.25, 0, 0.75], abs=0.03)
    with pytest.raises(RuntimeError, match="replacement"):
        weights.multinomial(3)
    loader = torch.utils.data.DataLoader(range(50), 50, shuffle=True)
    assert not torch.equal(*loader, *loader)


@pytest.mark.parametrize(
    "line",
    [
        "x.cuda()",
        "x.to('cuda:0')",
        "x.to(0)",
        "x.to(torch.device('mps'))",
        "torch.nn.ReLU().cuda()",
        "torch.ones(1, device='cuda')",
    ],
)
def test_asking_for_a_gpu_is_a_clear_error(line):
    with pytest.raises(RuntimeError, match="CPU only"):
        eval(line, {"torch": tinygrad_nlp, "x": tinygrad_nlp.ones(1)})


WITH_PYTORCHS_SIGNATURES = [
    "nn",
    "nn.Module",
    "nn.functional",
    "nn.init",
    "nn.utils",
    "nn.utils.rnn",
    "optim",
    "optim.lr_scheduler",
    "utils.data",
    "cuda",
    "distributions",
    "linalg",
]
# test_keywords.py checks all of these. "" is the package itself.
NAMESPACES = ["", "Tensor", "autograd", "autograd.functional", *WITH_PYTORCHS_SIGNATURES]


def resolve(library, namespace):
    return eval(f"library.{namespace}".rstrip("."), {"library": library})


def public_names(namespace):
    owner = resolve(tinygrad_nlp, namespace)
    names = getattr(owner, "__all__", None) or [n for n in dir(owner) if not n.startswith("_")]
    return {*names, *(legacy.__all__ if not namespace else ())}


@pytest.mark.parametrize("namespace", WITH_PYTORCHS_SIGNATURES)
def test_arguments_have_pytorchs_names_order_and_defaults(pytorch, namespace):
    def parameters(owner, name):
        try:
            function = getattr(owner, name)
            function = function.__init__ if inspect.isclass(function) else function
            found = inspect.signature(function).parameters.values()
        except (AttributeError, TypeError, ValueError):  # ours alone, or compiled
            return []
        return [] if any(p.kind == p.VAR_POSITIONAL for p in found) else list(found)

    for name in public_names(namespace):
        ours, theirs = (
            parameters(resolve(lib, namespace), name) for lib in (tinygrad_nlp, pytorch)
        )
        positional = [p for p in ours if p.kind == p.POSITIONAL_OR_KEYWORD]
        assert [p.name for p in positional[1:]][: len(theirs)] == [
            p.name for p in theirs[1 : len(positional)]
        ], name
        defaults = {p.name: p.default for p in theirs if p.name not in ("generator", "activation")}
        assert [p.name for p in ours if defaults.get(p.name, p.default) != p.default] == [], name


def test_print_options():
    x = tinygrad_nlp.tensor([1e-5, -0.256])
    try:
        tinygrad_nlp.set_printoptions(precision=2, sci_mode=False)
        assert repr(x) == "tensor([ 0.00, -0.26])"
        tinygrad_nlp.set_printoptions(sci_mode=True)
        assert repr(x) == "tensor([ 1.00e-05, -2.56e-01])"
    finally:
        tinygrad_nlp.set_printoptions(profile="default")


def test_bfloat16_can_be_named_but_not_used():
    torch = tinygrad_nlp
    assert torch.ones(1).dtype != torch.bfloat16
    for use in torch.ones(1).to, torch.nn.Linear(1, 1).to, lambda d: torch.zeros(1, dtype=d):
        with pytest.raises(TypeError, match="bfloat16, which tinygrad_nlp does not support"):
            use(torch.bfloat16)
