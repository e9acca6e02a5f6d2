"""Lesson 2. Write an op with a wrong backward rule, and find the mistake with a gradient check.

An op is an operation that autograd can differentiate: a class with `forward` and `backward`. A
gradient check compares the result of `backward` with finite differences.
"""

import numpy as np

import tinygrad_nlp as torch
from tinygrad_nlp import explain
from tinygrad_nlp.autograd import Op, apply, gradcheck, gradgradcheck


class Softplus(Op):
    """y = log(1 + e^x), a smooth ReLU."""

    def forward(self, x):
        return np.log(1 + np.exp(x))

    def backward(self, grad, out, x):
        return (grad / (1 + np.exp(x)),)  # the mistake: the inner derivative, e^x, is missing


class FixedSoftplus(Softplus):
    def backward(self, grad, out, x):
        return (grad * np.exp(x) / (1 + np.exp(x)),)


torch.manual_seed(0)
inputs = torch.randn(4, 3, dtype=torch.float64)  # finite differences need float64
weight = torch.randn(3, 2, dtype=torch.float64, requires_grad=True)


def loss_with(op: type[Op]) -> torch.Tensor:
    return apply(op(), inputs @ weight).tanh().mean()


# A wrong backward rule raises no error. gradcheck tells us that something is wrong...
passes = gradcheck(lambda _: loss_with(Softplus), [weight], raise_exception=False)
print("gradcheck passes:", passes)

# ...and check_rules tells us where.
failures = explain.check_rules(loss_with(Softplus))
print(*failures, sep="\n")

failures_after = explain.check_rules(loss_with(FixedSoftplus))
print("Wrong backward rules after the fix:", failures_after)

# `backward` only applies NumPy functions to its arguments, so autograd can differentiate it too.
# That gives second derivatives with no extra code.
print("gradgradcheck passes:", gradgradcheck(lambda _: loss_with(FixedSoftplus), [weight]))
