"""Predicting the next token of a stream, with the state carried from batch to batch."""

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import nn

stream = (torch.randint(1, 3, (8, 321)).cumsum(1) % 20).long()
embed, out = nn.Embedding(20, 16), nn.Linear(16, 20)
lstm = nn.LSTM(16, 16, batch_first=True)
block = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
causal = torch.ones(10, 10).triu(1).bool()
model = nn.ModuleList([embed, lstm, block, out])
optimizer = torch.optim.AdamW(model.parameters(), lr=0.03)
state = None
for start in range(0, 320, 10):
    ids, targets = stream[:, start : start + 10], stream[:, start + 1 : start + 11]
    h, state = lstm(embed(ids), state and [part.detach() for part in state])
    loss = F.cross_entropy(out(h).reshape(-1, 20), targets.reshape(-1))
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1)
    optimizer.step()
score = (-loss).exp().item()
