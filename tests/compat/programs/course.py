"""What the programs share: a little data, and a seed."""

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

torch.manual_seed(123)
