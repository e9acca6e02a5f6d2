"""The walk: worked examples, order, accumulation, memory and random graphs."""

import contextlib
import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_nlp as torch
from tinygrad_nlp.autograd import gradcheck


def leaf(data):
    return torch.tensor(data, dtype=torch.float32, requires_grad=True)


@pytest.fixture
def collector_off():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize(
    ("function", "inputs", "upstream", "expected"),
    [
        (torch.add, (3, 2), 4, [4, 4]),
        (torch.mul, (3, 2), 4, [8, 12]),
        (torch.sigmoid, (0,), 4, [1]),
        (torch.relu, ([3, -2],), [5, 5], [[5, 0]]),
        (torch.t, ([[0, 0], [0, 0]],), [[1, 2], [3, 4]], [[[1, 3], [2, 4]]]),
        (lambda x: x[[2, 0, 2, 2]], ([0, 0, 0],), [1, 2, 3, 4], [[2, 0, 8]]),
        (torch.mul, ([[1], [2]], [10, 20, 30]), [[1] * 3] * 2, [[[60], [60]], [3, 3, 3]]),
        (lambda x: x**0, (0,), 1, [0]),
        (lambda x: 0**x, (2,), 1, [0]),
        (torch.relu, (0,), 1, [0]),
        (torch.abs, (0,), 1, [0]),
        (torch.norm, ([0, 0],), 1, [[0, 0]]),
        (torch.std, ([1, 1],), 1, [[0, 0]]),
        (lambda x: x.relu().sqrt(), (-1,), 1, [0]),
        (torch.maximum, (1, 1), 1, [0.5, 0.5]),
        (torch.max, ([4, 1, 4],), 1, [[0.5, 0, 0.5]]),
        (lambda x: x.max(0).values, ([4, 1, 4],), 1, [[1, 0, 0]]),
        (torch.sigmoid, ([-200, 0, 200],), [1, 1, 1], [[0, 0.25, 0]]),
    ],
)
def test_worked_examples(function, inputs, upstream, expected):
    leaves = [leaf(value) for value in inputs]
    function(*leaves).backward(torch.tensor(upstream))
    assert [x.grad.tolist() for x in leaves] == expected


def test_fan_out_adds_up():
    x = leaf(3)
    h = 2 * x
    (h * h + h).backward()
    assert x.grad.item() == 26


def test_a_second_backward_adds_to_leaves_only():
    x = leaf(2)
    y = (x * 3) * 5
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.item() == 30
    with pytest.raises(RuntimeError, match=r"second time.*retain_graph=True"):
        y.backward()


@pytest.mark.slow
def test_depth_is_unlimited():
    y = x = leaf(1)
    for _ in range(200_000):
        y = y + x
    y.backward()
    del y
    assert x.grad.item() == 200_001


def test_backward_frees_saved_arrays(collector_off):
    h = leaf([1, 2]).exp()
    y = (h * h).sum()
    array = weakref.ref(h.array)
    del h
    assert array() is not None
    y.backward()
    assert array() is None


def test_a_dropped_graph_is_freed_without_backward(collector_off):
    x = leaf([1, 2])
    total = torch.zeros(2)
    total += x.exp()
    total[0] = x[1]
    total.retain_grad()
    node = weakref.ref(total.grad_fn)
    del total
    assert node() is None


def test_each_grad_has_its_own_buffer():
    a, b = leaf([1, 2]), leaf([3, 4])
    upstream = torch.ones(2)
    (a + b).backward(upstream)
    a.grad *= 0.5
    assert b.grad.tolist() == upstream.tolist() == [1, 1]


def test_only_leaves_and_retained_tensors_keep_grad():
    x = leaf([1, 2])
    kept, passing = x * 2, x * 3
    kept.retain_grad()
    (kept[[0, 0]] * passing).sum().backward()
    assert (kept.grad.tolist(), passing.grad) == ([9, 0], None)
    assert (x.is_leaf, kept.is_leaf) == (True, False)


def test_grad_fn_names_the_op():
    y = leaf(1) * 2
    assert y.grad_fn.name() == "MulBackward"
    assert repr(y) == "tensor(2., grad_fn=<MulBackward>)"


def test_gradients_come_back_in_the_inputs_dtype():
    x = leaf([1, 2])
    (x.double() * torch.tensor([3.0, 4.0], dtype=torch.float64)).sum().backward()
    assert (x.grad.tolist(), x.grad.dtype) == ([3, 4], torch.float32)
    assert not x.long().requires_grad


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: torch.ones(1).backward(), "does not require grad"),
        (lambda: leaf([1, 2]).backward(), r"needs a scalar, got shape \(2,\)"),
        (lambda: leaf([1, 2]).backward(torch.ones(3)), r"\(3,\) for shape \(2,\)"),
        (lambda: torch.tensor([1], requires_grad=True), "only floating point"),
        (lambda: (leaf(1) * 2).requires_grad_(False), "only be changed on a leaf"),
        (lambda: leaf(1).numpy(), r"detach\(\).numpy\(\)"),
    ],
)
def test_misuse_is_explained(action, message):
    with pytest.raises(RuntimeError, match=message):
        action()


def test_detach_and_no_grad_stop_the_gradient():
    x = leaf(3)
    with torch.no_grad():
        constant = x * 2
        with torch.enable_grad():
            tracked = x * 2
    (tracked * constant * x.detach() * x.data).backward()
    assert x.grad.item() == 2 * 6 * 3 * 3


def test_grad_mode_as_decorator_and_switch():
    @torch.no_grad()
    def modes():
        yield torch.is_grad_enabled()
        yield torch.is_grad_enabled()

    assert [(inside, torch.is_grad_enabled()) for inside in modes()] == [(False, True)] * 2
    assert torch.no_grad(torch.is_grad_enabled)() is False
    with pytest.raises(ZeroDivisionError), torch.set_grad_enabled(False):
        _ = 1 / torch.is_grad_enabled()
    assert torch.is_grad_enabled()


def test_grad_mode_is_per_thread():
    seen = []
    with torch.no_grad():
        thread = threading.Thread(target=lambda: seen.append((leaf(1) * 2).requires_grad))
        thread.start()
        thread.join()
    assert seen == [True]


STEPS = [
    lambda a, b: a + b,
    lambda a, b: a * b.tanh(),
    lambda a, b: a - b.T,
    lambda a, b: a / (b * b + 1),
    lambda a, b: (a @ b).sigmoid(),
    lambda a, b: a[[2, 0, 2]] + b[1],
    lambda a, b: a.softmax(-1) * b.sum(0),
    lambda a, b: a.clone().add_(b).sin(),
    lambda a, b: a.mean(1, keepdim=True).expand(3, 3) + b[:, [0]],
    lambda a, b: a.log_softmax(0).reshape(-1).view(3, 3),
]


@given(
    st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 99), st.integers(0, 99)), max_size=12)
)
def test_random_graphs_with_shared_nodes(program):
    def run(*tensors):
        made = list(tensors)
        for step, left, right in program:
            made.append(step(made[left % len(made)], made[right % len(made)]))
        return made[-1] + made[len(made) // 2]

    start = np.random.default_rng(len(program)).standard_normal((2, 3, 3))
    inputs = [torch.tensor(matrix, requires_grad=True) for matrix in start]
    assert gradcheck(run, inputs, atol=1e-6, rtol=1e-6)


def test_freezing_and_unfreezing_leaves_a_leaf_in_its_graphs():
    w, seen = leaf([1, 2]), []
    w.register_hook(seen.append)
    before = (w * w).sum()
    w.requires_grad_(False).requires_grad_(True)
    (before + w.sum()).backward()
    assert [grad.tolist() for grad in (w.grad, *seen)] == [[3, 5], [3, 5]]


@pytest.mark.parametrize(
    "use",
    [
        lambda x, i: x[i : i + 1],
        lambda x, i: x[i : i + 1 : i + 1],
        lambda x, i: x.narrow(0, i, 1),
        lambda x, i: x[i],
        lambda x, i: x[i[None]],
        lambda x, i: x.index_select(0, i),
        lambda x, i: torch.zeros(3).index_add(0, i[None], x[i][None]),
        lambda x, i: x[:, None, None].expand(3, 3, 3).sum(i) / 27,
    ],
)
def test_an_ops_settings_do_not_follow_a_tensor_that_is_edited(use):
    x, i, loss = leaf([1, 2, 3]), torch.tensor(0), 0
    for _ in range(3):
        loss = loss + use(x, i).sum()
        i += 1
    loss.backward()
    assert x.grad.tolist() == pytest.approx([1, 1, 1])


@pytest.mark.parametrize(
    "keep", [torch.t, lambda w: (w + 1)[:], lambda w: torch.cat([w[:1], 1 - w[1:].neg()]).clone()]
)
@pytest.mark.parametrize("create_graph", [False, True])
def test_nodes_that_read_nothing_serve_any_number_of_passes(keep, create_graph):
    w = leaf([[1, 2], [3, 4]])
    kept = keep(w)
    for _ in range(3):
        (kept @ torch.ones(2)).sum().backward(retain_graph=False, create_graph=create_graph)
    assert w.grad.tolist() == [[3, 3], [3, 3]]


def test_those_nodes_let_go_of_their_arrays_all_the_same(collector_off):
    h = leaf([1, 2]) + 1
    loss, array = h.sum(), weakref.ref(h.array)
    del h
    loss.backward()
    assert array() is None


def test_backward_can_create_a_graph():
    x = leaf(2)
    for _ in range(2):
        (x**3).backward(create_graph=True)
    assert (x.grad.item(), torch.autograd.grad(x.grad, x)[0].item()) == (24, 24)


def test_threads_add_to_one_gradient(monkeypatch):
    """Each thread is held up where it has found no gradient, so that the others can overtake it."""
    w, wrap = leaf([1, 2]), torch.engine.tensor.wrap
    losses, all_are_there = [w.sum() for _ in range(4)], threading.Barrier(4, timeout=0.2)

    def slow_wrap(array):
        with contextlib.suppress(threading.BrokenBarrierError):
            all_are_there.wait()
        return wrap(array)

    monkeypatch.setattr(torch.engine.tensor, "wrap", slow_wrap)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(torch.Tensor.backward, losses))
    assert w.grad.tolist() == [4, 4]


def test_a_nan_wins_the_gradient_of_max():
    x = leaf([1, np.nan])
    x.max().backward()
    assert x.grad.tolist() == [0, 1]
