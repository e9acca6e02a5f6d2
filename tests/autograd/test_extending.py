"""Users' own ops, hooks, and gradients of gradients."""

import weakref

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import explain, nn
from tinygrad_nlp.autograd import Function, Op, apply, grad, gradcheck, gradgradcheck
from tinygrad_nlp.autograd.function import once_differentiable


@pytest.fixture
def x():
    return torch.tensor([0.5, -1.5, 2.0], requires_grad=True)


class ScaledCube(Function):
    @staticmethod
    def forward(ctx, x, scale):
        ctx.save_for_backward(x)
        ctx.scale = scale
        return scale * x**3

    @staticmethod
    def backward(ctx, upstream):
        (x,) = ctx.saved_tensors
        return upstream * ctx.scale * 3 * x**2, None


class ExpAndTotal(Function):
    @staticmethod
    def forward(x):
        return x.exp(), x.argmax(), x.sum()

    @staticmethod
    def setup_context(ctx, inputs, outputs):
        ctx.exp = outputs[0]

    @staticmethod
    def backward(ctx, of_exp, of_argmax, of_total):
        return of_exp * ctx.exp + of_total


@pytest.mark.parametrize("function", [lambda x: ScaledCube.apply(x, 2), ExpAndTotal.apply])
def test_a_function_has_first_and_second_derivatives(x, function):
    assert gradcheck(function, [x])
    assert gradgradcheck(function, [x])


def test_a_function_shows_up_under_its_own_name(x):
    y = ScaledCube.apply(x, 2)
    assert y.grad_fn.name() == "ScaledCubeBackward"
    assert explain.check_rules(y) == []
    _, step = explain.backward_steps(y.sum())
    assert "ctx.saved_tensors" in step.source


def test_a_function_notices_edits_of_what_it_saved_and_no_others(x):
    y = ScaledCube.apply(x, 2)
    y += 1
    y.sum().backward(retain_graph=True)
    x.detach().add_(1)
    with pytest.raises(RuntimeError, match="inplace"):
        y.sum().backward()


def test_a_wrong_function_is_found(x, monkeypatch):
    monkeypatch.setattr(ScaledCube, "backward", lambda ctx, upstream: (upstream, None))
    assert [wrong.op for wrong in explain.check_rules(ScaledCube.apply(x, 2))] == ["ScaledCube"]
    monkeypatch.setattr(ScaledCube, "backward", lambda ctx, upstream: upstream)
    with pytest.raises(RuntimeError, match="1 gradients for 2"):
        ScaledCube.apply(x, 2).sum().backward()


class CachedSin(Op):
    def forward(self, x):
        self.slope = np.cos(x)
        return np.sin(x)

    def backward(self, grad, out, x):
        return (grad * self.slope,)


class DeclaredSin(CachedSin):
    first_order_only = True


class SavedSin(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x.cos())
        return x.sin()

    @staticmethod
    def backward(ctx, upstream):
        return upstream * ctx.saved_tensors[0]


class OnceSin(SavedSin):
    backward = staticmethod(once_differentiable(lambda ctx, up: SavedSin.backward(ctx, up)))


@pytest.mark.parametrize(
    "sin",
    [
        lambda x: apply(CachedSin(), x),
        lambda x: apply(DeclaredSin(), x),
        SavedSin.apply,
        OnceSin.apply,
    ],
)
def test_a_rule_that_reuses_forwards_work_refuses_second_order(x, sin):
    assert gradcheck(sin, [x])
    with pytest.raises(RuntimeError, match="Sin is first-order only"):
        grad(sin(x).sum(), x, create_graph=True)


def test_a_rule_that_cannot_be_recorded_says_so(x):
    class Sinh(Op):
        def forward(self, x):
            return np.sinh(x)

        def backward(self, grad, out, x):
            return (grad * np.cosh(x),)

    with pytest.raises(RuntimeError, match=r"Sinh.backward cannot be differentiated.*np.cosh"):
        grad(apply(Sinh(), x).sum(), x, create_graph=True)


def test_derivatives_of_any_order():
    x = torch.tensor(2.0, requires_grad=True)
    found, y = [], x**4
    for _ in range(4):
        (y,) = grad(y, x, create_graph=True)
        found.append(y.item())
    assert found == [32, 48, 48, 24]
    assert x.grad is None


def test_a_hessian_vector_product_matches_pytorch(pytorch):
    def product(torch):
        rng, F = np.random.default_rng(0), torch.nn.functional
        weights = [torch.tensor(rng.normal(size=s), requires_grad=True) for s in [(5, 3), (2, 3)]]
        pooled = F.embedding(torch.tensor([[1, 1, 4], [0, 2, 1]]), weights[0]).mean(1)
        loss = F.cross_entropy(F.linear(pooled.tanh(), weights[1]), torch.tensor([0, 1]))
        grads = torch.autograd.grad(loss, weights, create_graph=True)
        sum((g * torch.tensor(rng.normal(size=tuple(g.shape)))).sum() for g in grads).backward()
        return np.concatenate([weight.grad.numpy() for weight in weights])

    np.testing.assert_allclose(product(torch), product(pytorch), atol=1e-14)


def test_hooks_see_the_total_may_replace_it_and_can_be_removed(x):
    seen, hidden = [], x * 1
    hidden.register_hook(lambda gradient: seen.append(gradient.tolist()))
    handle = hidden.register_hook(lambda gradient: gradient * 10)
    x.register_hook(lambda gradient: gradient + 1)
    loss = (hidden + hidden).sum()
    assert grad(loss, x, create_graph=True)[0].tolist() == [21, 21, 21]
    handle.remove()
    loss.backward()
    assert x.grad.tolist() == [3, 3, 3]
    assert seen == [[2, 2, 2]] * 2


def test_a_hook_that_edits_its_gradient_affects_no_other(x):
    other = torch.ones(3, requires_grad=True)
    x.register_hook(lambda gradient: gradient.mul_(2))
    (x + other).sum().backward()
    assert (x.grad.tolist(), other.grad.tolist()) == ([2, 2, 2], [1, 1, 1])


def test_a_hook_keeps_a_sparse_gradient_sparse():
    layer = nn.Embedding(4, 2, sparse=True)
    layer.weight.register_hook(lambda gradient: gradient.mul_(3))
    layer(torch.tensor([1])).sum().backward()
    assert layer.weight.grad.values().tolist() == [[3, 3]]


def test_editing_an_outside_tensor_that_a_function_saved_is_caught():
    scale = torch.ones(2)

    class Scale(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(scale)
            return x * scale

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.saved_tensors[0]

    y = Scale.apply(torch.ones(2, requires_grad=True))
    scale.zero_()
    with pytest.raises(RuntimeError, match=r"ScaleBackward needs its saved tensor 0.*inplace"):
        y.sum().backward()


@pytest.mark.parametrize("misspelt", [("input",), ("X",), "value"])
def test_a_misspelt_name_in_reads_stands_for_every_argument(misspelt):
    class Square(torch.autograd.Op):
        reads = misspelt

        def forward(self, x):
            return x * x

        def backward(self, grad, out, x):
            return (2 * x * grad,)

    x = torch.tensor([1.0, 2.0], requires_grad=True) * 1
    y = torch.autograd.apply(Square(), x)
    x += 10
    with pytest.raises(RuntimeError, match="inplace"):
        y.sum().backward()


class EditsGrad(torch.autograd.Op):
    def forward(self, x):
        return np.maximum(x, 0)

    def backward(self, grad, out, x):
        grad[x <= 0] = 0
        return (grad,)


class EditsOutput(EditsGrad):
    def backward(self, grad, out, x):
        out[out > 0] = 1
        return (grad * out,)


class EditsInput(EditsGrad):
    def forward(self, x):
        x[x <= 0] = 0
        return x.copy()


@pytest.mark.parametrize(
    ("op", "in_gradcheck", "in_check_rules"),
    [
        (EditsGrad, "EditsGrad.backward edits its argument grad", "its argument grad"),
        (EditsOutput, "EditsOutput.backward edits its argument out", "its argument out"),
        (EditsInput, "a forward rule edits input 0", "forward edits its argument x"),
    ],
)
def test_the_checks_name_a_rule_that_edits_its_arguments(op, in_gradcheck, in_check_rules):
    x = torch.tensor([-1.0, 2.0, -3.0], requires_grad=True)
    with pytest.raises(torch.autograd.GradcheckError, match=in_gradcheck):
        torch.autograd.gradcheck(lambda x: torch.autograd.apply(op(), x), [x])
    (wrong,) = torch.explain.check_rules(torch.autograd.apply(op(), x * 1).sum())
    assert in_check_rules in wrong.problem


def test_one_op_can_serve_twice():
    op, a, b = torch.ops.arithmetic.Mul(), *(torch.ones((), requires_grad=True) for _ in range(2))
    (torch.autograd.apply(op, a, b) + torch.autograd.apply(op, a, torch.tensor(5.0))).backward()
    assert (a.grad.item(), b.grad.item()) == (6, 1)


@pytest.mark.parametrize("keep", [np.exp, lambda x: {"parts": (x,)}])
def test_a_cache_is_found_in_a_container_or_where_it_looks_like_a_mask(keep):
    class Cached(EditsGrad):
        def forward(self, x):
            self.kept = keep(x)
            return np.exp(x)

    x = torch.zeros(1, requires_grad=True)
    with pytest.raises(RuntimeError, match=r"forward keeps self\.kept"):
        torch.autograd.apply(Cached(), x).backward(create_graph=True)


class Cubed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.parts = {"x": [x]}
        return x**3

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.parts["x"]
        return 3 * x * x * grad if x.requires_grad else None


def test_a_function_may_keep_its_input_in_a_container():
    x = torch.randn(3, requires_grad=True)
    assert torch.autograd.gradcheck(Cubed.apply, [x])
    assert torch.autograd.gradgradcheck(Cubed.apply, [x])


class Doubled(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: 2 * x)
    backward = staticmethod(lambda ctx, grad: 2 * grad)


@pytest.mark.parametrize("function", [Cubed, Doubled])
def test_backward_frees_what_a_function_holds(function):
    h = torch.ones(2, requires_grad=True) + 1
    loss, array = function.apply(h).sum(), weakref.ref(h.array)
    del h
    loss.backward()
    assert array() is None
