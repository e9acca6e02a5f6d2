"""A student's work, or anyone's own, in the package's checks and training."""

import pytest

import tinygrad_nlp as torch
from tinygrad_nlp import exercises, models, optim
from tinygrad_nlp.autograd import gradcheck
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.classification import compare, train


def test_gradcheck_of_a_model_tests_the_students_own_rules(student):
    def passes():
        model = exercises.as_module(exercises.load(student.folder).CBOW)(4, 2)
        ids = torch.tensor([[2, 2, 0]])
        return gradcheck(lambda *_: model(ids), list(model.parameters()), raise_exception=False)

    assert passes()
    student.answer("Gather.backward", "g = 0 * table\ng[self.ids] += grad\nreturn (g,)")
    assert not passes()


def test_the_students_adam_trains_as_the_packages_does(student):
    theirs = exercises.as_optimizer(exercises.load(student.folder).Adam)
    options = {"epochs": 2, "sparse": False, "schedule": "linear"}
    losses = [train(optimizer=kind, **options).validation.loss for kind in (theirs, "adam")]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


def test_the_students_model_learns_combinations(student):
    network = exercises.as_module(exercises.load(student.folder).DeepCBOW)
    result = train(model=network, optimizer="adam", lr=0.01, epochs=3)
    assert result.classifier.settings.model == "own DeepCBOW"
    assert [p.label for p in result.classifier.predict(["not bad", "not good", ""])[:2]] == [
        "positive",
        "negative",
    ]


def test_any_module_and_optimizer_can_be_compared():
    comparison = compare(models=["cbow", models.CBOW], seeds=[1], optimizer=optim.Adam, epochs=2)
    assert [(row.model, row.test.mean > 0.65) for row in comparison.summary] == [
        ("cbow", True),
        ("own CBOW", True),
    ]


def test_own_code_is_refused_a_model_file_before_training(tmp_path):
    with pytest.raises(InputError, match="cannot hold your own CBOW"):
        train(model=models.CBOW, out=tmp_path / "model")
    assert list(tmp_path.iterdir()) == []
