"""An encoder, and a decoder in a Python loop. Each has an optimizer of its own."""

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import nn

sources = torch.randint(2, 12, (160, 5))
wanted = torch.cat([torch.ones(160, 1).long(), sources.flip(1)], 1)  # 1 starts a sentence


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(12, 12)
        self.lstm = nn.LSTM(12, 16, batch_first=True)

    def forward(self, ids):
        return self.lstm(self.embed(ids))[1][0][0]


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(12, 12)
        self.cell = nn.GRUCell(12, 16)
        self.out = nn.Linear(16, 12)

    def forward(self, token, h):
        h = self.cell(self.words(token), h)
        return self.out(h), h


encoder, decoder = Encoder(), Decoder()
first = torch.optim.Adam(encoder.parameters(), lr=0.03)
second = torch.optim.Adam(decoder.parameters(), lr=0.03)
for batch in torch.randperm(160).split(16):
    target, h, steps = wanted[batch], encoder(sources[batch]), []
    for t in range(1, target.shape[1]):
        scores, h = decoder(target[:, t - 1], h)
        steps.append(scores)
    loss = sum(F.cross_entropy(scores, target[:, t]) for t, scores in enumerate(steps, 1))
    first.zero_grad()
    second.zero_grad()
    loss.backward()
    first.step()
    second.step()
