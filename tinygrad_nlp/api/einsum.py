"""Einstein summation, composed from batched matrix products."""

import math

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError


def einsum(equation: str, *operands: Tensor) -> Tensor:
    """Sums of products, such as "bij,bjk->bik". No "...", and no letter twice in a term."""
    terms, arrow, kept = equation.replace(" ", "").partition("->")
    names = terms.split(",")
    if not arrow or "." in equation or any(len(set(name)) < len(name) for name in [*names, kept]):
        raise NotImplementedError(
            f"einsum supports explicit equations of distinct letters: {equation}"
        )
    if [len(name) for name in names] != [x.ndim for x in operands] or set(kept) - set(terms):
        raise ShapeError(f"einsum {equation} does not fit shapes {[x.shape for x in operands]}")
    result, letters = operands[0].new_ones(()), ""
    for at, (name, operand) in enumerate(zip(names, operands)):
        needed = set(kept).union(*names[at + 1 :])
        result, letters = _contract(result, letters, operand, name, needed)
    return result.permute([letters.index(letter) for letter in kept]).contiguous()


def _contract(a: Tensor, of_a: str, b: Tensor, of_b: str, needed: set[str]) -> tuple[Tensor, str]:
    """One batched matrix product: (batch, a's own, summed) by (batch, summed, b's own)."""
    sizes = dict(sorted([*zip(of_a, a.shape), *zip(of_b, b.shape)], key=lambda item: item[1] != 1))
    batch = [letter for letter in of_a if letter in of_b and letter in needed]
    own_a, own_b = ([x for x in of if x in needed and x not in batch] for of in (of_a, of_b))
    summed = [letter for letter in sizes if letter not in needed]

    def arranged(x: Tensor, of: str, *groups: list[str]) -> Tensor:
        order = [letter for group in groups for letter in group]
        missing = [letter for letter in order if letter not in of]
        x = x.reshape(*x.shape, *[1] * len(missing)).permute(
            [[*of, *missing].index(o) for o in order]
        )
        return x.expand([sizes[o] for o in order]).reshape(
            [math.prod(sizes[o] for o in g) for g in groups]
        )

    product = arranged(a, of_a, batch, own_a, summed) @ arranged(b, of_b, batch, summed, own_b)
    letters = "".join(batch + own_a + own_b)
    return product.reshape([sizes[letter] for letter in letters]), letters
