import statistics

import pytest


def test_train_cbow_runs_with_no_arguments(example):
    out = example("train_cbow.py").out
    assert "synthetic" in out
    assert float(out.split()[-1].rstrip("%")) > 65


def test_the_published_experiment_is_reproduced(example, real_data):
    found = example("cbow_vs_deep_cbow.py", "--data", real_data("rotten_tomatoes"), "--json").json
    assert found["vocab_size"] == 8845
    for model, published in {"cbow": (0.7642, 0.7758), "deep-cbow": (0.7530, 0.7558)}.items():
        runs = [run for run in found["runs"] if run["model"] == model]
        assert [run["seed"] for run in runs] == [7, 13, 21]
        splits = "validation_accuracy", "test_accuracy"
        means = [statistics.mean(run[split] for run in runs) for split in splits]
        assert means == pytest.approx(published, abs=0.02)


def test_the_experiment_runs_on_the_built_in_data(example):
    out = example("cbow_vs_deep_cbow.py", "--data", "toy-reviews", "--epochs", 1).out
    assert "Published means" in out
    assert out.count("deep-cbow") >= 5
