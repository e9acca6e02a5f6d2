"""No layers and no optimizer: matrices, one-hot vectors and updates written by hand."""

import torch
from course import STEPS, TEXT

letters = sorted(set(TEXT))
shapes = (len(letters), 12), (12, 12), (12, len(letters))
weights = w_in, w_hidden, w_out = [(0.3 * torch.randn(size)).requires_grad_() for size in shapes]
hidden = torch.zeros(1, 12)
for step in range(STEPS):
    window = [letters.index(letter) for letter in TEXT[8 * step : 8 * step + 9]]
    one_hot = torch.zeros(8, 1, len(letters))
    for at in range(8):
        one_hot[at][0][window[at]] = 1
    loss, hidden = 0, hidden.detach()
    for x, target in zip(one_hot, window[1:]):
        hidden = torch.tanh(torch.mm(x, w_in) + hidden.mm(w_hidden))
        scores = hidden @ w_out
        loss += scores.exp().sum(1).log() - scores[:, target]
    (loss / 8).backward()
    for weight in weights:
        weight.data.add_(weight.grad.data.clamp(-1, 1), alpha=-0.2)
        weight.grad.zero_()
    print(loss.item() / 8)
