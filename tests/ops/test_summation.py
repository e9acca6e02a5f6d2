"""Long sums in float32 and any sum in float16 are as accurate as PyTorch's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_nlp as torch
from tinygrad_nlp.ops.summation import total

# `x` has many rows and few columns, and `b` is one row.
CALLS = [
    "x.sum(0)", "x.mean(0)", "x.var(0)", "x.std(0)", "x.norm(dim=0)", "x.T.sum(1)", "x[:, 0].sum()",
    "x.view(50, -1, 2).sum((0, 1))", "x.cumsum(0)", "(x / 1000).logsumexp(0)",
    "(x / 1000).softmax(0)", "(x / 1000).log_softmax(0)", "x.amax(0)", "x * b", "x + b",
    "b.expand(len(x), 2)", "F.linear(x, b.diag().detach(), b)", "F.layer_norm(x.T, [len(x)])",
    "F.cross_entropy(x.T / 1000, ids)", "F.mse_loss(x, x.detach() + b)",
    "b.repeat_interleave(len(x))", "wide_after_an_edit(b * 1, len(x))",
]  # fmt: skip


def wide_after_an_edit(row, rows):
    wide = row.expand(rows, 2)
    row += 1
    return wide


def errors(library, source, rows, dtype):
    """Of the result and each gradient, relative to the largest value in float64."""

    def run(precision):
        values = 1000 + np.random.default_rng(0).integers(2, size=(rows, 2))
        x, b = (
            library.tensor(v.astype(precision), requires_grad=True)
            for v in (values, values[0] - 999)
        )
        y = eval(
            source,
            {
                "wide_after_an_edit": wide_after_an_edit,
                "x": x,
                "b": b,
                "F": library.nn.functional,
                "ids": library.tensor([0, 1]),
            },
        )
        upstream = (0.1 + np.random.default_rng(1).random(y.shape) / 8) / 64
        y.backward(library.tensor(np.asarray(upstream).astype(dtype).astype(precision)))
        found = [y, *(leaf.grad for leaf in (x, b) if leaf.grad is not None)]
        assert all(each.detach().numpy().dtype == precision for each in found)
        return [each.detach().numpy().astype(np.float64) for each in found]

    return [np.abs(a - b).max() / np.abs(b).max() for a, b in zip(run(dtype), run(np.float64))]


@pytest.mark.parametrize("source", CALLS)
def test_long_float32_sums(pytorch, source):
    ours, theirs = (errors(library, source, 200_000, np.float32) for library in (torch, pytorch))
    rounding = 4 * np.finfo(np.float32).eps
    assert all(a <= 2 * b + rounding for a, b in zip(ours, theirs, strict=True)), (ours, theirs)


def test_float16_sums():
    ones = torch.ones(5000, 2, dtype=torch.float16)
    bias = torch.zeros(2, dtype=torch.float16, requires_grad=True)
    (ones + bias).backward(ones)
    pair = torch.tensor([300, 400], dtype=torch.float16)
    found = {
        5000: [ones.sum(0)[0], ones.cumsum(0)[-1, 0], bias.grad[0]],
        0.05: [ones.sum(0)[0] / 100_000],
        500: [pair.norm(), (ones * 500).mean(0)[0], (pair * 10).std(unbiased=False)],
        1 / 5000: [ones.softmax(0)[0, 0]],
        np.log(5000): [ones.logsumexp(0)[0] - 1, -ones.log_softmax(0)[0, 0]],
        1: [torch.nn.functional.layer_norm(pair * 10, [2])[1]],
    }
    for expected, results in found.items():
        assert {result.dtype for result in results} == {torch.float16}
        assert [result.item() for result in results] == [np.float16(expected)] * len(results)


def test_the_norm_of_float16_gradients_does_not_overflow():
    w = torch.zeros(2, dtype=torch.float16, requires_grad=True)
    w.grad = torch.tensor([300, 400], dtype=torch.float16)
    assert (torch.nn.utils.clip_grad_norm_(w, 5).item(), w.grad.tolist()) == (500, [3, 4])


@given(st.lists(st.sampled_from([0, 1, 3, 17, 150]), min_size=1, max_size=3), st.data())
def test_total_is_sum(shape, data):
    dims = tuple(data.draw(st.sets(st.integers(0, len(shape) - 1))))
    dims, keepdims = tuple(dim - len(shape) * (dim % 2) for dim in dims), data.draw(st.booleans())
    x = np.random.default_rng(0).integers(3, size=shape).astype(np.float32)
    np.testing.assert_array_equal(
        total(x, dims, keepdims), x.sum(dims, keepdims=keepdims), strict=True
    )
