"""The report at the end of a watched run. It helps a person to see mistakes that no check finds.

No line of the report looks like a finding or contains a finding's kind, so a search for findings
does not match it.
"""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from tinygrad_nlp.explain.watching.checks import Check, Ledger
from tinygrad_nlp.explain.watching.layers import describe_layers
from tinygrad_nlp.explain.watching.progress import Progress
from tinygrad_nlp.explain.watching.run import FOLLOWED, Run
from tinygrad_nlp.explain.watching.targets import Targets
from tinygrad_nlp.support.printing import counted, printable

WIDTH = 100  # characters in a line, as in most terminals and editors
MOST_LOSSES = 4  # lines that call backward(): a GAN has three
SAME_GUESS = 0.02  # two baselines with a smaller relative difference are shown as one


def report_of(run: Run) -> list[str]:
    """The lines of the report about one model."""
    models = ", ".join(dict.fromkeys(type(model).__name__ for model in run.owners.models))
    rows = [("Passes", _passes(run))]
    for progress in list(run.progress.values())[:MOST_LOSSES]:
        rows.append(("Loss", _loss(progress)))
        rows.append(("Baseline", _baseline(progress.targets)))
        rows.append(("Targets", _targets(progress.targets, len(progress.losses))))
    if (others := len(run.progress) - MOST_LOSSES) > 0:
        rows.append(("Loss", f"not shown for {others} more lines that call backward()"))
    rows += describe_layers(run.movement, run.owners)
    rows += _checks(run.ledger)
    title = printable(f"The watcher's report on {models or 'the weights'}")
    return [title, *(line for row in rows for line in lines_of(*row))]


def lines_of(heading: str, text: str) -> list[str]:
    start = f"  {heading:<9}"
    return textwrap.wrap(
        printable(text),  # it holds names that users chose
        WIDTH,
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_long_words=False,
        break_on_hyphens=False,
    )


def closing(findings: int) -> str:
    if findings:
        return f"{counted(findings, 'finding')} above. There may be more: the checks miss a lot."
    return "No finding. This does not prove that the program is correct: the checks miss a lot."


def _passes(run: Run) -> str:
    text = f"{run.passes:,} backward, {run.inspections} of them inspected"
    if run.unaffordable:
        text += f", and {run.unaffordable} more inspections skipped to save time"
    if gaps := min(run.passes, FOLLOWED) - 1:
        text += f"; weights changed after {run.movement.updates} of the first {gaps}"
    return text


def _loss(progress: Progress) -> str:
    losses = progress.losses
    where = f"backward() in line {progress.place.line} of {progress.place.file}"
    if len(losses) == 1:
        return f"{losses[0]:.3g} in the only pass ({where})"
    last = progress.last_losses
    end = fmean(last) if all(map(math.isfinite, last)) else sum(last)
    averaged = f"mean of the last {len(last):,}; " if len(last) > 1 else ""
    return f"{losses[0]:.3g} at the start, {end:.3g} at the end ({averaged}{where})"


def _baseline(targets: Targets) -> str:
    if (guesses := targets.guesses()) is None:
        return "not known for this loss"
    blind, informed = guesses
    if math.isclose(blind, informed, rel_tol=SAME_GUESS):
        return f"about {informed:.3g} for a model that ignores its input"
    return f"about {blind:.3g} for a uniform guess, or {informed:.3g} from the class frequencies"


def _targets(targets: Targets, passes: int) -> str:
    if not targets.total:
        return "not known for this loss"
    text = f"{targets.counted:,} of {targets.total:,} counted in the loss"
    if targets.passes < passes:
        text += f" in {targets.passes:,} of the passes"
    for classes, seen in targets.frequencies.items():
        text += f"; {(seen > 0).sum():,} of {classes:,} classes occur"
        text += f"; the most frequent is class {seen.argmax()} ({seen.max() / seen.sum():.0%})"
    return text


def _checks(ledger: Ledger) -> Iterator[tuple[str, str]]:
    sound = [check for check in Check if check not in ledger.failures]
    yield "Checked", ", ".join(check for check in sound if check in ledger.ran) or "nothing"
    skipped = defaultdict(list)
    for check in sound:
        if check not in ledger.ran:
            skipped[ledger.reasons.get(check, "the run ended before this check")].append(check)
    if skipped:
        yield "Skipped", "; ".join(f"{', '.join(names)} ({why})" for why, names in skipped.items())
