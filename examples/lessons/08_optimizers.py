"""Lesson 8. Compare six optimizers and three batch sizes on the same problem.

python examples/lessons/08_optimizers.py [--plot FILE]
"""

import argparse
from functools import partial
from itertools import pairwise

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import optim

parser = argparse.ArgumentParser()
parser.add_argument("--plot", help="draw the losses (needs the extra 'plot')")
args = parser.parse_args()
torch.manual_seed(0)

# Linear regression with one large input and one small input, like a common word and a rare word.
# A learning rate that is safe for the first weight is far too low for the second.
inputs = torch.randn(256, 2) * torch.tensor([1.0, 0.1])
targets = inputs @ torch.tensor([1.0, 5.0]) + 0.05 * torch.randn(256)


def descend(make_optimizer, batch_size: int, epochs: int) -> list[float]:
    """The loss on all the data, at the start and after each step."""
    weight = torch.zeros(2, requires_grad=True)
    optimizer = make_optimizer([weight])
    losses = [F.mse_loss(inputs @ weight, targets).item()]
    for _ in range(epochs):
        for rows in torch.randperm(len(inputs)).split(batch_size):
            optimizer.zero_grad()
            F.mse_loss(inputs[rows] @ weight, targets[rows]).backward()
            optimizer.step()
            losses.append(F.mse_loss(inputs @ weight, targets).item())
    return losses


optimizers = {
    "SGD": partial(optim.SGD, lr=0.1),
    "SGD, momentum": partial(optim.SGD, lr=0.1, momentum=0.9),
    "Adagrad": partial(optim.Adagrad, lr=0.5),
    "RMSprop": partial(optim.RMSprop, lr=0.05),
    "Adam": partial(optim.Adam, lr=0.1),
    "NAdam": partial(optim.NAdam, lr=0.1),
}
by_optimizer = {name: descend(make, 256, epochs=150) for name, make in optimizers.items()}
print("The loss after 150 steps on the full batch. The noise limits it to about 0.0025.")
for name, losses in by_optimizer.items():
    print(f"  {name:<14} {losses[-1]:.4f}")

by_batch = {f"batch of {size}": descend(optimizers["SGD"], size, 5) for size in (256, 16, 1)}
rises = {name: sum(b > a for a, b in pairwise(run)) for name, run in by_batch.items()}
print("\nSGD after 5 epochs. Smaller batches give more steps, but each step is noisier.")
for name, losses in by_batch.items():
    print(
        f"  {name:<14} {losses[-1]:.4f}  {len(losses) - 1:>5} steps, {rises[name]} raised the loss"
    )

if args.plot:
    from matplotlib.figure import Figure

    figure = Figure((10, 3.8), layout="constrained")
    for axes, runs, epochs in zip(figure.subplots(1, 2), [by_optimizer, by_batch], [150, 5]):
        for name, losses in runs.items():
            axes.semilogy(torch.linspace(0, epochs, len(losses)).tolist(), losses, label=name)
        axes.set(xlabel="epoch", ylabel="loss")
        axes.legend(loc="lower left", fontsize=8)
    figure.savefig(args.plot)
