"""`check_ops`, which compares every backward rule with finite differences."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

import tinygrad_nlp
from tinygrad_nlp.autograd.checking import gradient_function
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.ops import tuned
from tinygrad_nlp.testing.blame import Culprit, find_culprits
from tinygrad_nlp.testing.comparing import ATOL as ATOL
from tinygrad_nlp.testing.comparing import RTOL as RTOL
from tinygrad_nlp.testing.comparing import Finding, compare, first_fault
from tinygrad_nlp.testing.op_table import OP_TABLE, OpRow
from tinygrad_nlp.testing.samplers.sample import Call
from tinygrad_nlp.testing.twin_table import ENGINE_TABLE, HOOK_ROW, TWIN_TABLE, is_twin, name_of


@dataclass(frozen=True)
class OpResult:
    """The result of checking one function. `failure` is None if all its gradients are correct."""

    op: str | None  # such as "Mul" or "tuned.Mul". None for a function composed of other ops
    function: str
    elements: int  # how many pairs of numbers were compared
    worst_error: float
    failure: str | None
    is_twin: bool = False
    culprits: tuple[Culprit, ...] = ()  # the wrong rules behind a failure


def check_ops(
    samples: int = 10,
    seed: int = 0,
    second_order: bool = False,
    names: Iterable[str] | None = None,
) -> Iterator[OpResult]:
    """Check backward rules against finite differences, on `samples` random inputs for each call.

    It yields an `OpResult` for each row of `OP_TABLE`, and then for the tuned twins and the
    engine's own ops. `names` selects ops or functions, in upper or lower case. Selecting an op also
    selects its twin. `second_order=True` checks second derivatives, and skips the ops that are
    first-order only. Twins that need SciPy are skipped if it is not installed.

    >>> from tinygrad_nlp.testing import check_ops
    >>> for result in check_ops(samples=2, names=["relu"]):
    ...     print(result.op, result.failure)
    ReLU None
    tuned.ReLU None
    """
    seeds = range(seed, seed + samples)
    rows = [row for row in _chosen_rows(names) if not _reason_to_leave_out(row, second_order)]
    return (_check_row(row, seeds, second_order) for row in rows)


def left_out(second_order: bool, names: Iterable[str] | None) -> dict[str, list[str]]:
    """For each reason, the ops and functions that `check_ops` cannot check."""
    found: dict[str, list[str]] = {}
    for row in _chosen_rows(names):
        if reason := _reason_to_leave_out(row, second_order):
            found.setdefault(reason, []).append(name_of(row.op) if row.op else row.name)
    return found


def _reason_to_leave_out(row: OpRow, second_order: bool) -> str | None:
    if row.op in tuned.SCIPY_TWINS.values() and not tuned.has_scipy():
        return "SciPy is not installed"
    if second_order and (row is HOOK_ROW or (row.op and row.op.first_order_only)):
        return "they are first-order only"
    return None


def _chosen_rows(names: Iterable[str] | None) -> list[OpRow]:
    rows = [*OP_TABLE, *TWIN_TABLE, *ENGINE_TABLE]
    wanted = [names] if isinstance(names, str) else list(names or ())
    if not wanted:
        return rows
    known = {name.lower(): name for row in rows for name in _names_of(row)}
    for name in wanted:
        if name.lower() not in known:
            nearest = [known[near] for near in difflib.get_close_matches(name.lower(), known)]
            hint = f"The nearest names are: {', '.join(nearest)}." if nearest else ""
            raise InputError(
                f"no op or function is called {name!r}. "
                + (hint or "Give a name such as Mul or cross_entropy.")
            )
    lowered = {name.lower() for name in wanted}
    return [row for row in rows if any(name.lower() in lowered for name in _names_of(row))]


def _names_of(row: OpRow) -> list[str]:
    """The function with and without its module, the op, and for a twin the ops that it extends."""
    names = [row.name, row.name.rpartition(".")[2]]
    if row.op:
        names += [row.op.__name__, name_of(row.op)]
    if row.op and is_twin(row.op):
        names += [name_of(base) for base in row.op.__bases__]
    return names


def _check_row(row: OpRow, seeds: range, second_order: bool) -> OpResult:
    findings: list[Finding] = []
    failure = None
    culprits: tuple[Culprit, ...] = ()
    for seed in seeds:
        call = None
        try:
            call = _bind(row, seed)
            found = compare(*gradient_function(*call)) if second_order else compare(*call)
            findings += found
            fault = first_fault(found)
        except Exception as error:  # a rule that someone is still writing must not hide the others
            fault = f"raised {type(error).__name__}: {error}"
        if fault and not failure:
            failure = f"seed {seed}, {fault}"
        if fault and call and not culprits:
            culprits = find_culprits(call, second_order)
    return OpResult(
        op=name_of(row.op) if row.op else None,
        function=row.name,
        elements=len(findings),
        worst_error=max((finding.error for finding in findings), default=0.0),
        failure=failure,
        is_twin=row.op is not None and is_twin(row.op),
        culprits=culprits,
    )


def _bind(row: OpRow, seed: int) -> Call:
    return row.bind(tinygrad_nlp, seed, np.float32 if row in TWIN_TABLE else np.float64)
