"""Running the whole op table against finite differences, with no test framework."""

from collections.abc import Iterator
from dataclasses import dataclass

import tinygrad_nlp
from tinygrad_nlp.autograd.checking import Comparison, compare_gradients, gradient_function
from tinygrad_nlp.testing.op_table import OP_TABLE, OpRow

# A hundred times tighter than gradcheck's defaults, since the samplers keep clear of kinks.
ATOL, RTOL = 1e-7, 1e-6


@dataclass(frozen=True)
class OpResult:
    op: str | None  # None for a function that is composed of other ops
    function: str
    elements: int
    worst_error: float
    failure: str | None


def check_ops(samples: int = 10, seed: int = 0, second_order: bool = False) -> Iterator[OpResult]:
    """One result for each row of the table. Second order leaves out the first-order-only ops."""
    for row in OP_TABLE:
        if not (second_order and row.op and row.op.first_order_only):
            yield _check_row(row, range(seed, seed + samples), second_order)


def _check_row(row: OpRow, seeds: range, second_order: bool) -> OpResult:
    found: list[Comparison] = []
    failure = None
    for seed in seeds:
        try:
            call = row.bind(tinygrad_nlp, seed)
            comparisons = list(
                compare_gradients(*(gradient_function(*call) if second_order else call))
            )
        except Exception as error:  # a rule that someone is still writing must not hide the others
            failure = failure or f"seed {seed}, raised {type(error).__name__}: {error}"
            break
        found += comparisons
        for comparison in comparisons:
            if not (failure or comparison.agrees(ATOL, RTOL)):
                failure = f"seed {seed}, {comparison}"
    worst = max((comparison.error for comparison in found), default=0.0)
    return OpResult(row.op.__name__ if row.op else None, row.name, len(found), worst, failure)
