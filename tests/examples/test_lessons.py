"""Each lesson runs, and shows what it says that it shows."""

import runpy
from pathlib import Path

import pytest

import tinygrad_nlp as torch

LESSONS = Path(__file__).parents[2] / "examples" / "lessons"


@pytest.fixture
def lesson(monkeypatch):
    def run(number, *args):
        (path,) = LESSONS.glob(f"{number:02}_*.py")
        monkeypatch.setattr("sys.argv", [path.name, *map(str, args)])
        return runpy.run_path(str(path))

    return run


def test_the_chain_rule_needs_the_right_order(lesson):
    found = lesson(1)
    assert found["gradients"] == [2, 3, 1]
    assert found["a"].grad.item() == 4
    assert found["totals"]["a"] == 6


def test_a_wrong_rule_is_found_and_mended(lesson):
    found = lesson(2)
    assert not found["passes"]
    assert [failure.op for failure in found["failures"]] == ["Softplus"]
    assert found["failures_after"] == []


def test_characters_trade_vocabulary_for_length(lesson, monkeypatch):
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR", raising=False)
    found = lesson(3)
    assert found["kinds"]["char"] * 10 < found["kinds"]["word"]
    assert found["length"]["char"] > 3 * found["length"]["word"]
    assert found["unknown"]["char"] < found["unknown"]["word"]


def test_subwords_lie_between(lesson, subwords):
    length = lesson(3)["length"]
    assert length["word"] < length["gpt2"] < length["char"] / 3


def test_a_lookup_is_a_product(lesson):
    found = lesson(4)
    assert torch.equal(found["product"], found["lookup"])
    assert torch.equal(found["through_product"], found["through_lookup"])
    assert found["through_lookup"][2].tolist() == [101, 202]


def test_only_a_nonlinearity_learns_negation(lesson):
    found = lesson(5)
    assert found["gap"] < 1e-6
    assert found["linear"] == pytest.approx([0.5] * 4, abs=0.01)
    assert found["with_tanh"] == pytest.approx([1, 0, 0, 1], abs=0.01)


def test_bags_ignore_order_and_the_lstm_learns_it(lesson):
    found = lesson(6)
    for model in ("cbow", "deep-cbow"):
        hate, shuffled, good_last, bad_last = found["positive"][model]
        assert (hate, good_last) == pytest.approx((shuffled, bad_last))
    *_, good_last, bad_last = found["positive"]["lstm"]
    assert bad_last < 0.1 < 0.9 < good_last
    assert found["by_kind"]["lstm"]["word order"] > 0.95


def test_slopes_dead_units_and_dropout(lesson, tmp_path):
    found = lesson(7, "--plot", tmp_path / "curves.png")
    slopes = found["slopes"]
    assert slopes["sigmoid"].max() == 0.25
    assert slopes["tanh"][0] < 1e-4
    assert slopes["relu"][550] == 0 < slopes["gelu"][550]
    assert [finding.kind for finding in found["findings"]] == ["dead-relu"]
    assert set(found["in_training"].tolist()) == {0, 2}
    assert set(found["in_evaluation"].tolist()) == {1}
    assert (tmp_path / "curves.png").stat().st_size > 10_000


def test_momentum_and_own_rates_help_and_small_batches_are_noisy(lesson, tmp_path):
    found = lesson(8, "--plot", tmp_path / "losses.png")
    plain, *others = (losses[-1] for losses in found["by_optimizer"].values())
    assert max(others) < plain / 10
    full, mini, single = (losses[-1] for losses in found["by_batch"].values())
    assert single < mini < full
    assert found["rises"]["batch of 256"] == 0 < found["rises"]["batch of 1"]


def test_one_product_replaces_thousands_of_ops(lesson):
    found = lesson(9)
    assert found["same"]
    assert found["ops"] == {"with_a_loop": 4000, "with_one_product": 3}
