import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tinygrad_nlp.text import Documents, Vocabulary

texts = st.lists(st.lists(st.sampled_from(["a", "b", "c", "d", "<pad>", "<unk>"])), max_size=6)


def test_rare_and_unseen_tokens_are_unknown():
    vocabulary = Vocabulary.build([["b", "a", "b"], ["a", "c", "b"]], min_freq=2)
    assert vocabulary.tokens == ["<pad>", "<unk>", "b", "a"]
    assert vocabulary.encode(["a", "c", "z", "<pad>"]) == [3, 1, 1, 1]
    assert vocabulary.decode([2, 1]) == ["b", "<unk>"]


@given(texts, st.integers(1, 3))
def test_one_pass_equals_building_and_then_encoding(texts, min_freq):
    documents, vocabulary = Documents.with_vocabulary(iter(texts), min_freq)
    assert vocabulary.tokens == Vocabulary.build(texts, min_freq).tokens
    assert documents.ids.tolist() == [id for text in texts for id in vocabulary.encode(text)]
    assert np.diff(documents.bounds).tolist() == [len(text) for text in texts]


def test_a_batch_holds_its_texts_end_to_end():
    ids, offsets = Documents.from_ids([[5, 6], [], [7, 8, 9]]).batch(np.array([2, 1, 0, 2]))
    assert ids.tolist() == [7, 8, 9, 5, 6, 7, 8, 9]
    assert offsets.tolist() == [0, 3, 3, 5]
