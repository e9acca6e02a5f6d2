"""Direct preference optimization: a language model learns to prefer the friendly reviews."""

import copy

import torch
import torch.nn.functional as F
from course import IDS, STEPS, WORDS
from torch import nn

ids = nn.utils.rnn.pad_sequence([torch.tensor(row) for row in IDS], batch_first=True)
policy = nn.Sequential(nn.Embedding(len(WORDS), 8), nn.SiLU(), nn.Linear(8, len(WORDS)))
reference = copy.deepcopy(policy).eval().requires_grad_(False)


def log_probability(model):
    targets = ids[:, 1:]
    of_tokens = model(ids[:, :-1]).log_softmax(-1).gather(-1, targets.unsqueeze(-1)).squeeze(-1)
    return (of_tokens * targets.ne(0)).sum(-1)


optimizer = torch.optim.AdamW(policy.parameters(), 0.02)
for _ in range(STEPS):
    rewards = 0.1 * (log_probability(policy) - log_probability(reference))
    loss = -F.logsigmoid(rewards[0::2] - rewards[1::2]).mean()
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
    optimizer.step()
    print(loss.item())
