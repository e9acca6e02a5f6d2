"""Lesson 4. Looking up an embedding is multiplying a one-hot vector by a matrix."""

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F

table = torch.arange(8.0).reshape(4, 2).requires_grad_()  # 4 words, 2 numbers each
ids = torch.tensor([2, 0, 2])

one_hot = F.one_hot(ids, num_classes=4).float()
product = one_hot @ table
lookup = F.embedding(ids, table)
print("one-hot rows", one_hot, "times the table", product, "the lookup", lookup, sep="\n")

# The gradients agree too. Word 2 is used twice, so it gets two rows of the upstream gradient.
upstream = torch.tensor([[1.0, 2.0], [10.0, 20.0], [100.0, 200.0]])
(through_product,) = torch.autograd.grad(product, table, upstream)
(through_lookup,) = torch.autograd.grad(lookup, table, upstream)
print("\ngradient of the product", through_product, "of the lookup", through_lookup, sep="\n")

# The rows of unused words are all zero. With sparse=True they are never even made.
F.embedding(ids, table, sparse=True).backward(upstream)
print("\nA sparse gradient holds only the rows", table.grad.indices()[0].tolist())
