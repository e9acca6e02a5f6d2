"""A generator and its critic: two losses, two optimizers, and gradients that are left unused."""

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import nn

maker, critic = (nn.Sequential(nn.Linear(2, 16), nn.ReLU(), nn.Linear(16, n)) for n in (2, 1))
optimizers = [torch.optim.Adam(net.parameters(), lr=0.01) for net in (maker, critic)]
real, fake = torch.ones(32, 1), torch.zeros(32, 1)
for _ in range(50):
    made = maker(torch.randn(32, 2))
    critic.zero_grad()
    F.binary_cross_entropy_with_logits(critic(torch.randn(32, 2) + 3), real).backward()
    F.binary_cross_entropy_with_logits(critic(made.detach()), fake).backward()
    optimizers[1].step()
    maker.zero_grad()
    F.binary_cross_entropy_with_logits(critic(made), real).backward()
    optimizers[0].step()
score = made.mean().item()
