"""Filters of several widths, max-pooled over time."""

import torch
import torch.nn.functional as F
from course import IDS, REVIEWS, STEPS, WORDS
from torch import nn


class CNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(len(WORDS), 6)
        self.filters = nn.ModuleList([nn.Conv1d(6, 4, width, padding=1) for width in (2, 3)])
        self.output = nn.Linear(8, 1)

    def forward(self, words):
        x = self.embedding(words).transpose(1, 2)
        narrow, wide = (F.relu(convolve(x)) for convolve in self.filters)
        pooled = [F.max_pool1d(narrow, narrow.size(2)).squeeze(2), wide.max(dim=2).values]
        return self.output(torch.cat(pooled, 1)).squeeze(1)


model = CNN()
words = torch.stack([F.pad(torch.tensor(ids), (0, 7 - len(ids))) for ids in IDS])
labels = torch.FloatTensor([label for _, label in REVIEWS])
optimizer = torch.optim.Adagrad(model.parameters(), lr=0.05)
schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=1, threshold=0.3)
for _ in range(STEPS):
    loss = F.binary_cross_entropy_with_logits(model(words), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    schedule.step(loss.detach())
    print(loss.item())
