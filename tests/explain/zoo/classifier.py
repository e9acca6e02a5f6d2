"""Three classes of points, with an evaluation after each epoch."""

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import nn

x = torch.randn(640, 10)
y = (x @ torch.randn(10, 3)).argmax(1)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Linear(10, 32)
        self.drop = nn.Dropout(0.2)
        self.out = nn.Linear(32, 3)

    def forward(self, x):
        h = self.hidden(x).relu()
        h = self.drop(h)
        return self.out(h)


model = Net()
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for _ in range(4):
    model.train()
    for step, batch in enumerate(torch.randperm(640).split(32)):  # noqa: B007
        scores = model(x[batch])
        loss = F.cross_entropy(scores, y[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    model.eval()
    with torch.no_grad():
        score = (model(x).argmax(1) == y).float().mean().item()
