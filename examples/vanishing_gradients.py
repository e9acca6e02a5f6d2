"""Vanishing and exploding gradients: how much gradient reaches each earlier step of an RNN?

python examples/vanishing_gradients.py [--plot FILE]

Each step back multiplies the gradient by the recurrent weights, so it shrinks or grows
exponentially. An LSTM's cell state is multiplied only by its forget gate, which can stay near 1.
"""

import argparse

import tinygrad_nlp as torch
from tinygrad_nlp import nn

parser = argparse.ArgumentParser(description="Vanishing and exploding gradients.")
parser.add_argument("--plot", default="gradients.png", help="needs the extra 'plot'")
args = parser.parse_args()
torch.manual_seed(0)
STEPS, WIDTH = 60, 64
inputs = torch.randn(STEPS, 8, WIDTH, requires_grad=True)


def rnn(gain: float) -> nn.Module:
    cell = nn.RNNCell(WIDTH, WIDTH)
    nn.init.orthogonal_(cell.weight_hh, gain)  # stretches every direction by exactly `gain`
    return cell


def lstm() -> nn.Module:
    cell = nn.LSTMCell(WIDTH, WIDTH)
    cell.bias_hh.data[WIDTH : 2 * WIDTH] = 3  # the forget gate starts nearly open
    return cell


def norms_by_step(cell: nn.Module) -> list[float]:
    """The norm of the gradient at each step's input, from the last step back to the first."""
    state, inputs.grad = None, None
    for x in inputs:
        state = cell(x, state)
    h = state[0] if isinstance(state, tuple) else state
    h.mean(0).sum().backward()
    return inputs.grad.double().norm(dim=(1, 2)).tolist()[::-1]


cells = {"RNN, small weights": rnn(0.7), "RNN, large weights": rnn(3.0), "LSTM": lstm()}
norms = {name: norms_by_step(cell) for name, cell in cells.items()}
print(f"{'steps back':<20}", *(f"{back:>9}" for back in (0, 10, 30, STEPS - 1)))
for name, values in norms.items():
    print(f"{name:<20}", *(f"{values[back]:9.1e}" for back in (0, 10, 30, STEPS - 1)))

# Clipping scales a large gradient down, in the same direction. It cannot fix a vanishing gradient.
print("\nThe norm of all the weights' gradients, before and after clipping to 5:")
clipping = {}
for name, cell in cells.items():
    before = nn.utils.clip_grad_norm_(cell.parameters(), max_norm=5).item()
    after = torch.cat([weight.grad.flatten() for weight in cell.parameters()]).norm().item()
    clipping[name] = before, after
    print(f"{name:<20} {before:9.3g} -> {after:.3g}")

try:
    from matplotlib.figure import Figure
except ImportError:
    print('\nFor the plot, run: pip install ".[plot]"')
else:
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for name, values in norms.items():
        axes.semilogy(values, label=name)
    axes.set(xlabel="steps back from the loss", ylabel="norm of the gradient at that input")
    axes.legend()
    figure.savefig(args.plot)
    print(f"\nSaved the plot to {args.plot}")
