"""Causal attention from a mask buffer, tied weights, and parameter groups."""

import math

import torch
from course import STEPS, TEXT
from torch import nn
from torch.nn import functional as F

LETTERS, WIDTH, HEADS, CONTEXT = sorted(set(TEXT)), 12, 3, 8


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))
        self.project, self.join = nn.Linear(WIDTH, 3 * WIDTH, bias=False), nn.Linear(WIDTH, WIDTH)
        self.mix = nn.Sequential(nn.Linear(WIDTH, 20), nn.GELU(), nn.Linear(20, WIDTH))
        self.register_buffer("visible", torch.tril(torch.ones(CONTEXT, CONTEXT)))

    def forward(self, x):
        rows, length, _ = x.size()
        parts = self.project(self.norms[0](x)).split(WIDTH, dim=2)
        q, k, v = (part.view(rows, length, HEADS, -1).transpose(1, 2) for part in parts)
        match = q @ k.transpose(-2, -1) / math.sqrt(k.size(-1))
        match = match.masked_fill(self.visible[:length, :length] == 0, float("-inf"))
        x = x + self.join((match.softmax(-1) @ v).transpose(1, 2).contiguous().view_as(x))
        return x + self.mix(self.norms[1](x))


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        tables = {"tokens": len(LETTERS), "places": CONTEXT}
        self.tables = nn.ModuleDict({name: nn.Embedding(n, WIDTH) for name, n in tables.items()})
        self.blocks = nn.Sequential(Block(), Block())
        self.head = nn.Linear(WIDTH, len(LETTERS), bias=False)
        self.head.weight = self.tables.tokens.weight

    def forward(self, ids):
        places = torch.arange(ids.size(1), device=ids.device)
        x = self.blocks(self.tables.tokens(ids) + self.tables.places(places))
        return self.head(F.layer_norm(x, (WIDTH,)))


model = GPT()
groups = [
    {"params": [p for p in model.parameters() if p.dim() > 1], "weight_decay": 0.1},
    {"params": [p for p in model.parameters() if p.dim() == 1], "weight_decay": 0.0},
]
optimizer = torch.optim.AdamW(groups, lr=0.01, betas=(0.9, 0.95))
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
text = torch.tensor([LETTERS.index(letter) for letter in TEXT])
for step in range(STEPS):
    windows = torch.stack([text[at : at + CONTEXT + 1] for at in torch.arange(4) * 20 + step])
    loss = F.cross_entropy(model(windows[:, :-1]).flatten(0, 1), windows[:, 1:].reshape(-1))
    optimizer.zero_grad(set_to_none=True)
    loss.backward()
    optimizer.step()
    schedule.step()
    print(loss.item())

with torch.inference_mode():
    drawn = torch.multinomial(model.eval()(text[None, :CONTEXT])[:, -1].softmax(-1), num_samples=1)
    assert drawn.shape == torch.Size([1, 1])
