import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tinygrad_nlp as torch

DTYPES = ["float32", "float32", "float32", "float64", "float16", "int64", "int32", "uint8", "bool"]
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "precision": st.integers(0, 8),
        "threshold": st.sampled_from([0, 5, 50]),
        "edgeitems": st.integers(1, 4),
        "linewidth": st.integers(20, 120),
        "sci_mode": st.booleans(),
        "profile": st.sampled_from(["short", "full"]),
    },
)


def test_a_vanishing_gradient_does_not_read_as_zero():
    assert repr(torch.tensor([3e-5, 0.9])) == "tensor([3.0000e-05, 9.0000e-01])"


@settings(max_examples=400)
@given(
    seed=st.integers(0, 2**32 - 1),
    shape=st.lists(st.sampled_from([0, 1, 2, 2, 3, 3, 7, 12, 20]), max_size=3),
    dtype=st.sampled_from(DTYPES),
    options=st.one_of(st.just({}), OPTIONS),
)
def test_a_tensor_prints_as_in_pytorch(pytorch, seed, shape, dtype, options):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=shape) * 10.0 ** rng.integers(-6, 10)
    values = values.round() if rng.random() < 0.3 else values
    special = rng.choice([0, -0.0, np.inf, -np.inf, np.nan], shape)
    with np.errstate(all="ignore"):
        array = np.where(rng.random(shape) < rng.choice([0, 0, 0.3, 1]), special, values).astype(
            dtype
        )
    requires_grad = dtype.startswith("float") and bool(rng.integers(2))
    texts = []
    for library in torch, pytorch:
        library.set_printoptions(**options)
        try:
            texts.append(repr(library.tensor(array, requires_grad=requires_grad)))
        finally:
            library.set_printoptions(profile="default")
    assert texts[0] == texts[1]


def test_an_unknown_profile_is_refused():
    with pytest.raises(ValueError, match="default, short, full"):
        torch.set_printoptions(profile="long")
