"""One neuron learns. Change a number, and run it."""

import torch

x = torch.tensor(2.0)  # an input whose label is "yes"
w = torch.tensor(-0.5, requires_grad=True)
b = torch.tensor(0.2, requires_grad=True)
optimizer = torch.optim.SGD([w, b], lr=0.3)

for step in range(6):
    score = w * x + b
    p_yes = torch.sigmoid(score)
    loss = -torch.log(p_yes)
    optimizer.zero_grad()
    loss.backward()  # fills w.grad and b.grad
    optimizer.step()
    print(f"step {step}: loss {loss.item():.4f}")
