"""What the programs share: a little data, and weights that are the same on both engines."""

import numpy as np
import torch

REVIEWS = [
    ("i love this movie", 1),
    ("a dull and very slow film", 0),
    ("what a fine cast", 1),
    ("i hate this plot", 0),
    ("very very good", 1),
    ("this film is not good at all", 0),
]
SENTENCES = [text.split() for text, _ in REVIEWS]
WORDS = ["<pad>", *sorted({word for sentence in SENTENCES for word in sentence})]
IDS = [[WORDS.index(word) for word in sentence] for sentence in SENTENCES]
TEXT = ". ".join(text for text, _ in REVIEWS) * 3
STEPS = 20


def same_start(parameters):
    rng = np.random.default_rng(0)
    for parameter in parameters:
        parameter.data.copy_(torch.from_numpy(rng.normal(0, 0.3, tuple(parameter.shape))))
