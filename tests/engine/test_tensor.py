"""What a Tensor does besides gradients: dtypes, constructors, conversions and printing."""

import copy
import itertools
import operator
import pickle
import subprocess
import sys

import numpy as np
import pytest

import tinygrad_nlp as torch

# Each is evaluated with `torch` as this package and as PyTorch.
EXPRESSIONS = """
torch.tensor([1, 2.5])
torch.tensor([[True], [False]])
torch.tensor([])
torch.tensor(np.arange(3.0))
torch.tensor([np.float64(1), np.float64(2)])
torch.tensor([torch.tensor(1.0), torch.tensor(2.0)])
torch.tensor([torch.tensor([1]), torch.tensor([2])])
torch.tensor(range(3))
torch.tensor([1.9, -1.9], dtype=torch.long)
torch.tensor([2**62 + 1])
torch.Tensor([1, 2])
torch.Tensor(2, 3).zero_()
torch.as_tensor(np.ones(2, np.int32))
torch.zeros(2, 3)
torch.zeros(())
torch.ones(size=(2,), dtype=torch.bool)
torch.full((2,), 7)
torch.full_like(torch.ones(2), 7)
torch.ones_like(torch.arange(2))
torch.arange(5)
torch.arange(1, 2, 0.25)
torch.arange(torch.tensor(3), dtype=torch.float)
torch.linspace(0, 1, 5)
torch.eye(2, 3)
torch.randint(1, (2,))
torch.randint(3, 4, size=(2,))
torch.randint(high=1, size=(2,))
torch.randperm(5).sort().values
torch.rand(2, dtype=torch.double) * 0
torch.randn_like(x) * 0
x > 2
(x == 2) | ~(x != 5) & (x <= 5)
(x > 2).sum()
(x > 2).float().mean(0)
(x > 2).any(1)
(x > 2).all()
x.argmax()
x.argmin(1, keepdim=True)
torch.tensor([1, 3, 3, 0]).argsort(descending=True)
x.long().sqrt()
x.long().clamp(min=1.5)
x.long() ** 2
2 - x
2 / x
2 ** x.long()
x.var(False)
x.std(1, False, True)
x.max(x.T.reshape(2, 3))
torch.max(x, dim=1)[1]
torch.tensor(3.0).max(0).values
torch.cat([torch.tensor([]), x])
torch.cat([x.long(), x], -1)
torch.where(x > 2, 1.0, 0)
torch.where(x > 2, x, 0)
torch.zeros(0, 3).mean(0)
torch.full((2,), -np.inf).logsumexp(0)
torch.zeros(2).log()
x.masked_fill(x > 2, -np.inf).softmax(1)
x[torch.tensor(1)]
x[[]]
x[[True, False]]
x[:, torch.tensor([True, False, True])]
x[range(2), torch.tensor([2, 0])]
torch.arange(24).view(2, 3, 4)[0, :, [1, 2]]
torch.arange(24).view(2, 3, 4)[torch.tensor([True, False]), ..., 1]
torch.nn.functional.one_hot(torch.tensor([[2, 0]]))
torch.nn.functional.one_hot(torch.tensor(1), 4)
x.sum(axis=0, keepdims=True)
x.max(axis=1, keepdims=True).indices
x.var(axis=1) + x.logsumexp(axis=1) + x.amin(axis=1) + x.argmin(axis=1)
x.softmax(axis=0) + x.log_softmax(axis=1) + x.cumsum(axis=0) + x.argsort(axis=0)
torch.cat([x, x], axis=1)[None].squeeze(axis=0)
torch.stack([x, x], axis=1)
x[0, 1].flip(0)
x[0, 1].sort().values
x[0, 1].topk(1).indices
x[0, 1].index_select(0, torch.tensor([0]))
x[0, 1].index_add(0, torch.tensor([0]), x[1, 1])
x[0, 1].scatter(0, torch.tensor(0), 7.0)
x[0, 1].nonzero(as_tuple=True)[0]
(x > 2).sign()
(x - 2).sign()
""".strip().splitlines()


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression_matches_pytorch(pytorch, expression):
    def evaluate(library):
        x = library.tensor([[1.0, 2.0, 3.0], [6.0, 5.0, 4.0]])
        return eval(expression, {"torch": library, "np": np, "x": x}).numpy()

    np.testing.assert_allclose(evaluate(torch), evaluate(pytorch), rtol=1e-6, strict=True)


@pytest.mark.parametrize("operation", [operator.add, operator.mul, operator.truediv])
def test_promotion_matches_pytorch(pytorch, operation):
    def dtypes(library):
        names = ["bool", "uint8", "int8", "int32", "int64", "float16", "float32", "float64"]
        tensors = [library.ones(s, dtype=getattr(library, n)) for n in names for s in [(), (1,)]]
        pairs = itertools.product(tensors, [*tensors, 2, 2.5, np.float64(2), np.int64(2)])
        return [operation(a, b).numpy().dtype for a, b in pairs]

    assert dtypes(torch) == dtypes(pytorch)


def test_float64_does_not_creep_in():
    floats, integers = torch.ones(2), torch.tensor([1, 2])
    results = [floats / integers, integers / integers, floats * np.float64(2)]
    assert [result.dtype for result in results] == [torch.float32] * 3


@pytest.mark.parametrize("left", [np.float32(3), np.array([3], np.float32)])
def test_numpy_on_the_left_stays_in_the_graph(left):
    x = torch.ones(1, requires_grad=True)
    (left * x).backward()
    assert x.grad.item() == 3


@pytest.mark.parametrize(
    ("tensor", "text"),
    [
        (torch.tensor([1.0, 2.0], requires_grad=True), "tensor([1., 2.], requires_grad=True)"),
        (
            torch.tensor([[0.5, -1], [2, 3]]),
            "tensor([[ 0.5000, -1.0000],\n        [ 2.0000,  3.0000]])",
        ),
        (torch.tensor(1e-8), "tensor(1.0000e-08)"),
        (torch.tensor([1], dtype=torch.int32), "tensor([1], dtype=torch.int32)"),
        (torch.tensor([True]), "tensor([True])"),
        (torch.zeros(0, 2), "tensor([], size=(0, 2))"),
    ],
)
def test_repr(tensor, text):
    assert repr(tensor) == text


def test_python_protocols():
    x = torch.tensor([1.5, 2.5])
    assert f"{x[0]:.2f} {x[1]}" == "1.50 2.5"
    assert (len(x), [float(item) for item in x], 2.5 in x) == (2, [1.5, 2.5], True)
    assert "abc"[torch.tensor(1)] == "b"
    assert {x: 1}[x] == 1
    assert (x == None) is False  # noqa: E711
    assert np.exp(x).shape == (2,)
    with pytest.raises(RuntimeError, match="not one number"):
        bool(x)


def test_from_numpy_shares_memory_and_tensor_copies():
    array = np.zeros(1)
    shared, copied = torch.from_numpy(array), torch.tensor(array)
    array[0] = 1
    assert (shared.item(), copied.item()) == (1, 0)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_a_leaf_of_its_own(duplicate):
    x = torch.ones(2, requires_grad=True)
    twin = duplicate(x)
    twin.sum().backward()
    assert (twin.grad.tolist(), x.grad) == ([1, 1], None)


def test_the_same_seed_gives_the_same_numbers():
    def draw(seed):
        torch.manual_seed(seed)
        return torch.randn(3).tolist()

    assert draw(1) == draw(1) != draw(2)
    assert torch.randn(3, generator=torch.Generator().manual_seed(1)).tolist() == draw(1)


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda x: x + torch.ones(4), RuntimeError, r"Add got input of shape \(2, 3\) and \(4,\)"),
        (lambda x: x @ x, RuntimeError, r"MatMul got input of shape \(2, 3\) and \(2, 3\)"),
        (lambda x: x @ x.T.double(), RuntimeError, "one dtype"),
        (lambda x: x.view(4), RuntimeError, r"Reshape.*\(2, 3\)"),
        (lambda x: x.sum(2), IndexError, "expected -2 to 1, got 2"),
        (lambda x: x[2], IndexError, "index 2 is out of bounds"),
        (lambda x: x[x], IndexError, "integers or booleans"),
        (lambda x: x.gather(1, torch.tensor([[-1]])), IndexError, "index -1"),
        (lambda x: x.masked_fill(x, 0), RuntimeError, "boolean"),
        (lambda x: x.long().mean(), RuntimeError, r"\.float\(\)"),
        (lambda x: x.to("cuda"), RuntimeError, "CPU only"),
        (lambda x: x + "1", TypeError, "got str"),
        (lambda x: torch.tensor([[1], [1, 2]]), ValueError, "equal length"),
        (lambda x: torch.tensor(["a"]), TypeError, "booleans, integers or floats"),
        (lambda x: x.topk(1, wrong=1), TypeError, r"\.topk\(\) got an unexpected"),
        (lambda x: x.add_(), TypeError, r"\.add_\(\) missing"),
        (lambda x: x.float(1), TypeError, r"\.float\(\) takes"),
        (lambda x: x.softmax(), TypeError, r"^Tensor\.softmax\(\) needs"),
        (lambda x: x.sum(0, axis=1), TypeError, "both dim and axis"),
        (lambda x: torch.zeros(1, layout=0), TypeError, "layout"),
    ],
)
def test_errors_name_the_cause(action, error, message):
    with pytest.raises(error, match=message):
        action(torch.ones(2, 3))


def test_importing_the_package_loads_numpy_alone():
    program = (
        "import sys; before = set(sys.modules); import tinygrad_nlp;"
        "new = {name.split('.')[0] for name in set(sys.modules) - before};"
        "print(*new - sys.stdlib_module_names)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {name for name in loaded if "cython" not in name} == {"numpy", "tinygrad_nlp"}


@pytest.mark.parametrize(
    "source",
    [
        "x.index_add(0, ids, ones(1, 3))",
        "x.index_add(0, ids, ones(3))",
        "x.long().index_add(0, ids, ones(2, 3) / 2)",
        "x.index_select(0, ids[None])",
        "x.scatter(1, ids[:, None], ones(1, 3))",
        "x.repeat(-1, 1)",
        "F.max_pool1d(x, 2, padding=2)",
        "F.avg_pool1d(x, 3, padding=2)",
        "F.max_pool1d(x, 2, padding=-1)",
        "F.conv1d(x, ones(4, 2, 1), ones(1))",
        "F.conv1d(x, ones(4, 2, 1), padding=-1)",
        "F.pad(x, (1, 1, 1))",
        "F.layer_norm(x, [3], ones(1))",
        "F.binary_cross_entropy_with_logits(x[0], x[0], pos_weight=ones(3, 1))",
        "F.binary_cross_entropy(x, x, ones(2, 2, 3))",
        "F.scaled_dot_product_attention(x, x, x, ones(5, 2, 2))",
        "F.cross_entropy(x[:, :1], ids[:, None])",
        "F.cross_entropy(x[0, :2], ids)",
        "F.cross_entropy(x, x.long())",
    ],
)
def test_shapes_that_pytorch_refuses_are_refused(pytorch, source):
    for library in torch, pytorch:
        names = {"F": library.nn.functional, "ones": library.ones}
        with pytest.raises((RuntimeError, IndexError)):
            eval(source, {**names, "x": library.ones(2, 3), "ids": library.tensor([1, 0])})


def test_one_hot_rows_need_no_cast():
    x, ids, F = torch.randn(2, 3), torch.tensor([2, 0]), torch.nn.functional
    assert torch.allclose(F.cross_entropy(x, F.one_hot(ids)), F.cross_entropy(x, ids))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_model_shares_nothing_with_a_snapshot_copied_with_it(duplicate):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
    model[1].weight = model[0].weight
    copied = duplicate({"model": model, "best": model.state_dict()})
    torch.nn.init.zeros_(copied["model"][0].weight)
    assert torch.equal(copied["best"]["0.weight"], model[0].weight)
    assert not copied["model"][1].weight.any()


def test_methods_and_views_can_be_pickled():
    base = torch.ones(2, 3, requires_grad=True) * 2
    view, *methods = pickle.loads(
        pickle.dumps([base[0], torch.tanh, torch.clip, torch.Tensor.long])
    )
    assert (view.tolist(), view.is_leaf) == ([2, 2, 2], True)
    assert methods == [torch.tanh, torch.clip, torch.Tensor.long]


@pytest.mark.parametrize("left", [(2, 3), (5, 2, 3)])
def test_a_product_that_does_not_fit_names_the_shapes_as_given(left):
    with pytest.raises(RuntimeError, match="as many columns as the second has rows") as caught:
        torch.ones(left) @ torch.ones(4, 6)
    assert f"MatMul got input of shape {left} and (4, 6)" in str(caught.value)


def test_a_product_of_vectors_speaks_of_lengths():
    with pytest.raises(RuntimeError, match="same length"):
        torch.ones(3) @ torch.ones(4)
