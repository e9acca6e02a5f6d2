"""Every name that we offer, on PyTorch's own samples. We may refuse one, but never differ."""

import functools
import warnings

import numpy as np
import pytest

import tinygrad_nlp
from tinygrad_nlp.compat.stream import PyTorchStream
from tinygrad_nlp.random import drawing_from

# PyTorch promises nothing about their values.
UNDEFINED = {"empty", "empty_like", "new_empty"}
REFUSALS = (TypeError, ValueError, RuntimeError, IndexError, ZeroDivisionError)


def offered(name):
    for owner in tinygrad_nlp, tinygrad_nlp.Tensor:
        try:
            found = functools.reduce(getattr, name.split("."), owner)
        except AttributeError:
            continue
        if isinstance(found, property):
            return found.fget
        if callable(found):
            return found
    return None


def translated(value, pytorch, leaves):
    if isinstance(value, pytorch.Tensor):
        ours = tinygrad_nlp.tensor(value.detach().numpy(), requires_grad=value.requires_grad)
        leaves += [(ours, value)] * value.requires_grad
        return ours
    if isinstance(value, pytorch.dtype):
        return np.dtype(str(value).removeprefix("torch."))
    if isinstance(value, dict):
        return {key: translated(each, pytorch, leaves) for key, each in value.items()}
    if isinstance(value, list | tuple):
        parts = [translated(each, pytorch, leaves) for each in value]
        return parts if isinstance(value, list) else tuple(parts)
    return str(value) if isinstance(value, pytorch.device) else value


def flat(result):
    return (
        [x for part in result for x in flat(part)] if isinstance(result, list | tuple) else [result]
    )


def assert_same(ours, theirs):
    found, wanted = (np.asarray(x.detach() if hasattr(x, "detach") else x) for x in (ours, theirs))
    tolerance = {2: 2e-3, 4: 2e-5}.get(wanted.dtype.itemsize, 1e-9)
    np.testing.assert_allclose(found, wanted, tolerance, tolerance, strict=True)


def assert_shares_alike(name, ours, theirs):
    """Each is an input and a result. docs/pytorch.md lists the copies that are made on purpose."""
    if hasattr(theirs[1], "detach") and name not in (
        "unfold",
        "zero_",
    ):  # its table copies first
        found, wanted = ([x.detach().numpy() for x in pair] for pair in (ours, theirs))
        assert np.shares_memory(*found) == np.shares_memory(*wanted), "one shares, and one copies"


def compare(info, function, sample, pytorch):
    """Whether we take the sample."""
    leaves = []
    if info.name == "linalg.svd":  # the further columns may be any that complete the basis
        sample.kwargs["full_matrices"] = False
    try:
        args, kwargs = translated(([sample.input, *sample.args], sample.kwargs), pytorch, leaves)
        with drawing_from(PyTorchStream(42)):  # the seed with which PyTorch's table calls
            ours = flat(function(*(args[::-1] if info.name == "einsum" else args), **kwargs))
    except REFUSALS:
        return False
    pytorch.manual_seed(42)
    op = getattr(pytorch, info.name) if info.name in ("rand_like", "normal") else info.op
    theirs = flat(op(sample.input, *sample.args, **sample.kwargs))
    if info.name == "topk" and not sample.input.is_floating_point():
        ours, theirs = ours[:1], theirs[:1]  # which of two equal values it names is not defined
    if info.name == "linalg.svd":  # nor is the sign of a singular vector
        ours, theirs = [x**2 for x in ours], [x**2 for x in theirs]
    for found, wanted in zip(ours, theirs, strict=True):
        assert_same(found, wanted)
    if ours and isinstance(sample.input, pytorch.Tensor) and sample.input.is_contiguous():
        assert_shares_alike(info.name, (args[0], ours[0]), (sample.input, theirs[0]))
    tracked = [pair for pair in zip(ours, theirs) if getattr(pair[1], "requires_grad", False)]
    if tracked and leaves and info.supports_autograd:
        seeds = [np.cos(np.arange(y.numel())).reshape(y.shape) for y, _ in tracked]
        grads = []
        for side, library in enumerate([tinygrad_nlp, pytorch]):
            terms = (pair[side] * library.tensor(seed) for pair, seed in zip(tracked, seeds))
            loss, xs = sum(term.sum() for term in terms), [leaf[side] for leaf in leaves]
            found = (
                library.autograd.grad(loss, xs, allow_unused=True)
                if loss.requires_grad
                else [None] * len(xs)
            )
            grads.append([library.zeros_like(x) if g is None else g for x, g in zip(xs, found)])
        for found, wanted in zip(*grads):
            assert_same(found, wanted)
    return True


@pytest.mark.parametrize("dtype", ["float64", "int64"])
@pytest.mark.slow
def test_no_sample_differs(pytorch, peer, dtype):
    peer("expecttest")
    table = peer("torch.testing._internal.common_methods_invocations").op_db
    dtype, taken, refused, differing = getattr(pytorch, dtype), 0, 0, []
    for info in table:
        function = offered(info.name)
        if function is None or info.name in UNDEFINED or not info.supports_dtype(dtype, "cpu"):
            continue
        if info.name == "where":  # its samples have the method's order
            function = tinygrad_nlp.Tensor.where
        pytorch.manual_seed(0)
        tracked = dtype.is_floating_point and info.supports_autograd
        for sample in info.sample_inputs("cpu", dtype, requires_grad=tracked):
            try:
                with warnings.catch_warnings(action="ignore", category=UserWarning):
                    is_taken = compare(info, function, sample, pytorch)
                taken, refused = taken + is_taken, refused + (not is_taken)
            except Exception as error:
                differing.append(f"{info.full_name} {sample.summary()}: {error!r:.300}")
    assert not differing, "\n".join(differing)
    print(f"{taken} samples agree, and {refused} are refused")
    assert taken > 3 * refused
