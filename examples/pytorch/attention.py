"""Attention learns where to look.

The task is to write five words in reverse order.
So the first position must attend to the last word,
the second to the second last, and so on.
"""

import torch
from torch import nn

words = ["red", "blue", "cat", "dog", "sun", "moon"]
LENGTH, WIDTH = 5, 16


class Reverser(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(len(words), WIDTH)
        self.places = nn.Embedding(LENGTH, WIDTH)
        self.query = nn.Linear(WIDTH, WIDTH)
        self.key = nn.Linear(WIDTH, WIDTH)
        self.value = nn.Linear(WIDTH, WIDTH)
        self.output = nn.Linear(WIDTH, len(words))

    def forward(self, ids):
        places = torch.arange(LENGTH)
        x = self.tokens(ids) + self.places(places)
        q, k, v = self.query(x), self.key(x), self.value(x)
        match = q @ k.transpose(1, 2) / WIDTH**0.5
        weights = match.softmax(dim=-1)
        return self.output(weights @ v), weights


torch.manual_seed(0)
model = Reverser()
optimizer = torch.optim.Adam(model.parameters(), 0.01)
criterion = nn.CrossEntropyLoss()

for step in range(151):
    ids = torch.randint(len(words), (16, LENGTH))
    scores, _ = model(ids)
    target = ids.flip(1).flatten()
    loss = criterion(scores.flatten(0, 1), target)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 50 == 0:
        print(f"step {step}: loss {loss.item():.4f}")

ids = torch.tensor([[0, 2, 4, 1, 3]])
scores, weights = model(ids)
print("\n      ", *(f"{words[i]:>5}" for i in ids[0]))
for best, row in zip(scores[0].argmax(1), weights[0]):
    shares = (f"{share:5.2f}" for share in row.tolist())
    print(f"{words[best]:<6}", *shares)
