"""A Llama-style block with rotary positions and experts, tuned with LoRA and run with a cache."""

import torch
import torch.nn.functional as F
from course import STEPS, TEXT
from torch import nn

WIDTH, HEADS, LENGTH = 16, 2, 24
HEAD = WIDTH // HEADS
letters = sorted(set(TEXT))
ids = torch.tensor([letters.index(letter) for letter in TEXT[: 4 * LENGTH]]).view(4, LENGTH)


class LoRA(nn.Module):
    def __init__(self, frozen, rank=4):
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) / rank)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, x):
        return self.frozen(x) + x @ self.down.T @ self.up.T


class Experts(nn.Module):
    def __init__(self, count=4):
        super().__init__()
        self.router = nn.Linear(WIDTH, count)
        self.experts = nn.ModuleList(nn.Linear(WIDTH, 2 * WIDTH) for _ in range(count))

    def forward(self, x):
        rows = x.flatten(0, 1)
        scores, chosen = self.router(rows).topk(2)
        mixed = torch.zeros_like(rows)
        for number, expert in enumerate(self.experts):
            row, place = torch.where(chosen == number)
            mixed.index_add_(
                0, row, F.glu(expert(rows[row])) * scores.softmax(-1)[row, place, None]
            )
        return mixed.view_as(x)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(len(letters), WIDTH)
        self.norm = nn.RMSNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.experts = Experts()
        self.head = nn.Linear(WIDTH, len(letters))
        angles = torch.outer(torch.arange(LENGTH), 100 ** -torch.linspace(0, 1, HEAD // 2))
        self.register_buffer("turns", torch.polar(torch.ones_like(angles), angles), False)
        self.keys, self.values = torch.zeros(2, len(ids), HEADS, LENGTH, HEAD)

    def rotate(self, x, places):
        points = torch.view_as_complex(x.unflatten(-1, (-1, 2)))
        return torch.view_as_real(points * self.turns[places]).flatten(-2)

    def forward(self, ids, start=None):
        x = self.embed(ids)
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, HEADS, HEAD)).permute(2, 0, 3, 1, 4)
        places = slice(start, (start or 0) + ids.size(1))
        q, k = self.rotate(q, places), self.rotate(k, places)
        if start is not None:
            self.keys[:, :, places], self.values[:, :, places] = k, v
            k, v = self.keys[:, :, : places.stop], self.values[:, :, : places.stop]
        seen = F.scaled_dot_product_attention(q, k, v, is_causal=start is None)
        x = x + seen.transpose(1, 2).flatten(2)
        return self.head(x + self.experts(x))


model = Model().to("cpu").requires_grad_(False)
model.qkv, model.head = LoRA(model.qkv), LoRA(model.head)
optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], 0.02)
for _ in range(STEPS):
    optimizer.zero_grad()
    F.cross_entropy(model(ids[:, :-1]).transpose(1, 2), ids[:, 1:]).backward()
    optimizer.step()
    with torch.no_grad():
        logits = torch.cat([model(ids[:, [at]], at) for at in range(LENGTH - 1)], 1)
    print(F.cross_entropy(logits.transpose(1, 2), ids[:, 1:]).item())
