"""Every row of the op table, against finite differences and against PyTorch."""

import importlib
import inspect
import pkgutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_nlp
from tinygrad_nlp import explain, ops
from tinygrad_nlp.autograd import gradcheck, gradgradcheck
from tinygrad_nlp.engine.graph import Node, newest_first
from tinygrad_nlp.engine.scattered import Scattered, as_dense
from tinygrad_nlp.testing import OP_TABLE
from tinygrad_nlp.testing.blame import find_culprits
from tinygrad_nlp.testing.twin_table import ENGINE_TABLE, TWIN_TABLE

seeds = st.integers(0, 2**32 - 1)
every_row = pytest.mark.parametrize(
    "row", OP_TABLE, ids=[f"{row.name}-{row.sampler.__name__}" for row in OP_TABLE]
)


def outputs_of(result):
    return list(result) if isinstance(result, tuple) else [result]


def nodes_of(result):
    roots = [output.grad_fn for output in outputs_of(result) if output.grad_fn]
    return [node for root in roots for node in newest_first(root) if isinstance(node, Node)]


def test_every_op_is_in_the_table():
    modules = [
        importlib.import_module(found.name)
        for found in pkgutil.iter_modules(ops.__path__, "tinygrad_nlp.ops.")
    ]
    classes = {cls for module in modules for _, cls in inspect.getmembers(module, inspect.isclass)}
    with_rules = {c for c in classes if issubclass(c, ops.Op) and c.forward is not ops.Op.forward}
    assert len(with_rules) > 40
    tabled = {row.op for row in OP_TABLE + TWIN_TABLE}
    assert {op for op in with_rules - tabled if op.__name__[0] != "_"} == set()


@pytest.mark.parametrize("row", [row for row in OP_TABLE if row.op], ids=lambda r: r.op.__name__)
def test_a_row_really_runs_its_op(row):
    calls = [row.bind(tinygrad_nlp, seed) for seed in range(10)]
    used = [node.op for call, inputs in calls for node in nodes_of(call(*inputs))]
    assert row.op.__name__ in {type(op).__name__ for op in used if isinstance(op, row.op)}


@pytest.mark.parametrize("row", TWIN_TABLE, ids=lambda row: row.sampler.__name__)
def test_every_sample_of_a_twin_reaches_it(row):
    for seed in range(10):
        call, inputs = row.bind(tinygrad_nlp, seed, np.float32)
        assert row.op in {type(node.op) for node in nodes_of(call(*inputs))}


@pytest.mark.parametrize("row", OP_TABLE + ENGINE_TABLE, ids=lambda row: row.name)
def test_a_right_rule_is_never_blamed(row):
    """Inside a composed function an op may meet a kink, which its own sampler avoids."""
    assert find_culprits(row.bind(tinygrad_nlp, 0), second_order=False) == ()


def test_samplers_cover_the_awkward_inputs():
    samples = [row.sample(seed) for row in OP_TABLE for seed in range(20)]
    arrays = [arg for sample in samples for arg in sample.args if isinstance(arg, np.ndarray)]
    assert any(array.ndim == 0 for array in arrays)
    assert any(array.size == 0 for array in arrays)
    assert any(a.dtype.kind == "i" and len(np.unique(a)) < a.size for a in arrays)
    assert any(sample.kwargs.get("dim") == -1 for sample in samples)


@every_row
@given(seed=seeds)
def test_gradients_match_finite_differences(row, seed):
    assert gradcheck(*row.bind(tinygrad_nlp, seed), atol=1e-7, rtol=1e-6)


@every_row
@given(seed=seeds)
@settings(max_examples=settings().max_examples // 4)
def test_second_derivatives_match_finite_differences(row, seed):
    call, inputs = row.bind(tinygrad_nlp, seed)
    if any(node.op.first_order_only for node in nodes_of(call(*inputs))):
        with pytest.raises(RuntimeError, match="first-order only"):
            gradgradcheck(call, inputs)
    else:
        assert gradgradcheck(call, inputs, atol=1e-6, rtol=1e-5)


@every_row
@given(seed=seeds)
@settings(max_examples=settings().max_examples // 4)
def test_check_rules_finds_no_fault(row, seed):
    call, inputs = row.bind(tinygrad_nlp, seed, np.float32)
    tracked = [output for output in outputs_of(call(*inputs)) if output.requires_grad]
    assert [wrong for output in tracked for wrong in explain.check_rules(output)] == []


@every_row
@given(seed=seeds)
def test_rules_read_only_what_they_declare_and_edit_nothing(row, seed):
    call, inputs = row.bind(tinygrad_nlp, seed)
    for node in nodes_of(call(*inputs)):
        upstream = np.asarray(np.random.default_rng(0).random(node.saved[0].shape))
        arguments = [np.array(array) for array in (upstream, *node.saved)]
        for array in arguments:
            array.flags.writeable = False
        expected = node.op.backward(*arguments)

        names = list(inspect.signature(node.op.backward).parameters)
        for position, wanted in enumerate(node.op.needs_grad):
            if not wanted or expected[position] is None:
                continue
            read = ["grad", *" ".join(node.op.reads[position : position + 1]).split()]
            blinded = [
                array if names[min(at, len(names) - 1)] in read else np.zeros_like(array)
                for at, array in enumerate(arguments)
            ]
            with np.errstate(all="ignore"):
                pair = node.op.backward(*blinded)[position], expected[position]
            np.testing.assert_equal(*(as_dense(g) if isinstance(g, Scattered) else g for g in pair))


@every_row
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-11)])
@given(seed=seeds)
def test_values_dtypes_and_gradients_match_pytorch(pytorch, row, dtype, tolerance, seed):
    def run(library):
        call, inputs = row.bind(library, seed, dtype)
        outputs = outputs_of(call(*inputs))
        rng = np.random.default_rng(0)
        for output in outputs:
            if output.requires_grad:
                upstream = np.asarray(rng.standard_normal(tuple(output.shape)), dtype)
                output.backward(library.tensor(upstream), retain_graph=True)
        grads = [library.zeros_like(x) if x.grad is None else x.grad for x in inputs]
        return [tensor.detach().numpy() for tensor in outputs + grads]

    for ours, theirs in zip(run(tinygrad_nlp), run(pytorch), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)


@every_row
@pytest.mark.parametrize("is_transposed", [False, True])
@given(seed=seeds)
@settings(max_examples=settings().max_examples // 3)
def test_a_result_that_is_contiguous_in_pytorch_is_so_here(pytorch, row, is_transposed, seed):
    """Or `view` would copy it, and an edit of that view would be lost."""

    def contiguous(library):
        call, inputs = row.bind(library, seed)
        if is_transposed and row.name != "Tensor.view":
            inputs = [x.transpose(0, -1).contiguous().transpose(0, -1) for x in inputs]
        return [y.detach().numpy().flags.c_contiguous for y in outputs_of(call(*inputs))]

    assert all(ours >= theirs for ours, theirs in zip(*map(contiguous, (tinygrad_nlp, pytorch))))
