"""Random programs of ops, views, edits, freezing and hooks give what they give in PyTorch."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_nlp
from tinygrad_nlp.autograd import gradcheck

# `a` and `b` are earlier tensors, and `c` is b brought to a's shape. `i` is a valid row of a.
OPS = [
    "a + c", "a * c", "a - 2 * c", "a * 1", "a.tanh()", "a.sin()", "a.clone()", "a.sum(0)",
    "a.softmax(-1)", "a.cumsum(0)", "a[[i, 0, i]]", "a + b.mean()", "torch.stack([a, c])[:, i]",
    "torch.cat([a, c])", "a.index_select(-1, torch.tensor([0, 0]))", "torch.zeros_like(a)",
    "a.detach() * 2",
]  # fmt: skip
VIEWS = [
    "a[i]", "a[i:]", "a[::2]", "a[..., -1]", "a[None]", "a.transpose(0, -1)", "a.view(-1)",
    "a.view(*a.shape, 1)", "a.squeeze()", "a[i, ..., None]", "a.expand(1, *a.shape)",
    "a.narrow(-1, 0, 1)", "a.permute(*range(1, a.ndim), 0)",
]  # fmt: skip
EDITS = [
    "a += c", "a *= 2", "a.mul_(c)", "a -= b.sum()", "a /= 2 + c * c", "a.zero_()", "a.copy_(c)",
    "a[i] += c[i]", "a[i] = c[0]", "a[i][...] = b.sum()", "a[..., 0] -= 3", "a[[i]] = c[:1]",
    "a[a > 0.1] = 0.5", "a[i] = a[0] * 2", "a.clamp_(min=-0.2)", "a.masked_fill_(c > 0.1, 1)",
    "a.view(-1).mul_(2)", "a.transpose(0, -1)[0] *= b.mean()", "a.pow_(2)",
    "torch.nn.functional.relu(a, inplace=True)",
]  # fmt: skip
HOOKS = [
    "a.register_hook(lambda grad: grad * 2)",
    "a.register_hook(lambda grad: grad.flip(0))",
    "a.retain_grad()",
]
FREEZING = [
    "leaf.requires_grad_(False)",
    "leaf.requires_grad_(True)",
    "leaf.requires_grad_(False).requires_grad_(True)",
]


def start(torch, seed):
    rng = np.random.default_rng(seed)
    return [torch.tensor(rng.normal(size=s), requires_grad=True) for s in [(3, 2), (2, 3, 2), 3]]


def first_tensors(torch, leaves):
    constant = torch.zeros(3, 3, dtype=torch.float64)
    return [leaves[0], leaves[0] * 1, leaves[1].transpose(0, 1) + 1, leaves[2] - 1, constant]


def run_line(torch, leaves, made, line):
    code, left, right, row = line
    a, b = made[left % len(made)], made[right % len(made)]
    # A new tensor, since PyTorch leaves an edit by overlapping memory undefined.
    c = b.flatten()[torch.arange(a.numel()) % b.numel()].view(a.shape)
    names = {"torch": torch, "a": a, "b": b, "c": c, "leaf": leaves[left % len(leaves)]}
    names["i"] = row % len(a) if a.ndim else 0
    if code in OPS or code in VIEWS:
        made.append(eval(code, names))
        made[-1].is_a_view = code in VIEWS
    elif code not in HOOKS or not getattr(a, "is_a_view", False):  # on those, PyTorch can crash
        exec(code, names)


def run(torch, leaves, program):
    made = first_tensors(torch, leaves)
    for line in program:
        run_line(torch, leaves, made, line)
    # Each is weighted in its own way, and none is read by a rule, so every edit is seen.
    weights = [torch.arange(x.numel()).view(x.shape).double().cos() for x in made]
    return made, sum((x * w + at).sin().sum() for at, (x, w) in enumerate(zip(made, weights)))


def valid_program(pytorch, seed, kinds):
    """Lines are drawn one by one, and kept if PyTorch can still run the program backward."""
    rng, program = random.Random(seed), []
    for _ in range(14):
        line = rng.choice(rng.choice(kinds)), *(rng.randrange(1000) for _ in range(3))
        try:
            run(pytorch, start(pytorch, seed), [*program, line])[1].backward()
        except (RuntimeError, IndexError):
            continue
        program.append(line)
    return program


def outcome(torch, seed, program, order):
    leaves = start(torch, seed)
    made, loss = run(torch, leaves, program)
    if order == 2:
        loss.backward(create_graph=True)
        grads = [x.grad for x in leaves if x.grad is not None and x.grad.requires_grad]
        sum((grad.sin().sum() for grad in grads), loss * 0).backward()
    else:
        loss.backward()
    grads = [torch.zeros_like(x) if x.grad is None else x.grad for x in leaves + made]
    return [x.detach().numpy() for x in made + grads]


seeds = st.integers(0, 2**32 - 1)


@pytest.mark.filterwarnings("ignore:The .grad attribute", "ignore:Using backward")
@pytest.mark.filterwarnings("error:view\\(\\) had to copy")
@pytest.mark.parametrize(
    ("kinds", "order"),
    [
        ([OPS, VIEWS, EDITS], 1),
        ([VIEWS, EDITS, EDITS], 2),
        ([OPS, VIEWS, EDITS, HOOKS + FREEZING], 1),
        ([OPS, VIEWS, EDITS, HOOKS + FREEZING], 2),
    ],
    ids=["edits", "edits twice", "hooks and freezing", "hooks and freezing twice"],
)
@given(seed=seeds)
@settings(max_examples=2 * settings().max_examples)
def test_values_and_gradients_match_pytorch(pytorch, kinds, order, seed):
    program = valid_program(pytorch, seed, kinds)
    theirs = outcome(pytorch, seed, program, order)
    for ours, expected in zip(outcome(tinygrad_nlp, seed, program, order), theirs, strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-8, atol=1e-10, err_msg=str(program))


@pytest.mark.filterwarnings("ignore:view\\(\\) had to copy")
@given(seed=seeds)
def test_whatever_runs_here_matches_finite_differences(seed):
    """This covers programs that PyTorch refuses, and needs no PyTorch."""
    rng, program, leaves = random.Random(seed), [], start(tinygrad_nlp, seed)
    smooth = [
        code for code in OPS + VIEWS + 2 * EDITS if "detach" not in code and "relu" not in code
    ]
    for _ in range(10):
        line = rng.choice(smooth), *(rng.randrange(1000) for _ in range(3))
        try:
            run(tinygrad_nlp, leaves, [*program, line])[1].backward()
        except (RuntimeError, IndexError):
            continue
        program.append(line)
    assert gradcheck(lambda *xs: run(tinygrad_nlp, xs, program)[1], leaves, rtol=1e-5), program
