import json

import pytest


def test_train_prints_one_json_value_and_writes_its_files(cli, tmp_path):
    done = cli(
        "train", "--epochs", 2, "--json", "--out", tmp_path / "m", "--plot", tmp_path / "p.png"
    )
    assert done.json["splits"] == {"train": 4000, "validation": 500, "test": 500}
    assert done.json["labels"] == ["negative", "positive"]
    assert done.json["best_epoch"] in (1, 2)
    assert "synthetic" in done.err
    assert "Epoch 2/2" in done.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "p.png"]
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert cli("evaluate", tmp_path / "m", "toy-reviews", "--json").json == done.json["test"]


def test_the_text_report_says_that_the_data_is_synthetic(cli):
    out = cli("train", "--epochs", 1).out
    assert all(word in out for word in ("synthetic", "precision", "true \\ predicted"))


def test_predict_takes_arguments(cli, toy_model):
    found = cli(
        "predict", toy_model, "the plot was not bad .", "the cast was awful !", "--json"
    ).json
    assert [each["label"] for each in found] == ["positive", "negative"]
    assert sum(found[0]["probabilities"].values()) == pytest.approx(1)


def test_predict_reads_standard_input(python, toy_model):
    stdin = "\ufeffsuperb\r\n\r\ncafé".encode()
    done = python("-m", "tinygrad_nlp", "predict", toy_model, "--json", stdin=stdin)
    assert [each["text"] for each in done.json] == ["superb", "", "café"]


def test_redirected_output_keeps_the_text_whatever_the_console(python, toy_model):
    env = {"PYTHONIOENCODING": "cp1252"}
    assert "\t映画" in python("-m", "tinygrad_nlp", "predict", toy_model, "映画", env=env).out


def test_users_text_cannot_steer_the_terminal(cli, toy_model):
    assert "[bold]\\x1b[2J" in cli("predict", toy_model, "[bold]\x1b[2J").out


def test_compare_lists_every_run(cli):
    found = cli("compare", "--models", "cbow,deep-cbow", "--seeds", "7,13", "--epochs", 1, "--json")
    runs = [(run["model"], run["seed"]) for run in found.json["runs"]]
    assert runs == [("cbow", 7), ("cbow", 13), ("deep-cbow", 7), ("deep-cbow", 13)]
    assert {"validation_accuracy", "test_accuracy"} <= found.json["runs"][0].keys()


def test_tokenize_shows_the_tokenizers_side_by_side(cli, subwords):
    found = json.loads(cli("tokenize", "Hello, こんにちは", "--json").out)
    assert found["word"]["tokens"][:2] == ["hello", ","]
    assert found["cl100k_base"]["ids"] == [9906, 11, 220, 90115]


@pytest.mark.parametrize(
    "args",
    [
        ["train", "--epochs", "many"],
        ["train", "--epochs", "9" * 400],
        ["train", "--out", "new/"],
        ["train", "--dropout", "2"],
        ["train", "--tokenizer", "bytes"],
        ["train", "--plot", "curves.gif"],
        ["compare", "--seeds", "1,x"],
    ],
)
def test_a_bad_option_value_is_named(cli, args):
    assert args[1][2:] in cli(*args).error


def test_help_gives_the_default_of_each_kind_of_model(cli):
    text = " ".join(cli("train", "--help").out.split())
    assert "[default: 32 for a Hub model or a file from lm train; otherwise 64]" in text
    assert "[default: relu]" in text


def test_vary_names_an_unknown_or_a_repeated_setting(cli):
    assert "no setting 'rate'" in cli("compare", "--vary", "rate=1").error
    assert "has lr twice" in cli("compare", "--vary", "lr=1", "--vary", "lr=2").error


def test_evaluate_says_which_argument_comes_first(cli):
    assert "Give the model first" in cli("evaluate", "toy-reviews", "model.safetensors").error
