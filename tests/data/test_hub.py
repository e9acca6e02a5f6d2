"""The real `datasets` client, against a Hub on loopback."""

import re
import shlex
import shutil

import datasets
import pyarrow
import pyarrow.parquet
import pytest

from tests.conftest import ROOT

FEATURES = datasets.Features(
    {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["neg", "pos"])}
)


def publish(folder, splits=("train", "validation", "test"), labels=None, extra=None):
    folder.mkdir(parents=True)
    for split in splits:
        texts = [f"a {word} film, {split} {n}" for n in range(20) for word in ("dull", "warm")]
        columns = {"text": texts, "label": (labels or {}).get(split, [0, 1] * 20)}
        table = pyarrow.table(columns, FEATURES.arrow_schema)
        pyarrow.parquet.write_table(extra(table) if extra else table, folder / f"{split}.parquet")


def write_card(folder, configs):
    lines = ["---", "configs:"]
    for config, splits in configs.items():
        lines += [f"- config_name: {config}", "  data_files:"]
        for split in splits:
            lines += [f"  - split: {split}", f"    path: {config}/{split}.parquet"]
    (folder / "README.md").write_text("\n".join([*lines, "---", ""]))


def test_the_readmes_commands_work(hub, tiny_bert):
    lines = re.findall(r"tinygrad-nlp (.*\.safetensors.*)", (ROOT / "README.md").read_text())
    train, fine_tune, explain = map(shlex.split, lines)
    publish(hub.root / train[1])
    trained = hub.run(*train)
    assert "Test accuracy 100.00% on 40 texts" in trained.out, trained.err
    # A random BERT stands in, and it learns slowly at a rate that suits a pretrained one.
    shutil.copytree(tiny_bert, hub.root / fine_tune[3])
    history = hub.run(*fine_tune, "--json").json["history"]
    assert history[-1]["validation_loss"] < history[0]["validation_loss"]
    assert re.search(r"'(pos|neg)' is [\d.]+ above that of '(neg|pos)'", hub.run(*explain).out)


def test_odd_splits_missing_labels_and_other_columns(hub):
    def with_audio(table):
        features = datasets.Features({**FEATURES, "audio": datasets.Audio()})
        sounds = [{"bytes": b"noise", "path": "a.wav"}] * len(table)
        return pyarrow.table({**table.to_pydict(), "audio": sounds}, features.arrow_schema)

    splits = ["train", "validation_matched", "validation_mismatched", "test_matched"]
    labels = {"train": [0, 1] * 19 + [-1, -1], "test_matched": [-1] * 40}
    publish(hub.root / "a/b/pairs", splits, labels, with_audio)
    write_card(hub.root / "a/b", {"pairs": splits})
    done = hub.run("train", "a/b", "--epochs", 1, "--json")
    assert done.json["splits"] == {"train": 38, "validation": 40, "test": 0}
    assert done.json["labels"] == ["neg", "pos"]
    assert "validation_matched is the validation split" in done.err
    assert "validation_mismatched is not read" in done.err


def test_every_configuration_is_listed_and_one_can_be_named(hub):
    configs = {f"language_number_{n}": ["train"] for n in range(30)}
    for config in configs:
        publish(hub.root / "a/b" / config, ["train"])
    write_card(hub.root / "a/b", configs)
    for named in [], ["--config", "wrong"]:
        message = hub.run("train", "a/b", *named).error
        assert all(word in message for word in [*configs, "--config"])
    assert hub.run("train", "a/b", "--config", "language_number_29", "--epochs", 1).status == 0


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("429", "429, too many requests.\nWait"),
        ("500", "500, a server error.\nTry again later"),
        ("gated", "it is gated.\nAccept its terms"),
        ("absent", "Check the id. If it is private"),
        ("scripted", "built by a script"),
    ],
)
def test_a_refusal_gives_its_cause_and_remedy(hub, tmp_path, name, said):
    publish(hub.root / "a/gated")
    (hub.root / "a/scripted").mkdir()
    (hub.root / "a/scripted/scripted.py").write_text("open('ran', 'w')")
    assert said in hub.run("train", f"a/{name}").error
    assert not (tmp_path / "ran").exists()
