"""What the commands say about a user's data."""

import os
import sys

import pytest

ROWS = "".join(f"{word} film {row},{word}\n" for row in range(10) for word in ("good", "bad"))


@pytest.fixture
def folder(tmp_path):
    def make(train=ROWS, test="fine film,good\n"):
        for name, rows in {"train": train, "dev": "good one,good\n", "test": test}.items():
            (tmp_path / f"{name}.csv").write_text("text,label\n" + rows, "utf-8")
        return tmp_path

    return make


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"train": ROWS + "nice,Good!\n"}, "'good' (12 rows) and 'Good!' (1 row)"),
        (
            {"train": ROWS + ",good\nno label,\n"},
            "skipped 2 rows with no text or no label (line 22",
        ),
        ({"train": ROWS + "word " * 1001 + ",good\n"}, "Truncated 1 text"),
        ({}, "50.0% of test"),
        ({"test": "good film 3,good\n"}, "1 text in both train and test"),
        ({"test": "some film,-1\n"}, "labels are hidden"),
        ({"test": "some film,so-so\n"}, "never saw the label 'so-so'"),
    ],
)
def test_what_might_mislead_is_said_aloud(cli, folder, files, said):
    done = cli("train", folder(**files), "--epochs", 1)
    assert done.status == 0
    assert said in done.err


def test_clean_data_gets_no_warning_and_hidden_labels_no_score(cli, folder):
    assert "Warning" not in cli("train", folder()).err
    assert cli("train", folder(test="film,-1\n"), "--json").json["test"] is None


def test_errors_are_short_and_come_before_training(cli, tmp_path):
    assert "no such file" in cli("train", tmp_path / "missing.csv").error
    done = cli("train", "--out", tmp_path / "missing" / "model")
    assert "cannot write" in done.error
    assert "Epoch" not in done.err
    too_large = "GB" if hasattr(os, "sysconf") else "out of memory"  # Windows refuses it by itself
    assert too_large in cli("train", "--dim", 10**9).error


def test_a_missing_extra_says_how_to_install_it(cli, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert 'pip install ".[plot]"' in cli("train", "--plot", tmp_path / "a.png").error


def test_an_ascii_locale_changes_nothing(python, tmp_path):
    (tmp_path / "отзывы.csv").write_text("text,label\n" + ROWS.replace("good", "très"), "utf-8")
    ascii = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = "-m", "tinygrad_nlp", "train", "отзывы.csv", "--out", "модель"
    assert "accuracy" in python(*command, env=ascii).out
    found = python("-m", "tinygrad_nlp", "predict", "модель", "très film", "--json", env=ascii).json
    assert (found[0]["text"], found[0]["label"]) == ("très film", "très")


@pytest.mark.parametrize(
    ("name", "classes", "floor"), [("sst5", 5, 0.35), ("imdb/train.csv.gz", 2, 0.85)]
)
def test_real_data_trains_as_it_is(cli, real_data, name, classes, floor):
    found = cli("train", real_data(name), "--epochs", 2, "--json").json
    assert len(found["labels"]) == classes
    assert found["test"]["accuracy"] > floor


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (
            'text,label\n"a stray,good\n' + ROWS + '12",bad\n' + ROWS,
            "line 2: a quoted text runs over 22",
        ),
        (
            "label,text,,\n" + "a,so, good,\nb,bad,,\n" * 9,
            "line 2: ignored cells in columns with no name",
        ),
    ],
    ids=["stray quotes", "unquoted comma"],
)
def test_rows_that_may_have_been_misread_are_pointed_out(cli, tmp_path, rows, said):
    (tmp_path / "a.csv").write_text(rows)
    assert said in cli("train", tmp_path / "a.csv", "--epochs", 1).err


def test_a_result_never_replaces_a_file_of_the_data_folder(cli, folder):
    data = folder()
    assert "replace the data" in cli("train", data, "--out", data / "train.csv").error
    assert cli("train", data, "--out", data / "model").status == 0


def test_what_has_no_effect_is_said(cli, folder, toy_model):
    data = folder()
    (data / "more.csv").write_text("text,label\n")
    err = cli("train", data, "--dropout", 0.5).err
    assert "does not use --dropout" in err
    assert "not read: more.csv" in err
    assert "Unknown tokens: 100.0%" in cli("predict", toy_model, "zork").err
    assert "unchanged" in cli("evaluate", toy_model, data / "train.csv", "--split", "dev").err
    assert "no such file" in cli("train", "~$lock.csv").error
