"""A tag for each word of padded sentences. The padding's tags are ignored."""

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import nn

lengths = torch.randint(3, 10, (160,))
words = torch.randint(1, 21, (160, 9)) * (torch.arange(9) < lengths[:, None])
tags = (words % 4).masked_fill(words == 0, -100)
embed, out = nn.Embedding(21, 16, padding_idx=0), nn.Linear(16, 4)
lstm = nn.LSTM(16, 16, batch_first=True)
model = nn.ModuleList([embed, lstm, out])
optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
for batch in torch.randperm(160).split(16):
    h = lstm(embed(words[batch]))[0]
    scores = out(h)
    loss = F.cross_entropy(scores.transpose(1, 2), tags[batch])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
