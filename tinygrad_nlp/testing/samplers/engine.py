"""Small programs that run the backward rules of the engine's own ops."""

from typing import Any

from tinygrad_nlp import autograd, nn
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.testing.samplers.draws import Rng, any_values, between, ids, shape, values
from tinygrad_nlp.testing.samplers.sample import Program, Sample


def assignments(rng: Rng) -> Sample:
    """Two edits in a row, which may overlap. One's rule hands its buffer to the other's."""

    def code(x: Tensor, row: Tensor, column: Tensor, at: int) -> Tensor:
        edited = x.clone()
        edited[at] = row
        edited[1:, at] = column
        return edited

    x = values(rng, (3, 3))
    return Program(code, x, values(rng, [3]), values(rng, [2]), between(rng, -3, 2))


def scalar_assignment(rng: Rng) -> Sample:
    """An edit of a 0-d tensor, which the textbook IndexPut records, and a view that follows it."""

    def code(x: Tensor, new: Tensor) -> tuple[Tensor, Tensor]:
        edited = x.clone()
        view = edited.expand(2)
        edited[...] = new
        return edited, view

    return Program(code, values(rng, ()), values(rng, ()))


def views_after_an_edit(rng: Rng) -> Sample:
    """Views whose base is then edited. One is used whole, one in part, and one is expanded."""

    def code(x: Tensor, factor: Tensor, rows: Tensor) -> tuple[Tensor, ...]:
        base = x.clone()
        whole = base[1:]
        transposed = base.T
        expanded = base[0].expand(2, 3)
        base[:, 1].mul_(factor)
        return whole, transposed[rows], expanded

    return Program(code, values(rng, (3, 3)), values(rng, [3]), ids(rng, 3, [4]))


def gradient_of_lookups(rng: Rng) -> Sample:
    """With `create_graph`, the gradient of each lookup is added to the table's in place."""

    def code(table: Tensor, words: Tensor, upstreams: list[Tensor]) -> tuple[Tensor, ...]:
        lookups = [table[words], table[1:]]
        return autograd.grad(lookups, table, upstreams, create_graph=True)

    upstreams = [values(rng, (4, 2)), values(rng, (2, 2))]
    return Program(code, values(rng, (3, 2)), ids(rng, 3, [4]), upstreams)


def sparse_embedding(rng: Rng) -> Sample:
    """Two lookups in one table, with repeated ids. Their rows merge into one sparse gradient."""

    def code(table: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, ...]:
        return tuple(nn.functional.embedding(each, table, sparse=True) for each in (first, second))

    return Program(code, values(rng, (5, 2)), ids(rng, 5, (2, 3)), ids(rng, 5, [2]))


class _SumAndProduct(autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(a, b)
        return a + b, a * b

    @staticmethod
    def backward(ctx: Any, grad_sum: Tensor, grad_product: Tensor) -> tuple[Tensor, Tensor]:
        a, b = ctx.saved_tensors
        return grad_sum + grad_product * b, grad_sum + grad_product * a


def custom_function(rng: Rng) -> Sample:
    """An `autograd.Function` with two inputs and two outputs."""
    sizes = shape(rng, max_dims=2, min_size=1)
    return Program(_SumAndProduct.apply, values(rng, sizes), values(rng, sizes))


def backward_hook(rng: Rng) -> Sample:
    """A module with a hook that only looks, so the gradient must pass it unchanged."""
    module = nn.Identity()
    module.register_full_backward_hook(lambda module, grad_input, grad_output: None)
    return Program(module, any_values(rng, min_size=1))


def identity(rng: Rng) -> Sample:
    """No op at all. The only rule that runs is the one that starts the backward pass of `grad`."""
    return Program(lambda x: x, any_values(rng, min_size=1))
