"""Negative sampling with sparse gradients."""

import numpy as np
import torch
import torch.nn.functional as F
from course import IDS, STEPS, WORDS
from torch import nn, optim

tables = nn.ModuleDict({name: nn.Embedding(len(WORDS), 8, sparse=True) for name in ("v", "u")})
optimizer = optim.SparseAdam(list(tables.parameters()), lr=0.05)
pairs = torch.tensor([(s[at], s[at + 1]) for s in IDS for at in range(len(s) - 1)])
rng = np.random.default_rng(0)
for step in range(STEPS):
    centre, context = pairs.roll(step, 0)[:8].t()
    noise = torch.as_tensor(rng.integers(len(WORDS), size=(8, 3)))
    v = tables["v"](centre)
    loss = -F.logsigmoid((tables["u"](context) * v).sum(1)).mean()
    loss += -F.logsigmoid(torch.bmm(tables["u"](noise).neg(), v.unsqueeze(2))).sum(1).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(float(loss.detach()))
