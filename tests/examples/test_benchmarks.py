"""The benchmarks compare like with like. Their times are never asserted."""

import runpy
from pathlib import Path

import pytest

import tinygrad_nlp

BENCHMARKS = Path(__file__).parents[2] / "examples" / "benchmarks"


@pytest.mark.parametrize(
    "name", ["cbow", "one_example", "small_ops", "lstm", "transformer", "encoder"]
)
def test_both_engines_compute_the_same(pytorch, name):
    make = runpy.run_path(str(BENCHMARKS / "steps.py"))[name]
    ours, theirs = make(tinygrad_nlp), make(pytorch)
    assert [ours(), ours()] == pytest.approx([theirs(), theirs()], abs=1e-4)


def test_a_ratio_is_printed_and_what_is_missing_is_said(example, tmp_path):
    out = example("benchmarks/run.py", "import", "train", "--rounds", 1, "--data", tmp_path).out
    assert "| import numpy |" in out
    assert "missing" in out
    assert out.startswith("NumPy's BLAS: ")
