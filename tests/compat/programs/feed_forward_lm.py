"""A trigram network fed by a DataLoader, with a schedule."""

import torch
from course import IDS, WORDS
from torch import nn
from torch.optim.lr_scheduler import StepLR
from torch.utils.data import DataLoader, TensorDataset

device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
trigrams = torch.tensor([s[at : at + 3] for s in IDS for at in range(len(s) - 2)])
loader = DataLoader(TensorDataset(trigrams[:, :2], trigrams[:, 2]), batch_size=4)
model = nn.Sequential(
    nn.Embedding(len(WORDS), 6),
    nn.Flatten(),
    nn.Linear(12, 10),
    nn.Tanh(),
    nn.Linear(10, len(WORDS)),
    nn.LogSoftmax(dim=1),
).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.3, momentum=0.9)
schedule = StepLR(optimizer, step_size=2, gamma=0.5)
for _ in range(5):
    for context, target in loader:
        model.zero_grad()
        loss = nn.NLLLoss()(model(context.to(device)), target.to(device))
        loss.backward()
        optimizer.step()
        print(f"{loss:.7f}")
    schedule.step()
