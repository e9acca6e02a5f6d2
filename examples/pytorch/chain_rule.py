"""The chain rule.

Multiply the derivatives along each path in the graph.
Then add the results of all the paths.
"""

import torch

a = torch.tensor(3.0, requires_grad=True)
b = torch.tensor(2.0, requires_grad=True)

product = a * b
total = product + b  # b is used a second time
loss = total * product
loss.backward()

# By hand, from the loss back to a and b.
d_total = product
d_product = total + d_total  # two paths
d_a = d_product * b
d_b = d_product * a + d_total  # two paths

print(f"backward(): {a.grad.item()} and {b.grad.item()}")
print(f"by hand:    {d_a.item()} and {d_b.item()}")
