"""A GRU learns to reverse a sentence, attending to the encoder's states."""

import torch
import torch.nn as nn
import torch.nn.functional as F
from course import IDS, STEPS, WORDS


class Reverser(nn.Module):
    def __init__(self, width=8):
        super().__init__()
        self.embedding = nn.Embedding(len(WORDS), width)
        self.encoder = nn.GRU(width, width, batch_first=True)
        self.decoder = nn.GRUCell(2 * width, width)
        self.query = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, len(WORDS))

    def forward(self, source, target):
        memory, (hidden,) = self.encoder(self.embedding(source))
        scores = memory.new_zeros(*target.size(), len(WORDS))
        previous = target.new_zeros(len(target))
        for step in range(target.size(1)):
            match = torch.bmm(memory, self.query(hidden).unsqueeze(2)).squeeze(2)
            match.masked_fill_(source == 0, -float("inf"))
            context = torch.einsum("bs,bsw->bw", F.softmax(match, dim=-1), memory)
            hidden = self.decoder(torch.cat((self.embedding(previous), context), dim=1), hidden)
            scores[:, step] = self.output(hidden)
            previous = (
                target[:, step] if step % 2 else scores[:, step].topk(1)[1].squeeze(1).detach()
            )
        return scores


def padded(sentences):
    return torch.tensor([ids + [0] * (7 - len(ids)) for ids in sentences], dtype=torch.long)


source, target = padded(IDS), padded([ids[::-1] for ids in IDS])
model = Reverser()
optimizer = torch.optim.NAdam(model.parameters(), lr=0.02)
for _ in range(STEPS):
    loss = F.cross_entropy(
        model(source, target).view(-1, len(WORDS)), target.view(-1), ignore_index=0
    )
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item())
