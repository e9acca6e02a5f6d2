"""The results of the gradient check as text: a table, the failures by rule, and a summary."""

import textwrap

from tinygrad_nlp.support.printing import counted
from tinygrad_nlp.testing.suite import OpResult

HEADER = ["op", "called as", "compared", "worst error", ""]
MOST_NAMES = 8  # of failed checks, under one rule


def table_row(result: OpResult) -> list[object]:
    """The cells under `HEADER`."""
    verdict = "FAILED" if result.failure else "ok"
    error = f"{result.worst_error:.1e}"
    return [result.op or "(composed)", result.function, result.elements, error, verdict]


def failures(results: list[OpResult]) -> list[str]:
    """A paragraph for each wrong rule, and one for the failures that no rule explains."""
    return _wrong_rules(results) + _unexplained(results)


def summary(results: list[OpResult], left_out: dict[str, list[str]]) -> list[str]:
    """What was checked and what was not, and how many checks passed."""
    rules = {result.op for result in results if result.op and not result.is_twin}
    twins = {result.op for result in results if result.is_twin}
    composed = {result.function for result in results if not result.op}
    compared = sum(result.elements for result in results)
    worst = max((result.worst_error for result in results), default=0.0)
    passed = sum(result.failure is None for result in results)
    return [
        f"Checked {counted(len(rules), 'rule')}, {counted(len(twins), 'twin')} and "
        f"{counted(len(composed), 'composed function')}, in {counted(len(results), 'check')}.",
        *(f"Left out, since {reason}: {', '.join(names)}." for reason, names in left_out.items()),
        f"Compared {compared:,} numbers. The worst error is {worst:.1e}.",
        f"{passed} of {len(results)} agree with finite differences.",
    ]


def _wrong_rules(results: list[OpResult]) -> list[str]:
    lines = []
    culprits = [culprit for result in results for culprit in result.culprits]
    for rule in dict.fromkeys(culprit.rule for culprit in culprits):
        first = next(culprit for culprit in culprits if culprit.rule == rule)
        users = [result for result in results if rule in (each.rule for each in result.culprits)]
        lines.append(f"{rule} is wrong: {first.file}:{first.line}")
        lines.append(f"  Run alone, {first.example}")
        lines += _indented(f"It makes {counted(len(users), 'check')} fail: {_some_names(users)}.")
        lines.append("")
    return lines


def _unexplained(results: list[OpResult]) -> list[str]:
    failed = [result for result in results if result.failure and not result.culprits]
    if not failed:
        return []
    lines = ["No single backward rule explains these. Look at the forward pass, or at the engine."]
    for result in failed[:MOST_NAMES]:
        lines.append(f"  {result.op or result.function}: {result.failure}")
    if len(failed) > MOST_NAMES:
        lines.append(f"  and {len(failed) - MOST_NAMES} more, which --all lists")
    return [*lines, ""]


def _some_names(results: list[OpResult]) -> str:
    names = [result.function.removeprefix("nn.functional.") for result in results]
    shown = list(dict.fromkeys(names))[:MOST_NAMES]
    rest = sum(name not in shown for name in names)
    return ", ".join(shown) + (f" and {rest} more" if rest else "")


def _indented(text: str) -> list[str]:
    return textwrap.wrap(text, width=100, initial_indent="  ", subsequent_indent="  ")
