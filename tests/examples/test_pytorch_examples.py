"""The short PyTorch scripts that the playground offers show what they say that they show."""

import numpy as np
import pytest

from tests.conftest import ROOT

SCRIPTS = ROOT / "examples" / "pytorch"


@pytest.fixture
def run(python):
    return lambda name, *options: python("-m", "tinygrad_nlp", "run", *options, SCRIPTS / name)


def test_the_neurons_loss_falls_at_every_step(run):
    losses = [float(line.split()[-1]) for line in run("one_neuron.py").out.splitlines()]
    assert losses[0] == pytest.approx(np.log1p(np.exp(0.8)), abs=1e-4)
    assert all(np.diff(losses) < 0)


def test_the_chain_rule_by_hand_agrees(run):
    assert run("chain_rule.py").out == "backward(): 28.0 and 48.0\nby hand:    28.0 and 48.0\n"


def test_cbow_labels_new_reviews(run):
    assert run("cbow.py").out.endswith("a very good film: positive\na slow plot: negative\n")


def test_attention_looks_at_the_mirror_image(run):
    read, *rows = (line.split() for line in run("attention.py").out.splitlines()[-6:])
    assert [row[0] for row in rows] == read[::-1]
    assert np.array([row[1:] for row in rows], float).argmax(1).tolist() == [4, 3, 2, 1, 0]


def test_the_watcher_finds_the_silent_mistake(run):
    assert "squashed-twice" in run("silent_mistake.py", "--diagnose").err
