import json
import pickle
from pathlib import Path

import pytest
import safetensors.numpy

import tinygrad_nlp as torch
from tinygrad_nlp.api.serialization import read_safetensors, write_safetensors
from tinygrad_nlp.recipes.classification import Classifier

# Written by the first release. They are never regenerated: every release must open them.
RELEASED = Path(__file__).parent / "released"


def test_a_version_1_classifier_gives_the_same_predictions():
    expected = json.loads((RELEASED / "v1-classifier.json").read_text())
    classifier = Classifier.load(RELEASED / "v1-classifier.safetensors")
    for found, wanted in zip(classifier.predict(each["text"] for each in expected), expected):
        assert found.label == wanted["label"]
        assert found.probabilities == pytest.approx(wanted["probabilities"], abs=1e-6)


def test_a_view_is_saved_as_it_reads(tmp_path):
    write_safetensors(tmp_path / "t", {"x": torch.arange(6).reshape(2, 3).T}, {})
    assert read_safetensors(tmp_path / "t")[0]["x"].tolist() == [[0, 3], [1, 4], [2, 5]]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("loading a model ran code",)


def with_header(path, **changes):
    tensors, metadata = read_safetensors(path)
    header = {**json.loads(metadata["tinygrad_nlp"]), **changes}
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    return safetensors.numpy.save(arrays, {"tinygrad_nlp": json.dumps(header)})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.read_bytes()[:-10], "cut short"),
        (lambda path: b"", "not a safetensors file"),
        (lambda path: pickle.dumps(Trap()), "Pickled"),
        (lambda path: safetensors.numpy.save({}), "not a tinygrad-nlp model"),
        (lambda path: with_header(path, format_version=2), "Upgrade"),
        (lambda path: with_header(path, labels=["one"]), "damaged"),
        (lambda path: with_header(path, vocabulary=None), "damaged"),
        (lambda path: with_header(path, kind="checkpoint"), "holds a checkpoint"),
    ],
)
def test_a_file_that_is_no_model_gets_a_clear_error(cli, toy_model, tmp_path, spoil, message):
    (tmp_path / "spoiled").write_bytes(spoil(toy_model))
    assert message in cli("predict", tmp_path / "spoiled", "text").error
