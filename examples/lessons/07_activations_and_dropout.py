"""Lesson 7. The derivative of an activation function decides how much gradient passes through it.

python examples/lessons/07_activations_and_dropout.py [--plot FILE]
"""

import argparse

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F
from tinygrad_nlp import explain, nn

parser = argparse.ArgumentParser()
parser.add_argument("--plot", help="draw the curves (needs the extra 'plot')")
args = parser.parse_args()
torch.manual_seed(0)

x = (torch.arange(-600, 601) / 100).requires_grad_()
values = {"sigmoid": x.sigmoid(), "tanh": x.tanh(), "relu": x.relu(), "gelu": F.gelu(x)}
slopes = {name: torch.autograd.grad(y.sum(), x)[0] for name, y in values.items()}

columns = [0, 550, 600, 650, 1200]
print("slope at x =", *(f"{x[at]:7.1f}" for at in columns))
for name, slope in slopes.items():
    print(f"{name:<12}", *(f"{slope[at]:7.3f}" for at in columns))
print("Sigmoid and tanh saturate: far from 0, almost no gradient passes.")
print("Just below 0, ReLU passes no gradient, while GELU still passes some.\n")

# A dead ReLU unit outputs 0 for every input. It gets no gradient, so training cannot change it.
layer = nn.Sequential(nn.Linear(4, 16), nn.ReLU())
nn.init.constant_(layer[0].bias, -10)  # this can happen if the learning rate is far too high
findings = explain.diagnose(layer, layer(torch.randn(32, 4)).sum())
print(*findings, sep="\n")

# In training, dropout sets some values to 0 and scales up the others, so the mean stays the same.
# In evaluation, dropout does nothing.
dropout, ones = nn.Dropout(0.5), torch.ones(10_000)
in_training, in_evaluation = dropout.train()(ones), dropout.eval()(ones)
print(f"\ndropout in training:   {in_training[:8].tolist()}, mean {in_training.mean():.2f}")
print(f"dropout in evaluation: {in_evaluation[:8].tolist()}, mean {in_evaluation.mean():.2f}")

if args.plot:
    from matplotlib.figure import Figure

    figure = Figure((9, 3.5), layout="constrained")
    for axes, title, curves in zip(figure.subplots(1, 2), ["y", "dy/dx"], [values, slopes]):
        for name, curve in curves.items():
            axes.plot(x.tolist(), curve.tolist(), label=name)
        axes.set(xlabel="x", ylabel=title, ylim=(-1.2, 2) if title == "y" else None)
        axes.legend()
    figure.savefig(args.plot)
