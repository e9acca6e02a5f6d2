import re
import shutil

import numpy as np
import pytest
import safetensors.numpy

import tinygrad_nlp as torch
from tests.repositories import edited

TEXT = "The plot was [MASK] but the cast was good."


@pytest.fixture
def with_head(tiny_bert, tmp_path):
    """The tiny BERT, with a random head for blanks."""
    folder = shutil.copytree(tiny_bert, tmp_path / "with_head")
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    weights = {f"bert.{name}": weight for name, weight in weights.items()}
    words, dim = weights["bert.embeddings.word_embeddings.weight"].shape
    shapes = {"bias": (words,), "transform.dense.weight": (dim, dim)}
    for name in "dense.bias", "LayerNorm.weight", "LayerNorm.bias":
        shapes[f"transform.{name}"] = (dim,)
    rng = np.random.default_rng(0)
    for name, shape in shapes.items():
        weights[f"cls.predictions.{name}"] = rng.standard_normal(shape, np.float32)
    safetensors.numpy.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


@pytest.fixture
def check_against_fill_mask(run_here, peer, pytorch):
    def check(source):
        ours = run_here("masked_lm.py", "--model", source, "--steps", 0)["real_guesses"]
        fill = peer("transformers").pipeline("fill-mask", str(source), device="cpu")
        theirs = fill(TEXT.replace("[MASK]", fill.tokenizer.mask_token))
        assert list(ours) == [each["token_str"] for each in theirs]
        assert list(ours.values()) == pytest.approx([each["score"] for each in theirs], abs=1e-5)

    return check


@pytest.mark.parametrize("settings", [{}, {"hidden_act": "relu", "layer_norm_eps": 0.1}])
def test_the_probabilities_are_those_of_transformers(
    check_against_fill_mask, with_head, tmp_path, settings
):
    check_against_fill_mask(edited(with_head, tmp_path / "edited", **settings))


@pytest.mark.parametrize(
    "name",
    [
        "google-bert/bert-base-uncased",
        "distilbert/distilbert-base-uncased",
        "FacebookAI/roberta-base",
    ],
)
def test_and_so_are_a_real_models(check_against_fill_mask, real_model, name):
    check_against_fill_mask(real_model(name))


@pytest.mark.slow
def test_the_tiny_bert_beats_word_frequency(run_here, capsys):
    run_here("masked_lm.py")
    found = re.findall(r"loss ([\d.]+), accuracy ([\d.]+)%", capsys.readouterr().out)
    (baseline_loss, baseline_accuracy), (loss, accuracy) = np.array(found, float)
    assert loss < baseline_loss / 2
    assert accuracy > 2 * baseline_accuracy


def test_the_shares_of_the_objective(run_here):
    found = run_here("masked_lm.py", "--steps", 0)
    words = len(found["vocabulary"]) - 3
    ids = torch.randint(0, words + 3, (2000, 200))
    corrupted, is_chosen = (each.numpy() for each in found["corrupt"](ids))
    ids = ids.numpy()
    assert not is_chosen[ids < 3].any()
    assert (corrupted == ids)[~is_chosen].all()
    assert is_chosen[ids >= 3].mean() == pytest.approx(0.15, abs=0.003)
    assert corrupted[is_chosen].min() == 2
    assert (corrupted == 2)[is_chosen].mean() == pytest.approx(0.8, abs=0.01)
    assert (corrupted == ids)[is_chosen].mean() == pytest.approx(0.1 + 0.1 / words, abs=0.01)


def test_bad_input_gets_a_message(run_here, tiny_bert, tiny_llama, with_head, write):
    for options, message in [
        (["--text", "no blank"], "exactly one"),
        (["--model", tiny_bert], "no masked LM head"),
        (["--model", tiny_llama], "no masked LM head"),
        (["--model", with_head, "--text", "a " * 70 + "[MASK]"], "73 tokens"),
        (["--corpus", write("short.txt", "one line\n")], "200 different lines"),
    ]:
        with pytest.raises(SystemExit, match=message):
            run_here("masked_lm.py", *options)


def test_an_output_layer_of_its_own_is_refused(run_here, with_head):
    weights = safetensors.numpy.load_file(file := with_head / "model.safetensors")
    weights["cls.predictions.decoder.weight"] = -weights["bert.embeddings.word_embeddings.weight"]
    safetensors.numpy.save_file(weights, file)
    with pytest.raises(SystemExit, match="does not tie"):
        run_here("masked_lm.py", "--model", with_head)
