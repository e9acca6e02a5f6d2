"""Nothing is lost to Ctrl-C, a kill, a full disk or a loss that becomes NaN."""

import errno
import itertools
from types import SimpleNamespace

import pytest

import tinygrad_nlp as torch
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.classification import Classifier, train
from tinygrad_nlp.recipes.classification.task import ClassificationTask

OPTIONS = {"model": "deep-cbow", "epochs": 3, "schedule": "cosine", "word_dropout": 0.1}


@pytest.fixture
def in_epoch(monkeypatch):
    """Makes the second batch of one epoch go wrong."""

    def arrange(epoch, mishap):
        losses, epochs = ClassificationTask.losses, itertools.count(1)

        def faulty(task, done):
            is_due = next(epochs) == epoch
            for step, loss in enumerate(losses(task, done)):
                yield mishap(loss) if is_due and step == 1 else loss

        monkeypatch.setattr(ClassificationTask, "losses", faulty)

    return arrange


def ctrl_c(loss):
    raise KeyboardInterrupt


@pytest.mark.parametrize("optimizer", ["adagrad", "nadam"])
@pytest.mark.parametrize("epoch", [1, 3])
def test_a_resumed_run_writes_the_same_file(tmp_path, in_epoch, optimizer, epoch):
    whole = train(out=tmp_path / "whole", optimizer=optimizer, **OPTIONS)
    in_epoch(epoch, ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        train(out=tmp_path / "parts", optimizer=optimizer, **OPTIONS)
    resumed = train(out=tmp_path / "parts", resume=True, optimizer=optimizer, **OPTIONS)
    assert resumed.history == whole.history
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["parts", "whole"]


def test_a_kill_while_writing_leaves_the_last_checkpoint(python, cli, tmp_path):
    die_at_second_write = (
        "import os; from tinygrad_nlp.cli import main; calls = []\n"
        "os.fsync = lambda file: os._exit(9) if calls else calls.append(file)\n"
        "main(['train', '--epochs', '3', '--out', 'killed'])"
    )
    assert python("-c", die_at_second_write, check=False).status == 9
    resumed = cli("train", "--epochs", 3, "--out", tmp_path / "killed", "--resume", "--json")
    assert "Resuming after epoch 1" in resumed.err
    assert resumed.json == cli("train", "--epochs", 3, "--json").json


def test_resuming_refuses_other_settings_or_data(cli, tmp_path, in_epoch):
    data = tmp_path / "data.txt"
    data.write_text("a ||| x\nb ||| y\n" * 100)
    in_epoch(2, ctrl_c)
    stopped = cli("train", data, "--out", tmp_path / "m")
    assert stopped.status == 130
    assert "--resume" in stopped.err
    again = "train", data, "--out", tmp_path / "m", "--resume"
    assert "--lr was 0.02, now 0.5" in cli(*again, "--lr", 0.5).error
    data.write_text("a ||| x\nb ||| z\n" * 100)
    assert "data has changed" in cli(*again).error


def test_with_no_checkpoint_yet_there_is_no_advice_to_resume(cli, tmp_path, in_epoch):
    in_epoch(1, ctrl_c)
    assert "--resume" not in cli("train", "--out", tmp_path / "m").err


def test_a_disk_without_room_is_found_before_training(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=100))
    done = cli("train", "--out", tmp_path / "m")
    assert "Free some space" in done.error
    assert "Epoch" not in done.err


def test_a_full_disk_leaves_the_previous_model(tmp_path, monkeypatch):
    def full(file):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "m").write_text("previous")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space"):
        train(out=tmp_path / "m", epochs=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous"]


def test_a_nan_loss_keeps_the_best_model_so_far(cli, tmp_path, in_epoch):
    expected = train(epochs=2).classifier.model.state_dict()
    in_epoch(3, lambda loss: loss * float("nan"))
    assert "lower learning rate" in cli("train", "--out", tmp_path / "m").error
    kept = Classifier.load(tmp_path / "m").model.state_dict()
    assert all(torch.equal(kept[name], expected[name]) for name in expected)


def test_a_rate_that_is_far_too_high_is_reported(cli):
    assert "NaN" in cli("train", "--optimizer", "sgd", "--lr", 1e30).error


def test_each_epoch_draws_its_own_order_and_dropout(monkeypatch):
    losses, draws = ClassificationTask.losses, []

    def watched(task, done):
        draws.append(torch.rand(1).item())
        return losses(task, done)

    monkeypatch.setattr(ClassificationTask, "losses", watched)
    train(**OPTIONS)
    assert len(set(draws)) == OPTIONS["epochs"]
