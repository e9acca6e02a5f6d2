import itertools

import joblib

from tinygrad_nlp.recipes.classification import Classifier, compare

SMALL = {"seeds": [1, 2], "epochs": 2}


def test_parallel_runs_equal_serial_ones():
    assert compare(jobs=2, **SMALL).runs == compare(**SMALL).runs


def test_runs_on_a_dask_cluster_equal_serial_ones(peer):
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with peer("distributed").Client(**options) as client, joblib.parallel_config(backend="dask"):
        with peer("distributed").get_task_stream(client) as tasks:
            on_cluster = compare(jobs=-1, **SMALL)
        assert tasks.data
    assert on_cluster.runs == compare(**SMALL).runs


def test_a_varied_setting_is_chosen_on_validation_data(cli):
    found = cli(
        "compare", "--models", "cbow", "--vary", "lr=1e-9,0.02", "--epochs", 1, "--json"
    ).json
    poor, good = found["summary"]
    assert (poor["chosen"], good["chosen"]) == (False, True)
    assert poor["validation"]["mean"] < good["validation"]["mean"]
    assert [run["test_accuracy"] is None for run in found["runs"]] == [True] * 3 + [False] * 3


def test_predict_reads_its_input_a_batch_at_a_time(toy_model):
    numbers = itertools.count()
    next(Classifier.load(toy_model).predict_stream(map(str, numbers), batch_size=10))
    assert next(numbers) == 10


def test_a_value_that_diverges_does_not_end_the_sweep(caplog):
    found = compare(models=["cbow"], vary={"lr": [1e30, 0.02]}, **SMALL)
    assert [summary.varied for summary in found.summary] == [{"lr": 0.02}]
    assert "Left out cbow lr=1e+30" in caplog.text
