"""A regression with no modules and no optimizer."""

import tinygrad_nlp as torch

x = torch.randn(256, 6)
y = (x @ torch.randn(6)).tanh()
w1 = (0.3 * torch.randn(6, 16)).requires_grad_()
w2 = (0.3 * torch.randn(16, 1)).requires_grad_()
for _ in range(100):
    batch = torch.randint(256, (32,))
    guess = (x[batch] @ w1).tanh() @ w2
    loss = ((guess.squeeze(1) - y[batch]) ** 2).mean()
    loss.backward()
    with torch.no_grad():
        for w in w1, w2:
            w -= 0.05 * w.grad
            w.grad.zero_()
score = 1 - loss.item() / y.var().item()
