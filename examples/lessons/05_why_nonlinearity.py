"""Lesson 5. Two linear layers equal one linear layer, unless a nonlinearity is between them."""

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import nn

torch.manual_seed(0)
texts = ["good", "bad", "not good", "not bad"]
counts = torch.tensor([[float(w in t.split()) for w in ("not", "good", "bad")] for t in texts])
positive = torch.tensor([1, 0, 0, 1])

# W2 (W1 x + b1) + b2 = (W2 W1) x + (W2 b1 + b2)
first, second = nn.Linear(3, 16), nn.Linear(16, 2)
collapsed = F.linear(counts, second.weight @ first.weight, second(first.bias))
gap = (second(first(counts)) - collapsed).abs().max().item()
print(f"Two linear layers and their product differ by only {gap:.1g}, a rounding error.\n")


def train(model: nn.Module) -> list[float]:
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    for _ in range(200):
        optimizer.zero_grad()
        F.cross_entropy(model(counts), positive).backward()
        optimizer.step()
    return model(counts).softmax(1)[:, 1].tolist()


# "not" must lower the score of "good" but raise the score of "bad". One weight cannot do both.
linear = train(nn.Sequential(nn.Linear(3, 16), nn.Linear(16, 2)))
with_tanh = train(nn.Sequential(nn.Linear(3, 16), nn.Tanh(), nn.Linear(16, 2)))
print("P(positive)  linear  with tanh")
for text, without, with_it in zip(texts, linear, with_tanh):
    print(f"{text:<11}  {without:6.2f}  {with_it:9.2f}")
