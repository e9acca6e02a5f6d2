"""Einstein summation, composed from batched matrix products."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from tinygrad_nlp.api.functions import of_one_dtype
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError


def einsum(equation: str, *operands: Any) -> Tensor:
    """Sums of products, described by an equation that gives each dimension a letter.

    Elements are multiplied where their letters match, and a letter that is missing after "->" is
    summed over. So "ik,kj->ij" means out[i, j] = sum over k of a[i, k] * b[k, j], which is the
    matrix product. "..." stands for any further dimensions.

    >>> torch.einsum("i,i->", torch.tensor([1, 2]), torch.tensor([10, 100])).item()
    210
    >>> queries = torch.ones(2, 5, 16)
    >>> keys = torch.ones(2, 7, 16)
    >>> torch.einsum("bqd,bkd->bqk", queries, keys).shape
    (2, 5, 7)
    """
    tensors = operands[0] if operands and isinstance(operands[0], Sequence) else operands
    factors = of_one_dtype("einsum", tensors)
    names, kept = _spelled_out(equation.replace(" ", ""), [x.shape for x in factors])
    result = factors[0].new_ones(())
    letters = ""
    for at, (name, operand) in enumerate(zip(names, factors)):
        while twice := next((letter for letter in name if name.count(letter) > 1), ""):
            first = name.index(twice)
            last = name.rindex(twice)
            operand = operand.diagonal(0, first, last)
            name = name[:first] + name[first + 1 : last] + name[last + 1 :] + twice
        if len(factors) == 1 and len(name) == len(kept):  # nothing is summed, so it is a view
            return operand.permute([name.index(letter) for letter in kept])
        needed = set(kept).union(*names[at + 1 :])
        result, letters = _contract(result, letters, operand, name, needed)
    return result.permute([letters.index(letter) for letter in kept]).contiguous()


def _spelled_out(equation: str, shapes: list[tuple[int, ...]]) -> tuple[list[str], str]:
    """The letters of each operand and of the result, with spare letters in the place of "..."."""
    left, arrow, kept = equation.partition("->")
    terms = left.split(",")
    hidden = [len(shape) - len(term.replace("...", "")) for term, shape in zip(terms, shapes)]
    spare = "".join(chr(ord("α") + at) for at in range(max(hidden)))
    names = [term.replace("...", spare[len(spare) - n :], 1) for term, n in zip(terms, hidden)]
    if not arrow:  # the letters that occur once are kept, in the alphabet's order
        kept = "..." + "".join(sorted(x for x in left if x.isalpha() and left.count(x) == 1))
    kept = kept.replace("...", spare, 1)
    sizes = {(letter, n) for name, shape in zip(names, shapes) for letter, n in zip(name, shape)}
    letters = Counter(letter for letter, size in sizes if size != 1)
    if (
        len(terms) != len(shapes)
        or list(map(len, names)) != list(map(len, shapes))
        or not all(x.isalpha() for x in "".join(names))
        or len(set(kept) & set("".join(names))) != len(kept)
        or max(letters.values(), default=1) > 1
    ):
        raise ShapeError(
            f"einsum {equation} does not fit shapes {shapes}: give each tensor one letter for each "
            "dimension, and use the same letter only for dimensions of the same size"
        )
    return names, kept


def _contract(a: Tensor, of_a: str, b: Tensor, of_b: str, needed: set[str]) -> tuple[Tensor, str]:
    """One batched matrix product: (batch, a's own, summed) by (batch, summed, b's own)."""
    sizes = dict(sorted([*zip(of_a, a.shape), *zip(of_b, b.shape)], key=lambda item: item[1] != 1))
    batch = [letter for letter in of_a if letter in of_b and letter in needed]
    own_a = [letter for letter in of_a if letter in needed and letter not in batch]
    own_b = [letter for letter in of_b if letter in needed and letter not in batch]
    summed = [letter for letter in sizes if letter not in needed]

    def arranged(x: Tensor, of: str, *groups: list[str]) -> Tensor:
        order = [letter for group in groups for letter in group]
        missing = [letter for letter in order if letter not in of]
        letters = [*of, *missing]
        x = x.reshape(*x.shape, *[1] * len(missing))
        x = x.permute([letters.index(letter) for letter in order])
        x = x.expand([sizes[letter] for letter in order])
        return x.reshape([math.prod(sizes[letter] for letter in group) for group in groups])

    product = arranged(a, of_a, batch, own_a, summed) @ arranged(b, of_b, batch, summed, own_b)
    letters = "".join(batch + own_a + own_b)
    return product.reshape([sizes[letter] for letter in letters]), letters
