"""This runs with no error, but it has a mistake.

Can you find it? In the playground, switch on
"Watch for mistakes". On the command line, use
`tinygrad-nlp run --diagnose`.
"""

import torch
from torch import nn

torch.manual_seed(0)
points = torch.randn(64, 2)
target = (points[:, 0] > points[:, 1]).long()

model = nn.Linear(2, 2)
optimizer = torch.optim.Adam(model.parameters(), 0.1)
criterion = nn.CrossEntropyLoss()

for step in range(101):
    scores = model(points).softmax(dim=1)
    loss = criterion(scores, target)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 25 == 0:
        print(f"step {step}: loss {loss.item():.4f}")
