"""`compare`: training several classifiers with several seeds, since one score is partly luck."""

import itertools
import logging
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tinygrad_nlp.data import Dataset, ReadOptions
from tinygrad_nlp.data.loading import Data
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.metrics import confidence_interval, welch_p_value
from tinygrad_nlp.recipes.classification.comparison_results import (
    SIGNIFICANCE_LEVEL,
    Comparison,
    Difference,
    Estimate,
    Run,
    Summary,
    describe_trial,
)
from tinygrad_nlp.recipes.classification.encoding import Encoded
from tinygrad_nlp.recipes.classification.families import family_of
from tinygrad_nlp.recipes.classification.settings import MODELS, Settings
from tinygrad_nlp.recipes.classification.training import as_dataset, train_on_ids
from tinygrad_nlp.recipes.classification.warm_start import is_saved_classifier
from tinygrad_nlp.recipes.progress import progress_bar
from tinygrad_nlp.recipes.settings import warn_of_unused
from tinygrad_nlp.recipes.training import Diverged
from tinygrad_nlp.support.printing import percent

log = logging.getLogger(__name__)

SCORES = ("accuracy", "micro_f1", "macro_f1", "majority_rate")


def compare(
    data: Dataset | Data = None,
    models: Sequence[Any] = ("cbow", "deep-cbow"),
    seeds: Sequence[int] = (7, 13, 21),
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    jobs: int | None = None,
    read: ReadOptions | None = None,
    progress: bool = False,
    **options: Any,
) -> Comparison:
    """Train each model with each seed, and test whether the models' scores really differ.

    `data`, `read` and `options` are as for `train`, and apply to every run.

    `vary` is a grid search. For example, `{"lr": [1e-3, 1e-2]}` tries two learning rates. Every
    combination of the values is tried, and each model keeps the one with the best mean
    validation score. That score is the accuracy, or micro-F1 for multi-label data, or macro-F1
    with `choose_by="macro-f1"`.

    `jobs` is the number of runs at a time, as in joblib's `n_jobs`.
    """
    trials = _trials(models, seeds, vary or {}, options, jobs)
    models = list(dict.fromkeys(settings.model for settings, _ in trials))  # by name
    warn_of_unused([*options, *(vary or {})], *(settings for settings, _ in trials))
    dataset = as_dataset(data, read, trials[0][0])
    for settings in {settings._family: settings for settings, _ in trials}.values():
        family_of(settings).check_texts(dataset)
    encodings: dict[tuple[Any, ...], Encoded] = {}
    # An encoding that is ready for a refit also serves the runs that do not refit.
    for settings, _ in sorted(trials, key=lambda trial: not trial[0]._refits(dataset)):
        if settings.encoding_key() not in encodings:
            encodings[settings.encoding_key()] = family_of(settings).encode(dataset, progress)

    import joblib

    measure = "micro_f1" if dataset.multi_label else "accuracy"
    measure = "macro_f1" if options.get("choose_by") == "macro-f1" else measure
    calls = [
        joblib.delayed(_run)(encodings[settings.encoding_key()], settings, varied, measure)
        for settings, varied in trials
    ]
    runs = []
    with progress_bar("Training", len(calls), progress) as advance:
        for run in joblib.Parallel(jobs, return_as="generator")(calls):
            runs.append(run)
            advance()
            if isinstance(run, Run):
                score = percent(run.score("validation"))
                log.info(f"{describe_trial(run)}, seed {run.seed}: validation {score}")

    groups = _by_trial(runs, len(seeds), models)
    chosen = [max((g for g in groups if g[0].model == m), key=_mean_validation) for m in models]
    groups = [g if g in chosen else [_without_test_scores(run) for run in g] for g in groups]
    for group in chosen:
        for warning in max((run.warnings for run in group), key=len):
            log.warning(f"{describe_trial(group[0])}: {warning}")
    return Comparison(
        dataset=dataset,
        vocab_size=len(encodings[trials[runs.index(chosen[0][0])][0].encoding_key()].vocabulary),
        runs=[run for group in groups for run in group],
        summary=[_summarise(group, group in chosen) for group in groups],
        differences=[_difference(a, b) for a, b in itertools.combinations(chosen, 2)],
    )


def _trials(
    models: Sequence[str],
    seeds: Sequence[int],
    vary: Mapping[str, Sequence[Any]],
    options: Mapping[str, Any],
    jobs: int | None,
) -> list[tuple[Settings, dict[str, Any]]]:
    """The settings of every run. An error in any of them is found before the first run starts."""
    for name, values in {"--models": models, "--seeds": seeds, **vary}.items():
        if isinstance(values, str) or not values or len(set(values)) < len(values):
            raise InputError(f"{name} needs a list of one or more different values, got {values}")
    if fixed := {"model", "seed"} & options.keys() | {"model", "seed", "split_seed"} & vary.keys():
        raise InputError(f"{min(fixed)} cannot be set or varied here: use --models and --seeds")
    if twice := options.keys() & vary.keys():
        raise InputError(f"{min(twice)} is both set and varied: drop one of the two")
    if saved := next(filter(is_saved_classifier, models), None):
        raise InputError(f"{saved}: compare trains new models. Score a saved one with evaluate.")
    if jobs == 0:
        raise InputError("--jobs must be at least 1, or -1 for every core")
    combinations = [dict(zip(vary, values)) for values in itertools.product(*vary.values())]
    from_scratch = [model for model in models if model in MODELS or callable(model)]
    trials = []
    for model, varied, seed in itertools.product(models, combinations, seeds):
        own = {**options, **varied}
        # Beside a pretrained model, --freeze is not meant for embeddings that start at random.
        if model in from_scratch and len(from_scratch) < len(models) and not own.get("vectors"):
            own.pop("freeze", None)
        trials.append((Settings.create(**own, model=model, seed=seed), varied))
    return trials


def _run(
    encoded: Encoded, settings: Settings, varied: dict[str, Any], measure: str
) -> Run | Diverged:
    try:
        result = train_on_ids(encoded, settings)
    except Diverged as error:
        values = "".join(f" {name}={value}" for name, value in varied.items())
        return Diverged(f"{settings.model}{values}, seed {settings.seed}: {error}")
    return Run(
        model=settings.model,
        seed=settings.seed,
        varied=varied,
        best_epoch=result.best_epoch,
        validation_accuracy=result.validation.accuracy,
        test_accuracy=result.test.accuracy if result.test else None,
        test_accuracy_by_kind=result.test.accuracy_by_kind if result.test else {},
        measure=measure,
        validation={name: getattr(result.validation, name) for name in SCORES},
        test={name: getattr(result.test, name) for name in SCORES} if result.test else None,
        refitted=result.refitted,
        warnings=list(result.warnings),
    )


def _by_trial(runs: list[Any], seeds: int, models: Sequence[str]) -> list[list[Run]]:
    """Group the runs that differ only by seed. A group in which a run diverged is left out."""
    groups, failures = [], []
    for group in (runs[at : at + seeds] for at in range(0, len(runs), seeds)):
        failures += (failed := [run for run in group if isinstance(run, Diverged)][:1])
        groups += [] if failed else [group]
    if {group[0].model for group in groups} != set(models):
        raise failures[-1]
    for failure in failures:
        log.warning(f"Left out {failure}")
    return groups


def _without_test_scores(run: Run) -> Run:
    """Hide these scores, so that the user cannot choose a setting on test data."""
    return replace(run, test_accuracy=None, test_accuracy_by_kind={}, test=None, warnings=[])


def _scores(runs: list[Run], split: str) -> list[float]:
    return [score for run in runs if (score := run.score(split)) is not None]


def _mean_validation(runs: list[Run]) -> float:
    return statistics.mean(_scores(runs, "validation"))


def _summarise(runs: list[Run], chosen: bool) -> Summary:
    def estimate(scores: list[float]) -> Estimate:
        return Estimate(statistics.mean(scores), confidence_interval(scores))

    by_kind = {
        kind: statistics.mean(run.test_accuracy_by_kind[kind] for run in runs)
        for kind in runs[0].test_accuracy_by_kind
    }
    test = estimate(scores) if (scores := _scores(runs, "test")) else None
    validation = estimate(_scores(runs, "validation"))
    return Summary(runs[0].model, runs[0].varied, chosen, validation, test, by_kind)


def _difference(a: list[Run], b: list[Run]) -> Difference:
    split = "test" if _scores(a, "test") else "validation"
    gap = statistics.mean(_scores(a, split)) - statistics.mean(_scores(b, split))
    p_value = welch_p_value(_scores(a, split), _scores(b, split))
    significant = p_value is not None and p_value < SIGNIFICANCE_LEVEL
    return Difference((a[0].model, b[0].model), split, gap, p_value, significant)
