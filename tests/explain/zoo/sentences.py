"""Padded sentences, whose label is whether most of their words come from the first half."""

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import nn

lengths = torch.randint(2, 13, (320,))
words = torch.randint(1, 21, (320, 12)) * (torch.arange(12) < lengths[:, None])
labels = (2 * (words > 10).sum(1) > lengths).long()


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(21, 16, padding_idx=0)
        self.lstm = nn.LSTM(16, 16, batch_first=True)
        self.block = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
        self.out = nn.Linear(16, 2)

    def forward(self, ids, lengths):
        h = self.embed(ids)
        real = (ids != 0).unsqueeze(-1)
        pooled = (h * real).sum(1) / lengths[:, None]
        return self.out(pooled)


model = Reader()
optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
for _ in range(2):
    for batch in torch.randperm(320).split(16):
        loss = F.cross_entropy(model(words[batch], lengths[batch]), labels[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
model.eval()
score = (model(words, lengths).argmax(1) == labels).float().mean().item()
