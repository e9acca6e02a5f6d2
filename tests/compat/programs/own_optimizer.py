"""A text CNN with batch normalization, and an Adam written as an exercise."""

import torch
from course import IDS, REVIEWS, STEPS, WORDS
from torch import nn
from torch.optim.optimizer import Optimizer


class Adam(Optimizer):
    def __init__(self, params, lr):
        super().__init__(params, {"lr": lr})

    @torch.no_grad()
    def step(self):
        for p in self.param_groups[0]["params"]:
            m, v = self.state[p].setdefault("means", torch.zeros(2, *p.shape))
            m.lerp_(p.grad, 0.1)
            v.mul_(0.99).addcmul_(p.grad, p.grad, value=0.01)
            p.addcdiv_(m, v.clone().sqrt_().add_(1e-3), value=-self.defaults["lr"])


model = nn.Sequential(
    nn.Embedding(len(WORDS), 6),
    nn.Unflatten(1, (1, -1)),
    nn.Conv2d(1, 4, (2, 6)),
    nn.AdaptiveMaxPool2d(1),
    nn.Flatten(),
    nn.BatchNorm1d(4),
    nn.Dropout(0.1, inplace=True),
    nn.Linear(4, 2),
)
ids = nn.utils.rnn.pad_sequence([torch.tensor(row) for row in IDS], batch_first=True)
optimizer = Adam(model.parameters(), 0.02)
for _ in range(STEPS):
    loss = nn.functional.cross_entropy(model(ids), ids.new([label for _, label in REVIEWS]))
    model.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item())
