"""Lesson 4. An embedding lookup equals a one-hot vector times the embedding matrix."""

import tinygrad_nlp as torch
import tinygrad_nlp.nn.functional as F

table = torch.arange(8.0).reshape(4, 2).requires_grad_()  # the embedding matrix: 4 words, 2 columns
ids = torch.tensor([2, 0, 2])

one_hot = F.one_hot(ids, num_classes=4).float()
product = one_hot @ table
lookup = F.embedding(ids, table)
print("one-hot rows", one_hot, "times the matrix", product, "the lookup", lookup, sep="\n")

# The gradients agree too. Word 2 is used twice, so two upstream rows are added for it.
upstream = torch.tensor([[1.0, 2.0], [10.0, 20.0], [100.0, 200.0]])
(through_product,) = torch.autograd.grad(product, table, upstream)
(through_lookup,) = torch.autograd.grad(lookup, table, upstream)
print("\ngradient of the product", through_product, "of the lookup", through_lookup, sep="\n")

# The gradient is zero for the unused words. With sparse=True, those rows are not stored.
F.embedding(ids, table, sparse=True).backward(upstream)
print("\nA sparse gradient holds only the rows", table.grad.indices()[0].tolist())
