import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp.autograd import gradcheck
from tinygrad_nlp.models import BiLSTM, NGramModel, RecurrentLM, Transformer

tokens = st.lists(st.integers(0, 3), min_size=4, max_size=40)

MODELS = {
    "rnn": lambda: RecurrentLM(5, 3, cell="rnn"),
    "lstm": lambda: RecurrentLM(5, 2),
    "gru, untied": lambda: RecurrentLM(5, 2, cell="gru", layers=1, tied=False),
    "transformer": lambda: Transformer(5, 4, layers=1, heads=2, context=6),
}


def kneser_ney(text, order, context, word, vocab_size=5, discount=0.6):
    """The definition, with dictionaries."""
    size = len(context) + 1
    if size == order:
        counts = Counter(tuple(text[at : at + size]) for at in range(len(text) - size + 1))
    else:
        longer = {tuple(text[at : at + size + 1]) for at in range(len(text) - size)}
        counts = Counter(ngram[1:] for ngram in longer)
    after = {ngram[-1]: count for ngram, count in counts.items() if ngram[:-1] == context}
    lower = kneser_ney(text, order, context[1:], word) if context else 1 / vocab_size
    if not after:
        return lower
    return (max(after.get(word, 0) - discount, 0) + discount * len(after) * lower) / sum(
        after.values()
    )


@given(text=tokens, order=st.integers(1, 4), history=st.lists(st.integers(0, 4), max_size=4))
def test_ngram_probabilities_follow_the_definition_and_sum_to_one(text, order, history):
    model = NGramModel.fit(np.array(text), 5, order, discount=0.6)
    context = tuple(history[max(len(history) - order + 1, 0) :])
    expected = [kneser_ney(text, order, context, word) for word in range(5)]
    assert model.next_probabilities(history) == pytest.approx(expected)
    assert sum(expected) == pytest.approx(1)
    assert model.log_probabilities(np.array([*history, 2]))[-1] == pytest.approx(
        np.log(expected[2])
    )


@pytest.mark.parametrize("name", MODELS)
def test_gradients_match_finite_differences(name):
    model, ids = MODELS[name](), torch.tensor([[1, 2, 1, 4], [0, 3, 3, 2]])

    def loss(*_):
        torch.manual_seed(1)
        return F.cross_entropy(model(ids[:, :-1])[0].transpose(1, 2), ids[:, 1:])

    assert gradcheck(loss, list(model.parameters()), atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_reading_in_pieces_with_the_state_equals_reading_at_once(name):
    model, ids = MODELS[name]().eval(), torch.randint(5, (2, 6))
    state, pieces = None, []
    for piece in ids.split([2, 1, 3], dim=1):
        scores, state = model(piece, state)
        pieces.append(scores)
    assert torch.allclose(torch.cat(pieces, dim=1), model(ids)[0], atol=1e-6)


def test_tied_weights_are_one_parameter_and_the_state_has_no_graph():
    model = RecurrentLM(5, 3)
    assert "output.weight" not in dict(model.named_parameters())
    assert not any(part.requires_grad for part in model(torch.tensor([[1]]))[1])


@pytest.mark.parametrize("pooling", ["max", "mean", "sum"])
def test_the_bilstm_scores_a_text_the_same_alone_and_in_a_padded_batch(pooling):
    model = BiLSTM(9, 2, 3, hidden_dim=2, pooling=pooling).eval()
    texts = [[3, 4], [], [5, 6, 7, 8, 2]]
    alone = torch.cat([model(torch.tensor([text]).long()) for text in texts])
    padded = torch.tensor([text + [0] * (6 - len(text)) for text in texts])
    flat = torch.tensor(list(itertools.chain(*texts))), torch.tensor([0, 2, 2])
    assert torch.allclose(model(padded), alone, atol=1e-6)
    assert torch.allclose(model(*flat), alone, atol=1e-6)
    assert gradcheck(lambda *_: model(padded[::2]), list(model.parameters()))
