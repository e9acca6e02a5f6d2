import copy

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import nn, optim
from tinygrad_nlp.optim import blocks

CASES = [
    ("SGD", {}),
    ("SGD", {"momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
    ("SGD", {"momentum": 0.9, "nesterov": True}),
    ("Adagrad", {}),
    ("Adagrad", {"lr_decay": 0.1, "weight_decay": 0.1, "initial_accumulator_value": 0.5}),
    ("RMSprop", {}),
    ("RMSprop", {"alpha": 0.9, "momentum": 0.5, "centered": True, "weight_decay": 0.1}),
    ("Adam", {}),
    ("Adam", {"betas": (0.8, 0.9), "eps": 1e-2, "weight_decay": 0.1}),
    ("Adam", {"betas": (0.8, 0.5), "amsgrad": True}),
    ("AdamW", {}),
    ("AdamW", {"betas": (0.8, 0.5), "amsgrad": True}),
    ("NAdam", {}),
    ("NAdam", {"weight_decay": 0.1, "momentum_decay": 0.1}),
    ("NAdamW", {"weight_decay": 0.1}),
]
every_optimizer = pytest.mark.parametrize(("name", "settings"), CASES)


@pytest.fixture(autouse=True, params=["small", "large"])
def _size(request, monkeypatch):
    """Every test runs on the textbook rules, and then on the tuned twins, in several blocks."""
    if request.param == "large":
        monkeypatch.setattr(blocks, "SMALL", 0)
        monkeypatch.setattr(blocks, "BLOCK_SIZE", 4)


def make(library, name, params, settings):
    if name == "NAdamW" and library is not torch:
        return library.optim.NAdam(params, decoupled_weight_decay=True, **settings)
    return getattr(library.optim, name)(params, **settings)


def descend(optimizer, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        sum(
            (w * w).sin().sum() for group in optimizer.param_groups for w in group["params"]
        ).backward()
        optimizer.step()


@every_optimizer
def test_follows_pytorch_step_for_step(pytorch, name, settings):
    def trajectory(library):
        rng = np.random.default_rng(0)
        weights = [library.tensor(rng.normal(size=s), requires_grad=True) for s in [(5, 2), (), 3]]
        groups = [{"params": weights[:1]}, {"params": weights[1:], "lr": 0.05}]
        optimizer = make(library, name, groups, settings)
        path = []
        for step in range(70):
            for weight in weights:
                weight.grad = library.tensor(rng.normal(size=weight.shape))
            if step % 3 == 0:
                weights[2].grad = None
            optimizer.step()
            path.append(np.concatenate([w.detach().numpy().ravel() for w in weights]))
        return path

    # PyTorch keeps NAdam's product of momenta in float32.
    tolerance = 1e-7 if name.startswith("NAdam") else 1e-12
    np.testing.assert_allclose(trajectory(torch), trajectory(pytorch), rtol=0, atol=tolerance)


@every_optimizer
def test_sparse_updates_touch_only_their_rows(name, settings):
    def train(sparse):
        torch.manual_seed(0)
        table = nn.Embedding(6, 2, sparse=sparse)
        optimizer = make(torch, name, table.parameters(), settings)
        history = []
        for ids in [5, 1, 3, 3, 0], [3, 1, 5], [1, 5, 3]:
            optimizer.zero_grad()
            table(torch.tensor(ids)).sin().sum().backward()
            history.append(table.weight.tolist())
            optimizer.step()
        return np.array([*history, table.weight.tolist()])

    sparse, dense = train(True), train(False)
    np.testing.assert_array_equal(sparse[:, [1, 3, 5]], dense[:, [1, 3, 5]])
    np.testing.assert_array_equal(sparse[-1, [2, 4]], sparse[0, [2, 4]])
    np.testing.assert_array_equal(sparse[-1, 0], dense[1, 0])  # row 0 rests after its one step


@every_optimizer
def test_a_loaded_state_continues_the_run_and_leaves_its_source_alone(name, settings):
    first = torch.randn(5, 2, requires_grad=True)
    a = make(torch, name, [first], {**settings, "lr": 0.03})
    descend(a, 3)
    second = copy.deepcopy(first)
    b = make(torch, name, [second], {})
    b.load_state_dict(a.state_dict())
    descend(b, 3)
    descend(a, 3)
    assert torch.equal(first, second)
    assert first.dtype == torch.float32


def test_a_step_leaves_the_gradient_as_it_was():
    w = torch.ones(2, requires_grad=True)
    w.grad = torch.ones(2)
    for name, settings in CASES:
        make(torch, name, [w], settings).step()
    assert w.grad.tolist() == [1, 1]


def test_idle_momentum_never_becomes_denormal():
    w = torch.ones(1, requires_grad=True)
    optimizer = optim.Adam([w])
    for step in range(1000):
        w.grad = torch.tensor([float(step == 0)])
        optimizer.step()
        assert not 0 < optimizer.state[w]["exp_avg"].item() < np.finfo(np.float32).tiny


def test_closure():
    w = torch.ones(1, requires_grad=True)

    def closure():
        loss = 3 * w.sum()
        loss.backward()
        return loss

    assert (optim.SGD([w], lr=1).step(closure).item(), w.item()) == (3, -2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda w: optim.SGD([]), "empty"),
        (lambda w: optim.SGD([w * 2]), "non-leaf"),
        (lambda w: optim.SGD([w], lr=-1), "lr must be"),
        (lambda w: optim.SGD([w], nesterov=True), "Nesterov"),
        (lambda w: optim.Adam([w], betas=(0.9, 1)), "betas"),
        (lambda w: optim.Adam([{"params": w}, {"params": w}]), "more than one"),
        (lambda w: optim.SGD([w]).load_state_dict(optim.SGD([w, w.data]).state_dict()), "sizes"),
    ],
)
def test_bad_settings(build, message):
    with pytest.raises(ValueError, match=message):
        build(torch.ones(1, requires_grad=True))


SCHEDULES = [
    "[LambdaLR(o, lambda step: 1 / (1 + step))]",
    "[StepLR(o, 3, 0.5), ExponentialLR(o, 0.9)]",
    "[LinearLR(o, 0.1, 1, 4)]",
    "[CosineAnnealingLR(o, 4, eta_min=0.01)]",
    "[SequentialLR(o, [LinearLR(o, 0.1, total_iters=3), CosineAnnealingLR(o, 9)], [3])]",
]


def scheduled(library, source):
    optimizer = library.optim.SGD([library.ones(1, requires_grad=True)], lr=0.5)
    return optimizer, eval(source, {**vars(library.optim.lr_scheduler), "o": optimizer})


def rates(optimizer, schedulers, steps):
    seen = []
    for _ in range(steps):
        seen.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        for scheduler in schedulers:
            scheduler.step()
    return seen


@pytest.mark.parametrize("source", SCHEDULES)
def test_schedules_match_pytorch(pytorch, source):
    expected = rates(*scheduled(pytorch, source), 14)
    assert rates(*scheduled(torch, source), 14) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("source", SCHEDULES)
def test_schedules_resume(source):
    (a, a_schedulers), (b, b_schedulers) = scheduled(torch, source), scheduled(torch, source)
    rates(a, a_schedulers, 5)
    for restored, original in zip([b, *b_schedulers], [a, *a_schedulers]):
        restored.load_state_dict(original.state_dict())
    assert rates(b, b_schedulers, 5) == rates(a, a_schedulers, 5)


def test_warm_up_then_decay():
    found = rates(*scheduled(torch, "[WarmupDecayLR(o, 2, 6)]"), 8)
    assert found == [0.25, 0.5, 0.5, 0.375, 0.25, 0.125, 0, 0]


def test_sparse_adam_follows_pytorch(pytorch):
    def final(library):
        table = library.nn.Embedding.from_pretrained(library.eye(4).double(), False, sparse=True)
        optimizer = library.optim.SparseAdam(list(table.parameters()), lr=0.1, eps=0.01)
        for step in range(10):
            optimizer.zero_grad()
            table(library.tensor([0, step % 3, 0])).sin().sum().backward()
            optimizer.step()
        return table.weight.tolist()

    np.testing.assert_allclose(final(torch), final(pytorch), rtol=0, atol=1e-12)


def test_a_group_cannot_smuggle_in_an_unsupported_setting():
    with pytest.raises(ValueError, match="maximize"):
        optim.Adam([{"params": [torch.ones(1, requires_grad=True)], "maximize": True}])


@pytest.mark.parametrize(("name", "settings"), [*CASES, ("SparseAdam", {"eps": 0.01})])
def test_a_twin_is_its_textbook_rule(name, settings, monkeypatch):
    def final(small):
        monkeypatch.setattr(blocks, "SMALL", small)
        torch.manual_seed(0)
        table = nn.Embedding(5, 3, sparse=name == "SparseAdam").double()
        optimizer = make(torch, name, table.parameters(), settings)
        for step in range(20):
            optimizer.zero_grad()
            table(torch.tensor([0, step % 5])).sin().sum().backward()
            optimizer.step()
        return table.weight.tolist()

    np.testing.assert_allclose(final(0), final(15), rtol=0, atol=1e-13)


class Normalized(optim.Optimizer):
    """It rebinds its state, counts, and needs the whole gradient at once."""

    def _update(self, weight, grad, state, group):
        before = state.get("m", 0)
        state["m"] = 0.5 * before + grad / np.abs(grad).max()
        state["before"] = before
        state["calls"] = state.get("calls", 0) + 1
        state["by_column"] = grad.sum(0)
        weight -= state["m"]


class Declared(Normalized):
    def _buffers(self, group):
        return {"m": 0}


@pytest.mark.parametrize("kind", [Normalized, Declared])
@pytest.mark.parametrize("sparse", [False, True])
def test_a_rule_of_your_own_keeps_what_it_puts_in_its_state(kind, sparse):
    table = nn.Embedding.from_pretrained(torch.zeros(4, 2), freeze=False, sparse=sparse)
    optimizer = kind(table.parameters(), {})
    for _ in range(2):
        optimizer.zero_grad()
        table(torch.tensor([0, 1, 3, 3])).sum().backward()
        optimizer.step()
        optimizer.load_state_dict(optimizer.state_dict())
    assert table.weight[:, 0].tolist() == [-1.25, -1.25, 0, -2.5]
    assert optimizer.state[table.weight]["calls"] == 2
    assert optimizer.state[table.weight]["before"][3, 0] == 1


def test_a_subclass_of_adam_is_not_passed_over_for_the_twin():
    class Still(optim.Adam):
        def _update(self, weight, grad, state, group):
            super()._update(weight, grad * 0, state, group)

    w = torch.ones(9, requires_grad=True)
    descend(Still([w]), 2)
    assert w.tolist() == [1] * 9


def test_a_rate_that_has_fallen_to_zero_is_zero_and_any_own_state_loads():
    optimizer, schedulers = scheduled(torch, "[LinearLR(o, 0.1, 0.0, 3)]")
    assert rates(optimizer, schedulers, 5)[3:] == [0, 0]
    optimizer.param_groups[0]["lr"] = -1e-18
    optimizer.load_state_dict(optimizer.state_dict())
    assert optimizer.param_groups[0]["lr"] == -1e-18


@pytest.mark.parametrize(
    "use",
    [
        lambda parameters: nn.utils.clip_grad_norm_(parameters, 1),
        lambda parameters: nn.utils.clip_grad_value_(parameters, 1),
        lambda parameters: optim.SGD([{"params": parameters}]),
    ],
)
def test_a_spent_generator_gets_a_warning(use):
    parameters = nn.Linear(1, 1).parameters()
    use(parameters)
    with pytest.warns(UserWarning, match="used up"):
        use(parameters)
