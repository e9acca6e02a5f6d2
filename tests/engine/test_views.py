"""Tracked edits of views. test_random_programs.py tries them in every combination."""

import gc
import tracemalloc
import weakref

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import explain
from tinygrad_nlp.autograd import Function, gradcheck, gradgradcheck
from tinygrad_nlp.engine import scattered, views, writes
from tinygrad_nlp.ops import indexing

EDITS = [
    "h[1] += v",
    "h[1][2] = v[0]",
    "h.view(-1).mul_(v[0])",
    "h[:, 0] -= 1e9; h = h.softmax(1) * v",
    "h.T[[2, 0]] = v[:2]",
    "wide = h[0].expand(4, 3); h *= v; h = wide",
    "back = h[::-1, ::-2]; back *= v[:2]",
    "a, b = h.unbind(); a += v; b += a",
    "flat = h.view(-1); h[0] = v; flat[4] += v[1]; h = flat[[0, 4, 4]] + flat[:3]",
    "one = h.sum(); same = one[None]; same[0] *= v[0]; h = one + same",
    "one = h.sum(); one[None][:0] = v[0]; h = one.expand(2)",
    "z = h.new_zeros(2, 3); row = z[1]; z[:] = h * v; h = row",
    "z = h.new_zeros(4, 6)[::-2, ::2].detach(); z[1][1:] += v[1:]; h = z * h",
    "z = h.new_zeros(1, 3); part = z[0, 1:]; z.squeeze_(0); part += v[1:]; h = z + h",
]


def leaf(data):
    return torch.tensor(data, dtype=torch.float32, requires_grad=True)


@pytest.mark.parametrize("source", EDITS)
def test_edits_match_finite_differences_to_the_second_order(source):
    def edited(x, v):
        names = {"h": x * 1, "v": v}
        exec(source, names)
        return names["h"].sin()

    inputs = torch.randn(2, 3, requires_grad=True), torch.randn(3, requires_grad=True)
    assert gradcheck(edited, inputs, atol=1e-7, rtol=1e-6)
    assert gradgradcheck(edited, inputs, atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("twin", [writes.IndexPut, writes.IndexAdd])
@pytest.mark.parametrize("index", [(1,), (slice(None), [2, 0]), (np.eye(2, 3, dtype=bool),)])
def test_the_rules_of_edits_are_the_textbook_ones(twin, index):
    grad = np.arange(6.0).reshape(2, 3)
    arguments = grad, grad, grad, grad[index]
    expected = getattr(indexing, twin.__name__)(index).backward(*arguments)
    np.testing.assert_equal(
        list(map(scattered.as_dense, twin(index).backward(*arguments))), expected
    )


def test_hooks_and_retained_gradients_see_each_version():
    h, seen = leaf([[1, 2], [3, 4]]) * 1, []
    row = h[0]
    row.retain_grad()
    h.retain_grad()
    h.register_hook(seen.append)
    h[1] = 0
    h.register_hook(seen.append)
    row *= 3
    (h.sum() + row.sum()).backward()
    assert [grad.tolist() for grad in seen] == [[[6, 6], [1, 1]], [[6, 6], [0, 0]]]
    assert (h.grad.tolist(), row.grad.tolist()) == ([[2, 2], [1, 1]], [1, 1])


def test_the_stepper_and_the_checks_follow_edits():
    x = leaf([1, 2])
    h = x * 1
    h[0] *= 3
    h[1] = 7
    loss = h.sum()
    assert explain.check_rules(loss) == []
    puts = [step for step in explain.backward_steps(loss) if step.op == "IndexPut"]
    assert [step.upstream.tolist() for step in puts] == [[1, 1], [1, 0], [1, 0]]
    assert x.grad.tolist() == [3, 0]


def test_a_view_made_under_no_grad_cannot_follow_an_edit():
    h = leaf([1, 2]) * 1
    with torch.no_grad():
        first = h[0]
    with pytest.raises(RuntimeError, match="made under no_grad"):
        first.mul_(2)
    h *= 2
    with pytest.raises(RuntimeError, match="made under no_grad"):
        first.backward()


def test_a_view_that_became_a_leaf_is_one():
    w = torch.zeros(4).view(2, 2).requires_grad_()
    for part in w, w[0]:
        with pytest.raises(RuntimeError, match="in-place"):
            part += 1
    w[0].sum().backward()
    assert w.grad.tolist() == [[1, 1], [0, 0]]


def test_a_view_of_memory_that_its_base_has_left_is_on_its_own():
    base, v = torch.zeros(2, 2), leaf([1, 2])
    row = base[0]
    base.data = torch.ones(3)
    row += v
    assert (base.requires_grad, base.tolist(), row.tolist()) == (False, [1, 1, 1], [1, 2])


def test_an_edit_does_not_skip_the_rule_of_a_function_that_returns_its_input():
    class Reverse(Function):
        forward = staticmethod(lambda ctx, x: x.view_as(x))
        backward = staticmethod(lambda ctx, grad: -grad)

    x = leaf([1, 2])
    y = Reverse.apply(x * 1)
    y[0] *= 3
    y.sum().backward()
    assert x.grad.tolist() == [-3, -1]


def test_an_edit_of_a_view_that_had_to_be_a_copy_gets_a_warning():
    y = torch.zeros(2, 3).index_select(1, torch.tensor([2, 0]))
    y.view(-1)[0] = 5
    assert y[0, 0] == 5
    with pytest.warns(UserWarning, match="does not reach the original"):
        y.T.view(-1)[:2].zero_()


def test_edited_views_are_freed_without_the_collector():
    gc.disable()
    try:
        h = leaf([1, 2]) * 1
        first = h[0]
        first *= 2
        node = weakref.ref(first.grad_fn)
        del h, first
        assert node() is None
    finally:
        gc.enable()


LOOPS = [
    "for i in range(len(h)): h[i] += v",
    "for i in range(len(h)): h[i][0] = v[0]",
    "for i in range(1, len(h)): h[i] = (h[i - 1] + v).tanh()",
    "grid = h.view(len(h), -1)\nfor i in range(len(h)): grid[[i]] += v",
    "for row in h.unbind(): row *= v",
    "grid = h.view(len(h), 2, -1)\nfor i in range(1, len(h)): grid[i] += grid[i - 1] / 2",
    "h = stack([row.sin() for row in h.unbind()])",
]


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("source", LOOPS)
@pytest.mark.slow
def test_work_on_each_of_n_rows_is_linear_in_n(source, order, monkeypatch):
    """It counts the numbers in every buffer and index that is made, and the peak of memory."""
    made = []

    def counting(owner, name):
        function = getattr(owner, name)

        def counted(*args):
            result = function(*args)
            made.append(np.size(result))
            return result

        monkeypatch.setattr(owner, name, counted)

    counting(scattered.Scattered, "_zeros")
    counting(scattered.Scattered, "_copy")
    counting(views, "_positions")

    def cost(rows):
        made.clear()
        x, v = torch.ones(rows, 256, requires_grad=True), torch.ones(256, requires_grad=True)
        names = {"h": x * 1, "v": v, "stack": torch.stack}
        tracemalloc.start()
        try:
            exec(source, names)
            (grad,) = torch.autograd.grad(names["h"].sin().sum(), x, create_graph=order == 2)
            if order == 2:
                grad.square().sum().backward()
            return np.array([sum(made), tracemalloc.get_traced_memory()[1]])
        finally:
            tracemalloc.stop()

    # Twice, since one of Python's own tables, such as that of interned names, may grow in a run.
    large, small = (np.minimum(cost(rows), cost(rows)) for rows in (160, 40))
    assert (large <= 5 * small).all()
