"""The list of checks, and a record of which ones ran, were skipped or raised an error."""

from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import ParamSpec

from tinygrad_nlp.explain.findings import Finding

Arguments = ParamSpec("Arguments")


class Check(StrEnum):
    """The names differ from the kinds of findings, so that nobody confuses the two."""

    FORMULA = "loss formula"
    INDEPENDENCE = "independence of examples"
    ORDER = "order of logits"
    FEEDING = "decoder inputs"
    PADDING = "padding"
    SYMMETRY = "symmetry of units"
    NUMBERS = "sizes of activations"
    UPDATES = "weight updates"
    REACH = "parameters without updates"
    SHUFFLING = "shuffling"
    MODES = "train and eval modes"
    CURVE = "loss curve"


class CannotCheck(Exception):
    """Raised by a check that cannot decide. The message is the reason shown in the report."""


class Ledger:
    """Whether each check ran, was skipped or failed, for one model."""

    def __init__(self, failures: dict[str, str]) -> None:
        self.ran: set[Check] = set()
        self.reasons: dict[Check, str] = {}  # why each was last skipped
        self.failures = failures  # the watcher's dict, shared by all of its ledgers

    def run(
        self,
        check: Check,
        work: Callable[Arguments, Iterable[Finding]],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> list[Finding]:
        """Run a check and return its findings. An error in it does not stop the script."""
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
        """Record this reason for each check that has no reason for being skipped yet."""
        for check in Check:
            self.reasons.setdefault(check, reason)


def note_failure(failures: dict[str, str], task: str, error: Exception) -> None:
    """Keep the first error of each task, as text: the error itself would keep a graph alive."""
    failures.setdefault(task, f"{type(error).__name__}({str(error)!r})")
