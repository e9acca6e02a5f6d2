import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_character_model_learns_and_prints_samples(example):
    out = example("char_lm.py", "--steps", 40).out
    bits = [float(found) for found in re.findall(r"([\d.]+) bits per character\n  ['\"]", out)]
    assert len(bits) == 5
    assert bits[-1] < bits[0] - 2


def test_gradients_vanish_explode_or_last(monkeypatch, tmp_path):
    monkeypatch.setattr("sys.argv", ["example", "--plot", str(tmp_path / "norms.png")])
    found = runpy.run_path(str(EXAMPLES / "vanishing_gradients.py"))
    small, large, lstm = (norms[-1] / norms[0] for norms in found["norms"].values())
    assert small < 1e-8 < 1e-2 < lstm < 10 < 1e3 < large
    before, after = found["clipping"]["RNN, large weights"]
    assert before > 1000
    assert after == pytest.approx(5, rel=1e-3)
    assert (tmp_path / "norms.png").exists()


def test_fine_tuning_teaches_a_tiny_gpt2(example, tiny_gpt2, subwords, tmp_path):
    rows = (
        f"{word} ||| a {word}{' film' * (row % 3)}\n"
        for row in range(300)
        for word in ("good", "bad")
    )
    (tmp_path / "easy.txt").write_text("".join(rows))
    options = "--data", "easy.txt", "--model", tiny_gpt2, "--lr", 0.01, "--epochs", 3
    assert example("finetune_gpt2.py", *options).out.endswith("test accuracy 100.00%\n")
