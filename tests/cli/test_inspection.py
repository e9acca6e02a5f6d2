import pytest

from tinygrad_nlp.recipes.classification import explain_prediction, train


def test_explain_shows_which_token_decided(cli, toy_model, tmp_path):
    found = cli("explain", toy_model, "the zork was superb .", "--json").json
    assert max(found["tokens"], key=lambda token: token["push"])["token"] == "superb"
    assert [token["known"] for token in found["tokens"]] == [True, False, True, True, True]
    pushes = sum(token["push"] for token in found["tokens"])
    assert found["baseline"] + pushes == pytest.approx(found["margin"], rel=0.02)

    done = cli("explain", toy_model, "superb", "--html", tmp_path / "page.html")
    assert all(word in done.out for word in ("embedding", "pooled", "probability"))
    assert "hidden.0.weight" in (tmp_path / "page.html").read_text("utf-8")


def test_explain_takes_an_empty_text_and_protects_the_model(cli, toy_model):
    assert cli("explain", toy_model, "", "--json").json["tokens"] == []
    assert "replace the model" in cli("explain", toy_model, "a", "--html", toy_model).error


def test_in_cbow_a_push_is_the_tokens_vote():
    classifier = train(epochs=1, pooling="mean").classifier
    found = explain_prediction(classifier, "superb plot")
    negative, positive = classifier.model.output.weight.detach().numpy()
    votes = [(positive - negative) @ token.embedding / 2 for token in found.tokens]
    assert [token.push for token in found.tokens] == pytest.approx(votes, rel=1e-4)
