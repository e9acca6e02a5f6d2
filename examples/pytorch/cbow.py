"""CBOW: average a text's word vectors, then classify.

The reviews were written by a model.
"""

import torch
from torch import nn

reviews = [
    ("a warm and funny film", 1),
    ("a dull and slow film", 0),
    ("the cast is very good", 1),
    ("the plot is very bad", 0),
    ("good plot and warm cast", 1),
    ("bad cast and dull plot", 0),
    ("the film is very funny", 1),
    ("the film is very slow", 0),
]
labels = ["negative", "positive"]
texts = [text for text, _ in reviews]
words = sorted(set(" ".join(texts).split()))


def encode(text):
    return [words.index(word) for word in text.split()]


class CBOW(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(len(words), 6)
        self.output = nn.Linear(6, len(labels))

    def forward(self, ids):
        vectors = self.embedding(ids)
        average = vectors.mean(dim=1)
        return self.output(average)


torch.manual_seed(0)
model = CBOW()
optimizer = torch.optim.Adam(model.parameters(), 0.05)
ids = torch.tensor([encode(text) for text in texts])
target = torch.tensor([label for _, label in reviews])

for step in range(61):
    loss = nn.functional.cross_entropy(model(ids), target)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 20 == 0:
        print(f"step {step}: loss {loss.item():.4f}")

for text in ["a very good film", "a slow plot"]:
    scores = model(torch.tensor([encode(text)]))
    print(f"{text}: {labels[scores.argmax()]}")
