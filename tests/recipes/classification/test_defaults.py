"""With no options, training follows the data, and says when it did not learn."""

import numpy as np
import pytest

from tinygrad_nlp.data import Dataset, Split, load_dataset
from tinygrad_nlp.recipes.classification import Classifier, compare, train
from tinygrad_nlp.recipes.classification.task import ClassificationTask
from tinygrad_nlp.recipes.stopping import Stopping

ROWS = "text,label\n" + "".join(f"{w} own{n}{w},{w}\n" for n in range(50) for w in ("good", "bad"))


def history(*losses):
    return [{"epoch": n + 1, "validation_loss": loss} for n, loss in enumerate(losses)]


def test_training_ends_when_the_gain_is_small_and_ignores_early_luck():
    rule = Stopping(100, patience=2, earliest=2)
    assert not rule.is_over(history(0.1, 0.9, 0.8, 0.8))
    assert rule.is_over(history(0.1, 0.9, 0.8, 0.8, 0.7999))
    assert rule.best_epoch(history(0.1, 0.9, 0.8, 0.85)) == 3
    assert Stopping(3).was_cut_short(history(3, 2, 1))
    assert not Stopping(3).was_cut_short(history(3, 1, 2))


def test_held_out_rows_are_learned_at_the_end_and_never_scored_after(cli, write, tmp_path):
    data, out = write("a.csv", ROWS), tmp_path / "m"
    result, plain = train(data, out=out), train(data, refit=False)
    own_word = result.dataset.validation.texts[0].split()[1]
    assert own_word in Classifier.load(out).vocabulary
    assert own_word not in plain.classifier.vocabulary
    assert result.dataset.test.texts[0].split()[1] not in result.classifier.vocabulary
    assert (result.refitted, plain.refitted) == (True, False)
    assert (result.validation, result.history) == (plain.validation, plain.history)
    assert "trained again with the validation rows" in cli("train", data).out
    assert "says nothing" in cli("evaluate", out, data, "--split", "validation").err
    assert compare(data, ["cbow"], [0]).runs[0].test_accuracy == result.test.accuracy


def test_given_epochs_and_validation_rows_keep_their_meaning(write):
    result = train(write("a.csv", ROWS), epochs=70)
    assert (len(result.history), result.refitted) == (70, False)
    assert not train().refitted
    assert train(refit=True, epochs=1).refitted


def test_ctrl_c_while_training_again_can_be_resumed(write, tmp_path, monkeypatch):
    data, losses = write("a.csv", ROWS), ClassificationTask.losses
    train(data, out=tmp_path / "whole")

    def interrupted(task, done):
        if not task.encoded.dataset.validation:
            raise KeyboardInterrupt
        return losses(task, done)

    with monkeypatch.context() as patch:
        patch.setattr(ClassificationTask, "losses", interrupted)
        with pytest.raises(KeyboardInterrupt):
            train(data, out=tmp_path / "parts")
    train(data, out=tmp_path / "parts", resume=True)
    assert (tmp_path / "parts").read_bytes() == (tmp_path / "whole").read_bytes()


def test_a_run_that_did_not_learn_or_finish_says_so(cli, write):
    noise = write("a.csv", "text,label\n" + "same,a\n" * 80 + "same,b\n" * 20)
    done = cli("train", noise)
    assert "no better than the majority class" in done.err
    assert "80.00% on 10 texts (majority class 80.00%)" in done.out
    assert "majority class" in cli("compare", noise, "--seeds", 1).err
    assert "still improving" in cli("train", "--epochs", 2, "--model", "deep-cbow").err
    assert "Warning" not in cli("train").err


def test_class_weights_and_macro_f1_serve_the_rare_label():
    rows = Split(["x"] * 90 + ["y"] * 10, ["common"] * 96 + ["rare"] * 4)
    data = Dataset("skewed", rows, rows, rows)
    assert train(data).test.per_label["rare"].recall == 0
    assert train(data, class_weights="balanced").test.per_label["rare"].recall == 1
    result = train(data, class_weights="balanced", choose_by="macro-f1", epochs=5)
    assert result.validation.f1 == max(each["validation_macro_f1"] for each in result.history)


@pytest.mark.parametrize(("model", "margin"), [("cbow", 0.02), ("deep-cbow", 0.05), ("dan", 0.05)])
def test_ten_rows_a_class_are_enough_to_keep_up_with_the_peer(
    peer, real_data, write, model, margin
):
    whole = load_dataset(real_data("banking77"))
    labels = np.array(whole.train.labels)
    few = whole.train.take([at for x in whole.labels for at in np.flatnonzero(labels == x)[:10]])
    for name, split in {"train": few, "test": whole.validation}.items():
        path = write(
            f"{name}.txt",
            "".join(f"{y} ||| {' '.join(x.split())}\n" for x, y in zip(split.texts, split.labels)),
        )
    svm = peer("sklearn.pipeline").make_pipeline(
        peer("sklearn.feature_extraction.text").TfidfVectorizer(), peer("sklearn.svm").LinearSVC()
    )
    theirs = svm.fit(few.texts, few.labels).score(whole.validation.texts, whole.validation.labels)
    assert train(path.parent, model=model).test.accuracy > theirs - margin
