"""What `compare` returns, and how it reads as tables and as JSON."""

from dataclasses import asdict, dataclass
from typing import Any

from tinygrad_nlp.data import Dataset
from tinygrad_nlp.recipes.classification.training import describe_dataset
from tinygrad_nlp.support.printing import format_table, percent, printable

SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True)
class Run:
    """`varied` is the setting under trial and its value. Only the chosen value gets test scores."""

    model: str
    seed: int
    varied: dict[str, Any]
    best_epoch: int
    validation_accuracy: float
    test_accuracy: float | None
    test_accuracy_by_kind: dict[str, float]


@dataclass(frozen=True)
class Estimate:
    mean: float
    confidence_interval: tuple[float, float] | None  # 95%, and None for a single seed

    def __str__(self) -> str:
        if self.confidence_interval is None:
            return f"{self.mean:.2%}"
        return "{:.2%} ({:.2%} to {:.2%})".format(self.mean, *self.confidence_interval)


@dataclass(frozen=True)
class Summary:
    model: str
    varied: dict[str, Any]
    chosen: bool
    validation: Estimate
    test: Estimate | None
    test_accuracy_by_kind: dict[str, float]


@dataclass(frozen=True)
class Difference:
    """The first model's mean accuracy less the second's, on test data if there is any."""

    models: tuple[str, str]
    split: str
    difference: float
    p_value: float | None
    significant: bool

    def __str__(self) -> str:
        better, worse = self.models if self.difference >= 0 else self.models[::-1]
        gap = f"{better} leads {worse} by {100 * abs(self.difference):.2f} points on {self.split}"
        if self.p_value is None:
            return f"{gap}. One seed cannot tell whether that is significant."
        verdict = "significant" if self.significant else "not significant"
        return (
            f"{gap}: {verdict} at {SIGNIFICANCE_LEVEL:.0%} (Welch's test, p = {self.p_value:.2g})."
        )


@dataclass(frozen=True)
class Comparison:
    dataset: Dataset
    vocab_size: int
    runs: list[Run]
    summary: list[Summary]
    differences: list[Difference]

    def to_dict(self) -> dict[str, Any]:
        """What `compare --json` prints."""
        lists = {name: getattr(self, name) for name in ("runs", "summary", "differences")}
        plain = {name: [asdict(item) for item in items] for name, items in lists.items()}
        return {**describe_dataset(self.dataset), "vocab_size": self.vocab_size, **plain}

    def __str__(self) -> str:
        note = " (synthetic data)" if self.dataset.synthetic else ""
        title = f"Accuracy on {printable(self.dataset.name)}{note}, vocabulary {self.vocab_size:,}"
        runs = [
            [
                describe_trial(r),
                r.seed,
                r.best_epoch,
                percent(r.validation_accuracy),
                percent(r.test_accuracy),
            ]
            for r in self.runs
        ]
        means = [[describe_trial(s), s.validation, s.test or "-"] for s in self.summary]
        parts = [
            title,
            format_table(["run", "seed", "best epoch", "validation", "test"], runs),
            format_table(["mean (95% interval)", "validation", "test"], means),
        ]
        chosen = [summary for summary in self.summary if summary.chosen]
        if len(chosen) < len(self.summary):
            parts.append(f"Chosen on validation data: {', '.join(map(describe_trial, chosen))}")
        if kinds := list(chosen[0].test_accuracy_by_kind):
            rows = [[s.model, *map(percent, s.test_accuracy_by_kind.values())] for s in chosen]
            parts.append(format_table(["test sentences that need", *kinds], rows))
        return "\n\n".join([*parts, "\n".join(map(str, self.differences))]).rstrip()


def describe_trial(trial: Run | Summary) -> str:
    return " ".join([trial.model, *(f"{name}={value}" for name, value in trial.varied.items())])
