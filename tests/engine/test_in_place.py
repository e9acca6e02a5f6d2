"""In-place edits simply write, or are tracked, or are refused. None gives a wrong gradient."""

import weakref

import numpy as np
import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import nn, optim
from tinygrad_nlp.engine import edits


def leaf(data):
    return torch.tensor(data, dtype=torch.float32, requires_grad=True)


@pytest.mark.parametrize(
    "edit",
    [
        lambda h: h.add_(1),
        lambda h: h.detach().zero_(),
        lambda h: h.detach()[0].mul_(2),
        lambda h: h.__setitem__(0, 5),
    ],
)
def test_editing_a_saved_value_is_caught(edit):
    h = leaf([1, 2]) * 1
    y = h * h
    edit(h)
    with pytest.raises(RuntimeError, match=r"MulBackward needs its input 0.*inplace"):
        y.sum().backward()


def test_editing_a_saved_output_is_caught():
    y = leaf([1, 2]).tanh()
    y += 1
    with pytest.raises(RuntimeError, match="TanhBackward needs its output"):
        y.sum().backward()


def test_editing_what_no_rule_reads_is_fine():
    x = leaf([1, 2])
    h = x * 1
    y = (h + 1) + h * 3 + h / 2
    h += 10
    y.sum().backward()
    assert x.grad.tolist() == [4.5, 4.5]


def test_a_step_before_backward_matters_only_if_backward_reads_the_weight():
    layer = nn.Linear(2, 1)
    optimizer = optim.SGD(layer.parameters(), lr=0.1)
    layer(torch.ones(2)).backward()
    unread, read = layer(torch.ones(2)), layer(leaf([1, 1]))
    optimizer.step()
    unread.backward()
    assert layer.weight.grad.tolist() == [[2, 2]]
    with pytest.raises(RuntimeError, match="LinearBackward needs its input 1"):
        read.backward()


def test_editing_a_leaf_is_refused():
    w = leaf([1, 2])
    for edit in (lambda: w.add_(1), lambda: w.__setitem__(0, 5), lambda: w[0].mul_(2)):
        with pytest.raises(RuntimeError, match="in-place"):
            edit()
    assert w.tolist() == [1, 2]


def test_hand_written_updates():
    w = leaf([1, 2])
    same = w
    (w * w).sum().backward()
    with torch.no_grad():
        w -= 0.25 * w.grad
    w.data -= 0.25 * w.grad
    w.data.add_(w.grad, alpha=-0.25)
    w.grad.zero_()
    assert (w is same, w.is_leaf, w.requires_grad) == (True, True, True)
    assert (w.tolist(), w.grad.tolist()) == ([-0.5, -1], [0, 0])


def test_untracked_edits_write_through_views():
    table = torch.zeros(2, 2, dtype=torch.long)
    table[0][1] = 1
    table[1, 0] += 2
    table.T[1] *= 3
    table[table == 0] = -1
    assert table.tolist() == [[-1, 3], [2, -1]]


def accumulate(torch, x):
    loss = torch.tensor(0.0)
    for term in x:
        loss += term * term
    loss /= 2
    loss *= x[0] + 1
    return loss


def fill_rows(torch, x):
    states = torch.zeros(3, 3)
    for t in range(1, 3):
        states[t] = (states[t - 1] + x).tanh()
    states[0] = x[None] * 2
    return states


def overwrite(torch, x):
    h = x * 2
    alias = h.detach()
    h[h < 0] = 0
    h[[0, 1]] += x[1:]
    h.mul_(x).clamp_(max=5).masked_fill_(x > 2, 7).sub_(x, alpha=2)
    return torch.nn.functional.relu(h, inplace=True) * alias.clone()


@pytest.mark.parametrize("program", [accumulate, fill_rows, overwrite])
def test_tracked_edits_match_pytorch(pytorch, program):
    def run(library):
        x = library.tensor([1.0, -0.5, 3.0], requires_grad=True)
        y = program(library, x)
        y.sum().backward()
        return y.detach().flatten().tolist() + x.grad.tolist()

    assert run(torch) == pytest.approx(run(pytorch), rel=1e-5)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: torch.ones(2).add_(torch.ones(2, 2)), "cannot write shape"),
        (lambda: torch.arange(2).div_(2), "float32 in place into int64"),
        (lambda: torch.ones(1).expand(3).add_(1), "expanded"),
        (lambda: torch.ones(3).copy_(torch.ones(2)), "cannot assign"),
    ],
)
def test_edits_that_do_not_fit(edit, message):
    with pytest.raises(RuntimeError, match=message):
        edit()


def test_a_second_edit_does_not_spoil_the_rule_of_the_first():
    x = torch.tensor([-1.0, 2.0], requires_grad=True)
    y = torch.nn.functional.relu(x * 1, inplace=True)
    y += 5
    y.sum().backward()
    assert x.grad.tolist() == [0, 1]


def accumulate_more(w):
    (w * 1).sum().backward()


def accumulate_rows(w):
    w[0].backward()


@pytest.mark.parametrize(
    "edit",
    [
        accumulate_more,
        accumulate_rows,
        lambda w: nn.utils.clip_grad_norm_(w, 0.1),
        lambda w: nn.utils.clip_grad_value_(w, 0.1),
        lambda w: optim.SGD([w]).zero_grad(set_to_none=False),
    ],
)
def test_every_write_into_a_gradient_counts_as_an_edit(edit):
    w, scale = leaf([1, 2]), leaf(3)
    w.sum().backward()
    y = (w.grad * scale).sum()
    edit(w)
    with pytest.raises(RuntimeError, match="inplace"):
        y.backward()


def test_a_step_counts_as_an_edit_of_the_optimizers_state():
    w, scale = leaf([1, 2]), leaf(3)
    w.sum().backward()
    optimizer = optim.Adam([w])
    optimizer.step()
    y = (optimizer.state[w]["exp_avg_sq"] * scale).sum()
    optimizer.step()
    with pytest.raises(RuntimeError, match="inplace"):
        y.backward()


def test_a_new_array_does_not_inherit_the_edit_of_a_freed_one():
    edited = [torch.zeros(1).add_(1).array for _ in range(2000)]
    assert all(edits.edited_since(array, 0) for array in edited)
    freed_ids = {id(array) for array in edited}
    del edited
    new = [np.zeros(1) for _ in range(2000)]
    assert any(id(array) in freed_ids for array in new)
    assert not any(edits.edited_since(array, 0) for array in new)


def test_a_gradient_that_became_a_numpy_scalar_still_accumulates():
    w = leaf(3)
    (w * 4).backward()
    w.grad.array = w.grad.array / 2
    (w * 4).backward()
    assert w.grad.item() == 6


def test_an_edit_whose_result_has_no_gradient_ends_the_old_one():
    x = leaf([3, 5])
    y = x * 1
    y //= 2
    (y.sum() + x[0]).backward()
    assert (y.tolist(), x.grad.tolist()) == ([1, 2], [1, 0])


def test_edits_through_data_or_a_neighbouring_array_are_not_counted():
    table = np.ones((2, 2), np.float32)
    w, x, other = leaf([1, 2]), torch.from_numpy(table[0]), torch.from_numpy(table[1])
    y = (w * w * x).sum()
    other += 1
    w.data.view(-1).add_(0)
    y.backward()
    assert (w.grad.tolist(), table[1].tolist()) == ([2, 4], [2, 2])


@pytest.mark.parametrize(
    "update",
    ["w.data -= 0", "w.data = w.data[None][0]", "old = w.data; w.data = w.data * 0; w.data = old"],
)
def test_an_update_through_data_does_not_hide_later_edits(update):
    w = leaf([1, 2])
    y = (w * w).sum()
    exec(update)
    with torch.no_grad():
        w += 1
    with pytest.raises(RuntimeError, match="inplace"):
        y.backward()


@pytest.mark.parametrize("step", [lambda x: x.data, lambda x: x.data[:]])
def test_data_of_data_keeps_no_chain_of_arrays_alive(step):
    x = step(torch.zeros(2))
    first = weakref.ref(x.array.base if x.array.base.__class__ is np.ndarray else x.array)
    x = step(step(x))
    assert first() is None


@pytest.mark.parametrize("clear", [lambda m: m, lambda m: optim.SGD(m.parameters())])
def test_zeroing_a_gradient_drops_its_graph(clear):
    layer = nn.Linear(1, 1)
    layer(torch.ones(1)).square().backward(create_graph=True)
    clear(layer).zero_grad(set_to_none=False)
    assert (layer.weight.grad.item(), layer.weight.grad.requires_grad) == (0, False)


def test_a_hook_records_nothing_so_it_may_update_its_leaf():
    w = leaf([1, 2])
    w.register_hook(lambda grad: w.sub_(grad).grad)
    w.sum().backward()
    assert w.tolist() == [0, 1]
