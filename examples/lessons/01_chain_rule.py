"""Lesson 1. Each operation knows only its own derivative. The chain rule multiplies them."""

import tinygrad_nlp as torch
from tinygrad_nlp import explain

a = torch.tensor(3.0, requires_grad=True)
b = torch.tensor(2.0, requires_grad=True)
d = torch.tensor(-1.0, requires_grad=True)
loss = (a * b + d).relu()
explain.name(a=a, b=b, d=d, loss=loss)

print(explain.graph(loss), end="\n\n")
for step in explain.backward_steps(loss):
    print(step, end="\n\n")
gradients = [a.grad.item(), b.grad.item(), d.grad.item()]
print("The gradients of a, b and d:", gradients)

# Order matters. Here c = 4a, and b is used twice, so two gradients reach b.
a = torch.tensor(1.0, requires_grad=True)
b = a + a
c = b + b
explain.name(a=a, b=b, c=c)

print("\nIn the right order, b waits for both of its gradients, and then passes on their sum:")
for step in explain.backward_steps(c):
    print(f"  {step.title} gets {step.upstream:g} and sends {step.grads[0]:g} to each input")
print("  dc/da =", a.grad.item())

# The wrong way: do not wait. Pass on the total so far each time that a gradient arrives.
totals = {"c": 0, "b": 0, "a": 0}
inputs_of = {"c": ["b", "b"], "b": ["a", "a"], "a": []}


def send_at_once(name: str, gradient: float) -> None:
    totals[name] += gradient
    for source in inputs_of[name]:
        send_at_once(source, totals[name])


send_at_once("c", 1)
print("Without waiting, b passes on its first gradient twice, which gives dc/da =", totals["a"])
