"""Lesson 9. One matrix product gives the same result as a loop over examples, but much faster."""

import time

import tinygrad_nlp as torch
from tinygrad_nlp import explain

torch.manual_seed(0)
examples, weight = torch.randn(1000, 64), torch.randn(64, 32, requires_grad=True)


def with_a_loop() -> torch.Tensor:
    return sum((example @ weight).tanh().sum() for example in examples)


def with_one_product() -> torch.Tensor:
    return (examples @ weight).tanh().sum()


gradients, ops = {}, {}
for forward in (with_a_loop, with_one_product):
    name, start = forward.__name__, time.perf_counter()
    (gradients[name],) = torch.autograd.grad(forward(), weight)
    milliseconds = 1000 * (time.perf_counter() - start)
    ops[name] = sum(1 for _ in explain.backward_steps(forward()))
    print(f"{name:<17} {ops[name]:>5,} ops {milliseconds:7.2f} ms, forward and backward")

same = torch.allclose(*gradients.values(), atol=1e-3)
print("The same gradient:", same)
print("Each op costs time in Python, however small it is. A large op loops in fast compiled code.")
