"""nn.Transformer with dropout and padding, on shuffled batches of a random split."""

import torch
from course import IDS, STEPS, WORDS
from torch import nn
from torch.utils.data import DataLoader, random_split

embed, head = nn.Embedding(len(WORDS), 16), nn.LazyLinear(len(WORDS))
model = nn.Transformer(16, 2, 2, 1, 24, batch_first=True)
optimizer = torch.optim.AdamW(nn.ModuleList([embed, model, head]).parameters(), 0.01, eps=1e-4)
rows, _ = random_split(nn.utils.rnn.pad_sequence(list(map(torch.tensor, IDS)), True), [5, 1])
loader = DataLoader(rows, batch_size=3, shuffle=True)
for _ in range(STEPS // len(loader)):
    for ids in loader:
        later = model.generate_square_subsequent_mask(ids.size(1) - 1)
        padding = {"src_key_padding_mask": ids == 0, "memory_key_padding_mask": ids == 0}
        scores = head(model(embed(ids), embed(ids[:, :-1]), tgt_mask=later, **padding))
        loss = nn.functional.cross_entropy(scores.mT, ids[:, 1:], ignore_index=0)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(loss.item())
