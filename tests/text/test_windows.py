from collections import Counter

import numpy as np
import pytest

from tinygrad_nlp.text import Documents
from tinygrad_nlp.text.windows import context_pairs, draw_noise, keep_probabilities, subsample


def test_pairs_favour_near_words_and_stay_within_a_document():
    documents = Documents.from_ids([[0, 1, 2, 3], [4]] * 2000)
    pairs = Counter(zip(*(ids.tolist() for ids in context_pairs(documents, window=2))))
    assert pairs[0, 1] == pairs[1, 0] == 2000
    assert pairs[0, 2] == pytest.approx(1000, rel=0.1)
    assert pairs[0, 3] == pairs[3, 4] == pairs[4, 0] == 0


def test_noise_follows_counts_to_the_power_three_quarters():
    ids = draw_noise(np.array([16, 0, 1]), 300, 300)
    assert np.bincount(ids.ravel()) / ids.size == pytest.approx([8 / 9, 0, 1 / 9], abs=0.01)
    assert 2 in ids[0]


def test_subsampling_thins_only_frequent_words():
    keep = keep_probabilities(np.array([9999, 1]), threshold=0.01)
    assert keep == pytest.approx([0.11, 1], abs=1e-4)
    thinned = subsample(Documents.from_ids([[0] * 9999, [], [1]]), keep)
    assert np.diff(thinned.bounds) == pytest.approx([1100, 0, 1], rel=0.1)
