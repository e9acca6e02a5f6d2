"""What public course programs needed: complex rotary positions, L-BFGS, and a few names."""

import copy

import numpy as np
import pytest

import tinygrad_nlp
from tinygrad_nlp.compat.lbfgs import LBFGS


@pytest.mark.parametrize(
    "expression",
    [
        "z * turns",
        "turns[None] * z * z",
        "z[:, 1:] * turns[1:3].view(1, 2, 4)",
        "z[..., 0].unsqueeze(-1) * turns.unsqueeze(0).to('cpu')",
        "z.reshape((-1, 4)) * turns[torch.tensor([2, 0, 0, 1, 2, 2])]",
        "angles * z * 2",
        "z * torch.complex(angles.cos(), angles[0].sin())",
        "z.mul(turns.detach())",
        "z[angles.expand(z.shape) > 0] * turns[0, 0].imag * z.real.sum()",
    ],
)
def test_complex_products_have_pytorchs_values_and_gradients(pytorch, expression):
    def results(torch):
        rng = np.random.default_rng(0)
        x, lengths, angles = leaves = [
            torch.tensor(rng.normal(size=shape), dtype=torch.float32, requires_grad=True)
            for shape in [(2, 3, 4, 2), (4,), (3, 4)]
        ]
        names = {"torch": torch, "angles": angles}
        names |= {"z": torch.view_as_complex(x), "turns": torch.polar(lengths.exp(), angles)}
        product = eval(expression, names)
        pairs = torch.view_as_real(product)
        weights = torch.tensor(rng.normal(size=pairs.shape), dtype=torch.float32)
        ((pairs * weights).sum() + sum(leaf.sum() for leaf in leaves)).backward()
        sizes = [*product.shape, product.ndim, product.size(-1), product.numel()]
        return [np.array(sizes), pairs.detach().numpy(), *(leaf.grad.numpy() for leaf in leaves)]

    for ours, theirs in zip(results(tinygrad_nlp), results(pytorch), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5, strict=True)


def test_complex_views_share_their_memory():
    x = tinygrad_nlp.zeros(2, 2)
    tinygrad_nlp.view_as_real(tinygrad_nlp.view_as_complex(x)[1])[0] = 5
    assert x.tolist() == [[0, 0], [5, 0]]


def test_a_module_keeps_a_complex_buffer_through_casts_and_copies():
    torch = tinygrad_nlp
    model = torch.nn.Linear(1, 1)
    model.register_buffer("turns", torch.view_as_complex(torch.tensor([[1.0, 2]])), False)
    twin = copy.deepcopy(model.to("cpu").double())
    assert twin.turns.dtype == torch.complex64
    assert torch.view_as_real(twin.turns).tolist() == [[1, 2]]
    assert list(twin.state_dict()) == ["weight", "bias"]


@pytest.mark.parametrize(
    "line",
    [
        "z + z",
        "x - z",
        "x.mul(z)",
        "x.mul_(z)",
        "z *= z",
        "z[0] = 1",
        "x[:] = z",
        "z.abs()",
        "z.sum()",
        "z.float()",
        "z.to(torch.float32)",
        "z.detach().numpy()",
        "z.backward()",
        "torch.exp(z)",
    ],
)
def test_any_other_use_of_a_complex_tensor_is_refused(line):
    torch = tinygrad_nlp
    z = torch.view_as_complex(2 * torch.ones(3, 2, requires_grad=True))
    names = {"torch": torch, "x": torch.ones(3), "z": z}
    with pytest.raises(NotImplementedError, match="view_as_real"):
        exec(line, names)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("torch.view_as_complex(torch.ones(2, 3))", "size 2"),
        ("torch.view_as_complex(torch.ones(2).half())", "float32"),
        ("torch.view_as_real(torch.ones(2))", "needs a complex tensor"),
        ("torch.nn.MultiheadAttention(4, 2, add_bias_kv=True)", "not supported"),
        ("torch.nn.MultiheadAttention(4, 2, add_zero_attn=True)", "not supported"),
        ("LBFGS([torch.ones(1)], line_search_fn='strong_wolfe').step(None)", "not supported"),
        ("LBFGS([{'params': torch.ones(1)}, {'params': torch.ones(1)}])", "one group"),
    ],
)
def test_bad_arguments_are_explained(line, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        eval(line, {"torch": tinygrad_nlp, "LBFGS": LBFGS})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lr": 0.3, "max_iter": 4, "history_size": 2},
        {"max_eval": 3},
        {"tolerance_grad": 1e-2},
        {"tolerance_change": 1e-3},
    ],
)
def test_lbfgs_takes_pytorchs_steps_and_resumes_from_its_state(pytorch, options):
    def losses(torch, optimizer_class):
        rng = np.random.default_rng(0)
        x, labels = torch.tensor(rng.normal(size=(30, 4))), torch.tensor(rng.integers(3, size=30))
        weight, bias, unused = parameters = [
            torch.zeros(shape, dtype=torch.float64, requires_grad=True) for shape in [(4, 3), 3, 2]
        ]
        seen = []

        def closure():
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(x @ weight + bias, labels)
            loss.backward()
            seen.append(loss.item())
            return loss

        optimizer = optimizer_class(parameters, **options)
        for _ in range(3):
            seen.append(optimizer.step(closure).item())
            saved = optimizer.state_dict()
            optimizer = optimizer_class(parameters)
            optimizer.load_state_dict(saved)
        assert unused.tolist() == [0, 0]
        return seen

    ours, theirs = losses(tinygrad_nlp, LBFGS), losses(pytorch, pytorch.optim.LBFGS)
    assert theirs[-1] < theirs[0]
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, strict=True)


def test_names_that_scripts_set_up_with(python, tmp_path):
    (tmp_path / "script.py").write_text(
        """
import torch, torch._dynamo
from torch.optim import LBFGS
torch._dynamo.config.suppress_errors = True
torch.set_default_tensor_type(torch.BFloat16Tensor)
layer = torch.nn.MultiheadAttention(4, 2, add_bias_kv=False)
assert type(layer.out_proj) is torch.nn.modules.linear.NonDynamicallyQuantizableLinear
print(layer.in_proj_weight.dtype, torch.BFloat16Tensor([1.5]).tolist())
"""
    )
    done = python("-m", "tinygrad_nlp", "run", "script.py")
    assert done.out.strip() == "float32 [1.5]"
    assert done.err.count("computes in float32") == 1


def test_a_script_with_complex_variables_can_be_recorded(python, tmp_path):
    (tmp_path / "script.py").write_text(
        """
import torch
x = torch.ones(3, 2, requires_grad=True)
turns = torch.polar(torch.ones(3), torch.arange(3.0))
turned = torch.view_as_complex(x) * turns
assert turned.requires_grad and not turns.requires_grad and len(turns) == 3
torch.view_as_real(turned).sum().backward()
"""
    )
    python("-m", "tinygrad_nlp", "run", "--html", "page.html", "script.py")
    assert "turned" in (tmp_path / "page.html").read_text("utf-8")


def test_loss_functions_take_the_old_way_to_choose_a_reduction(run):
    done = run(
        """
import pickle, torch, torch.nn.functional as F
x, y = torch.zeros(2), torch.tensor([1.0, 3.0])
mse_loss = pickle.loads(pickle.dumps(F.mse_loss))
print(mse_loss(x, y), mse_loss(x, y, size_average=False), mse_loss(x, y, reduce=False))
"""
    )
    assert done.out == "tensor(5.) tensor(10.) tensor([1., 9.])\n", done.err
