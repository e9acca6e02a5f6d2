"""Using a model leaves each of its modules in the mode that it was in."""

from pathlib import Path

import pytest

from tinygrad_nlp import nn
from tinygrad_nlp.data import Split
from tinygrad_nlp.recipes import classification, language
from tinygrad_nlp.recipes.classification.explanation import loss_for
from tinygrad_nlp.recipes.modes import evaluating

RELEASED = Path(__file__).parent / "released"
TEXT = "the plot was good"


def modes(model):
    return [module.training for module in model.modules()]


def mix_modes(model):
    """Training, with heavy dropout, except for one layer."""
    model.train()
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.5
    next(model.children()).eval()
    return modes(model)


def check(owner, use, monkeypatch):
    expected = use(owner)
    before = mix_modes(owner.model)
    assert use(owner) == expected
    assert modes(owner.model) == before

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    for kind in nn.Embedding, nn.EmbeddingBag:
        monkeypatch.setattr(kind, "forward", interrupt)
    with pytest.raises(KeyboardInterrupt):
        use(owner)
    assert modes(owner.model) == before


def items(generator, model):
    before = modes(model)
    found = []
    for item in generator:
        assert modes(model) == before
        found.append(item)
    assert len(found) > 1
    return found


@pytest.mark.parametrize("name", ["lstm", "transformer"])
@pytest.mark.parametrize(
    "use",
    [
        lambda lm: lm.evaluate(TEXT),
        lambda lm: lm.next_tokens(TEXT),
        lambda lm: lm.generate(TEXT, max_tokens=3, seed=0),
        lambda lm: lm.score(TEXT, [" and", " but the"]),
        lambda lm: items(lm.stream(TEXT, max_tokens=3, seed=0), lm.model),
        lambda lm: items(lm.score_each([TEXT, "the plot"], [" and"]), lm.model),
    ],
)
def test_a_language_model(name, use, monkeypatch):
    check(language.LanguageModel.load(RELEASED / f"v2-{name}.safetensors"), use, monkeypatch)


@pytest.mark.parametrize("name", ["deep-cbow", "bilstm", "fine-tuned", "frozen"])
@pytest.mark.parametrize(
    "use",
    [
        lambda c: c.predict(TEXT),
        lambda c: c.evaluate(Split([TEXT], c.labels[:1])).loss,
        lambda c: items(c.predict_stream([TEXT, TEXT], batch_size=1), c.model),
        lambda c: classification.explain_prediction(c, TEXT),
        lambda c: loss_for(c, TEXT, c.labels[0]).item(),
    ],
)
def test_a_classifier(name, use, monkeypatch):
    check(classification.Classifier.load(RELEASED / f"v2-{name}.safetensors"), use, monkeypatch)


def test_saving_changes_no_mode(tmp_path):
    lm = language.LanguageModel.load(RELEASED / "v2-transformer.safetensors")
    before = mix_modes(lm.model)
    lm.save(tmp_path / "lm.safetensors")
    assert modes(lm.model) == before


def test_a_module_that_acts_on_a_change_of_mode_is_told_of_both():
    class Merging(nn.Module):
        def train(self, mode=True):
            self.is_merged = not mode
            return super().train(mode)

    model = nn.Sequential(Merging())
    with evaluating(model):
        assert model[0].is_merged
    assert not model[0].is_merged


def test_a_shared_module_keeps_its_own_mode():
    shared = nn.Dropout()
    model = nn.Sequential(nn.Sequential(shared), nn.Sequential(shared))
    shared.eval()
    model.training = False
    with evaluating(model):
        assert not any(modes(model))
    assert modes(model) == [False, True, False, True]


@pytest.mark.parametrize("freeze", [False, True])
def test_a_trained_classifier_is_in_eval_mode(freeze):
    body = str(RELEASED / "v2-lstm.safetensors")
    result = classification.train(model=body, freeze=freeze, epochs=1)
    assert not any(modes(result.classifier.model))
