"""examples/micro.py: its rules against finite differences, and its training against the package."""

import ast
import importlib.util
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import tinygrad_nlp as torch
from tinygrad_nlp import models

FILE = Path(__file__).parents[2] / "examples" / "micro.py"
spec = importlib.util.spec_from_file_location("micro", FILE)
micro = importlib.util.module_from_spec(spec)
spec.loader.exec_module(micro)

seeds = st.integers(0, 2**32 - 1)
pairs = mutually_broadcastable_shapes(num_shapes=2, max_dims=3, max_side=3)

# For three sizes, an op and the shapes of its inputs.
RULES = {
    "MatMul": lambda rng, a, b, c: (micro.MatMul(), (a, b), (b, c)),
    "Transpose": lambda rng, a, b, c: (micro.Transpose(), (a, b)),
    "Sum": lambda rng, a, b, c: (micro.Sum(int(rng.integers(-3, 3))), (a, b, c)),
    "ReLU": lambda rng, a, b, c: (micro.ReLU(), (a, b)),
    "Sigmoid": lambda rng, a, b, c: (micro.Sigmoid(), (a, b)),
    "Tanh": lambda rng, a, b, c: (micro.Tanh(), (a, b)),
    "Embedding": lambda rng, a, b, c: (micro.Embedding(rng.integers(a, size=(c, 4))), (a, b)),
    "CrossEntropy": lambda rng, a, b, c: (micro.CrossEntropy(rng.integers(b, size=a)), (a, b)),
}


def check(rng, op, *shapes):
    """Independent of micro.gradcheck: the slope along a random direction, weighted at random."""
    arrays = [rng.uniform(0.1, 2, shape) * rng.choice([-1, 1], shape) for shape in shapes]
    inputs = [micro.Tensor(array) for array in arrays]
    out = micro.apply(op, *inputs)
    weights = rng.normal(size=out.array.shape)
    (out * micro.Tensor(weights)).backward()
    for at, x in enumerate(inputs):
        step = 1e-6 * rng.normal(size=x.array.shape)
        above = op.forward(*arrays[:at], arrays[at] + step, *arrays[at + 1 :])
        below = op.forward(*arrays[:at], arrays[at] - step, *arrays[at + 1 :])
        assert x.grad.shape == x.array.shape
        expected = np.sum((above - below) * weights) / 2
        assert np.sum(x.grad * step) == pytest.approx(expected, rel=1e-6, abs=1e-13)


@pytest.mark.parametrize("name", ["Add", "Mul"])
@given(seed=seeds, shapes=pairs)
def test_a_rule_that_broadcasts_matches_finite_differences(name, seed, shapes):
    check(np.random.default_rng(seed), getattr(micro, name)(), *shapes.input_shapes)


@pytest.mark.parametrize("name", RULES)
@given(seed=seeds, sizes=st.tuples(*[st.integers(1, 4)] * 3))
def test_a_rule_matches_finite_differences(name, seed, sizes):
    rng = np.random.default_rng(seed)
    check(rng, *RULES[name](rng, *sizes))


def test_every_rule_is_tested():
    ops = {name for name, value in vars(micro).items() if hasattr(value, "forward")}
    assert ops == {"Add", "Mul", *RULES}


def test_a_tensor_that_is_used_many_times_gets_the_sum_with_no_recursion():
    x = micro.Tensor(2)
    y = x
    for _ in range(3000):
        y = y + x
    (y * y).backward()
    assert x.grad == 2 * 3001**2 * 2


def test_its_own_check_sees_a_wrong_rule(monkeypatch):
    a, b = micro.Tensor(3), micro.Tensor(2)
    micro.gradcheck(lambda: a * b, [a, b])
    monkeypatch.setattr(micro.Mul, "backward", lambda self, grad, out, a, b: (grad * a, grad * b))
    with pytest.raises(RuntimeError, match="but the slope is"):
        micro.gradcheck(lambda: a * b, [a, b])


@pytest.mark.parametrize("optimizer", ["SGD", "Adam"])
@pytest.mark.parametrize("activation", [None, "ReLU", "Sigmoid", "Tanh"])
@given(seed=seeds)
def test_its_losses_equal_the_packages_step_by_step(optimizer, activation, seed):
    rng = micro.rng = np.random.default_rng(seed)
    if activation:
        small = micro.DeepCBOW(9, 3, 4, getattr(micro, activation))
        options = {"hidden_dim": 4, "hidden_layers": 1, "activation": activation.lower()}
        model = models.DeepCBOW(9, 3, 4, dropout=0, **options)
        extra = [*model.hidden.parameters()]
    else:
        small, model, extra = micro.CBOW(9, 3, 4), models.CBOW(9, 3, 4), []
    weights = [model.embedding.weight, *model.output.parameters(), *extra]
    for weight, source in zip(weights, small.parameters(), strict=True):
        weight.data = torch.tensor(source.array)
    optimizers = [
        getattr(micro, optimizer)(small.parameters(), lr=0.05),
        getattr(torch.optim, optimizer)(weights, lr=0.05),
    ]
    for _ in range(8):
        ids = rng.integers(1, 9, (5, 4)) * (np.arange(4) < rng.integers(5, size=(5, 1)))
        target = rng.integers(3, size=5)
        found = micro.apply(micro.CrossEntropy(target), small(ids))
        expected = torch.nn.functional.cross_entropy(model(torch.tensor(ids)), torch.tensor(target))
        assert found.array == pytest.approx(expected.item(), rel=1e-9)
        for loss, each in zip((found, expected), optimizers):
            each.zero_grad()
            loss.backward()
            each.step()


def test_it_imports_only_numpy_and_the_standard_library():
    nodes = list(ast.walk(ast.parse(FILE.read_text())))
    names = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    names |= {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
    assert names - sys.stdlib_module_names == {"numpy"}


def test_it_prints_what_the_tour_shows(example):
    out = example("micro.py").out
    assert out.count("test accuracy") == 2
    assert out in (FILE.parents[1] / "docs" / "tour.md").read_text()


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("grad * b, grad * a", "grad * b, grad * b"),
        ("pending.get(parent, 0) + part", "part"),
        ("grad * (predicted - one_hot)", "(predicted - one_hot)"),
        ("np.add.at(total, self.ids, grad)", "total[self.ids] += grad"),
        ("(1 - out**2)", "(1 - out)"),
    ],
)
def test_running_it_catches_a_students_change(right, wrong, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["micro.py"])
    with pytest.raises(RuntimeError, match="but the slope is"):
        exec(FILE.read_text().replace(right, wrong), {"__name__": "__main__"})


def test_a_file_that_it_cannot_read_is_named(write):
    with pytest.raises(SystemExit, match=r"train\.jsonl: need UTF-8"):
        micro.read(write("train.jsonl", '{"sentence": "fine"}'))


def test_both_models_learn_the_reviews(example, real_data):
    out = example("micro.py", "--data", real_data("rotten_tomatoes")).out
    scores = [float(score) for score in re.findall(r"test accuracy (\d+\.\d)%", out)]
    assert len(scores) == 2
    assert min(scores) >= 73
