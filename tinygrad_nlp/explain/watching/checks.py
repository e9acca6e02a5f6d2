"""The checks, and a ledger of which ran, which could not, and which raised an error."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import ParamSpec

from tinygrad_nlp.explain.findings import Finding

Arguments = ParamSpec("Arguments")


class Check(StrEnum):
    """Each is named for what it looks at, so that nobody takes its name for a finding's kind."""

    FORMULA = "loss formula"
    INDEPENDENCE = "independence of examples"
    ORDER = "order of scores"
    FEEDING = "decoder inputs"
    PADDING = "padding"
    SYMMETRY = "symmetry of units"
    NUMBERS = "sizes of activations"
    UPDATES = "updates"
    REACH = "reach of updates"
    SHUFFLING = "shuffling"
    MODES = "train and eval modes"
    CURVE = "loss curve"


class CannotCheck(Exception):
    """A check raises it, with the reason, where it cannot tell right from wrong."""


class Ledger:
    """What became of each check, for one set of weights."""

    def __init__(self, failures: dict[str, str]) -> None:
        self.ran: set[Check] = set()
        self.reasons: dict[Check, str] = {}  # why each was last skipped
        self.failures = failures  # the watcher's own, which all its ledgers share

    def run(
        self,
        check: Check,
        work: Callable[Arguments, Iterable[Finding]],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> list[Finding]:
        """The check's findings. If it fails, the other checks and the script go on."""
        try:
            findings = list(work(*args, **kwargs))
        except CannotCheck as reason:
            self.reasons[check] = str(reason)
            return []
        except Exception as error:
            note_failure(self.failures, check, error)
            return []
        self.ran.add(check)
        return findings

    def skip_the_rest(self, reason: str) -> None:
        """Give the reason to each check that has none yet."""
        for check in Check:
            self.reasons.setdefault(check, reason)


def note_failure(failures: dict[str, str], task: str, error: Exception) -> None:
    """Keep the first error of each task, as text: the error itself would keep a graph alive."""
    failures.setdefault(task, f"{type(error).__name__}({str(error)!r})")
