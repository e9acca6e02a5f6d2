"""The result of `compare`, and how it is displayed as tables and as JSON."""

from dataclasses import asdict, dataclass
from typing import Any

from tinygrad_nlp.data import Dataset
from tinygrad_nlp.data.dataset import title_of
from tinygrad_nlp.recipes.classification.training import describe_dataset
from tinygrad_nlp.recipes.plots import seeds_figure
from tinygrad_nlp.support.display import Report, Table, as_text, displays
from tinygrad_nlp.support.printing import percent

SIGNIFICANCE_LEVEL = 0.05
TITLES = {"accuracy": "Accuracy", "micro_f1": "Micro-F1", "macro_f1": "Macro-F1"}


@dataclass(frozen=True)
class Run:
    """One training run. `varied` has its values from `vary`. Only chosen values get test scores."""

    model: str
    seed: int
    varied: dict[str, Any]
    best_epoch: int
    validation_accuracy: float
    test_accuracy: float | None
    test_accuracy_by_kind: dict[str, float]
    measure: str  # the score by which runs are compared
    validation: dict[str, float]
    test: dict[str, float] | None
    refitted: bool
    warnings: list[str]

    def score(self, split: str, name: str = "") -> float | None:
        scores = self.test if split == "test" else self.validation
        return None if scores is None else scores[name or self.measure]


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
    """The first model's mean score minus the second's, on test data if there is any."""

    models: tuple[str, str]
    split: str
    difference: float
    p_value: float | None
    significant: bool

    def __str__(self) -> str:
        better, worse = self.models if self.difference >= 0 else self.models[::-1]
        gap = f"{better} leads {worse} by {100 * abs(self.difference):.2f} points on {self.split}"
        if self.p_value is None:
            return f"{gap}. A test of significance needs more than one seed."
        verdict = "significant" if self.significant else "not significant"
        return (
            f"{gap}: {verdict} at {SIGNIFICANCE_LEVEL:.0%} (Welch's test, p = {self.p_value:.2g})."
        )


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`. Print it to see its tables.

    `runs` has the scores of every training run. `summary` has each model's mean score over the
    seeds, with a 95% confidence interval. `differences` has Welch's t-test for each pair of models.
    """

    dataset: Dataset
    vocab_size: int
    runs: list[Run]
    summary: list[Summary]
    differences: list[Difference]

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values, as `tinygrad-nlp compare --json` prints it."""
        lists = {name: getattr(self, name) for name in ("runs", "summary", "differences")}
        plain = {name: [asdict(item) for item in items] for name, items in lists.items()}
        return {**describe_dataset(self.dataset), "vocab_size": self.vocab_size, **plain}

    def __str__(self) -> str:
        return as_text(self._report(each_run=True)).rstrip()

    def _report(self, each_run: bool = False) -> Report:
        measure = self.runs[0].measure
        title = f"{TITLES[measure]} on {title_of(self.dataset)}, vocabulary {self.vocab_size:,}"
        columns = {split: (split, measure) for split in ("validation", "test")}
        if measure != "accuracy":
            other = "macro_f1" if measure == "micro_f1" else "micro_f1"
            columns |= {f"{split} {TITLES[other]}": (split, other) for split in list(columns)}
        runs = [
            [describe_trial(r), r.seed, r.best_epoch]
            + [percent(r.score(*column)) for column in columns.values()]
            for r in self.runs
        ]
        means = [[describe_trial(s), s.validation, s.test or "-"] for s in self.summary]
        scored = max(self.runs, key=lambda run: run.test is not None)
        rates = [percent(scored.score(split, "majority_rate")) for split in ("validation", "test")]
        means.append(["majority class" + " (Micro-F1)" * (measure == "macro_f1"), *rates])
        parts: Report = [title, ""]
        if each_run:
            parts.append(Table(["run", "seed", "best epoch", *columns], runs))
        parts.append(Table(["mean (95% interval)", "validation", "test"], means))
        if any(run.refitted for run in self.runs):
            parts += [
                "After validation, each model trained again with the validation rows too.",
                "",
            ]
        chosen = [summary for summary in self.summary if summary.chosen]
        if len(chosen) < len(self.summary):
            parts += [f"Chosen on validation data: {', '.join(map(describe_trial, chosen))}", ""]
        if kinds := list(chosen[0].test_accuracy_by_kind):
            rows = [[s.model, *map(percent, s.test_accuracy_by_kind.values())] for s in chosen]
            parts.append(Table(["test sentences that need", *kinds], rows))
        return [*parts, *map(str, self.differences)]

    def _figure(self) -> Any:
        """Plot the test scores, or the validation scores if some runs have no test scores."""
        split = "test" if all(run.test for run in self.runs) else "validation"
        scores: dict[str, list[float]] = {}
        for run in self.runs:
            if (score := run.score(split)) is not None:
                scores.setdefault(describe_trial(run), []).append(score)
        return seeds_figure(scores, f"{TITLES[self.runs[0].measure]} on {split} data")

    __repr__, _repr_html_ = displays(_report, _figure)


def describe_trial(trial: Run | Summary) -> str:
    return " ".join([trial.model, *(f"{name}={value}" for name, value in trial.varied.items())])
