"""Training a classifier: text -> tokens -> ids -> batches -> the best epoch's model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from tinygrad_nlp.data import Dataset, ReadOptions, load_dataset
from tinygrad_nlp.data.dataset import title_of
from tinygrad_nlp.data.loading import Data
from tinygrad_nlp.recipes.checkpoints import Output, check_run_output, version_to_resume
from tinygrad_nlp.recipes.classification import warm_start
from tinygrad_nlp.recipes.classification.classifier import Classifier, report_unseen_labels
from tinygrad_nlp.recipes.classification.encoding import Encoded
from tinygrad_nlp.recipes.classification.evaluation import Evaluation
from tinygrad_nlp.recipes.classification.families import family_of
from tinygrad_nlp.recipes.classification.fine_tuning import task_for
from tinygrad_nlp.recipes.classification.settings import MODELS, Settings
from tinygrad_nlp.recipes.plots import plot_history
from tinygrad_nlp.recipes.reports import curves
from tinygrad_nlp.recipes.settings import warn_of_unused
from tinygrad_nlp.recipes.training import finish, fit, refit
from tinygrad_nlp.support.display import Report, Table, displays
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.support.printing import counted, percent

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingResult:
    """The result of `train`: the trained `classifier`, and its `validation` and `test` scores.

    `history` has the losses and scores of each epoch, and `best_epoch` is the epoch that was kept.
    `test` is None if there is no labelled test split.

    If `refitted` is true, `classifier` is a second model that was also trained on the validation
    rows. `validation` and `history` then describe the first model, and `test` the second.
    """

    classifier: Classifier
    dataset: Dataset
    best_epoch: int
    history: list[dict[str, float]]
    validation: Evaluation
    test: Evaluation | None
    truncated_texts: int
    unknown_token_share: dict[str, float]
    vector_coverage: dict[str, float] | None
    refitted: bool = False
    warnings: Sequence[str] = ()

    def plot(self, path: PathLike) -> None:
        """Draw the learning curves in a PNG, SVG or PDF file."""
        plot_history(self.history, self.best_epoch, path)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values, as `tinygrad-nlp train --json` prints it."""
        return {
            **describe_dataset(self.dataset),
            "vocab_size": len(self.classifier.vocabulary),
            "truncated_texts": self.truncated_texts,
            "unknown_token_share": self.unknown_token_share,
            "vector_coverage": self.vector_coverage,
            "settings": asdict(self.classifier.settings),
            "history": self.history,
            "best_epoch": self.best_epoch,
            "refitted": self.refitted,
            "warnings": self.warnings,
            "validation": asdict(self.validation),
            "test": self.test and asdict(self.test),
        }

    def _heading(self) -> Report:
        lines: Report = [
            f"{self.classifier.settings.model} on {title_of(self.dataset)}",
            f"Kept epoch {self.best_epoch}: validation {self.validation._headline()}",
        ]
        if self.refitted:
            lines.append(
                "Then trained again with the validation rows too. The validation score is that of "
                "the first model."
            )
        return lines

    def _report(self) -> Report:
        rows = [
            [name, f"{s.rows:,}", f"{s.loss:.4f}", percent(s.micro_f1), percent(s.macro_f1)]
            for name, s in (("validation", self.validation), ("test", self.test))
            if s
        ]
        score = "accuracy" if self.validation.threshold is None else "micro-F1"
        table = Table(["split", "texts", "loss", score, "macro-F1"], rows)
        return [*self._heading(), table, *self.warnings]

    __repr__, _repr_html_ = displays(_report, curves)


def train(
    data: Dataset | Data = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
    read: ReadOptions | None = None,
    progress: bool = False,
    **options: Any,
) -> TrainingResult:
    """Train a text classifier, keep its best epoch on validation data, and score it on test data.

    `data` and `read` are as for `load_dataset`. With no data, it uses the built-in `toy-reviews`.
    `options` are the fields of `Settings`, such as `model="dan"` or `epochs=5`.

    With `out`, the model is saved to that file, and a checkpoint is written after each epoch.
    `resume=True` continues an interrupted run from that checkpoint. `progress=True` shows a
    progress bar, and logs each epoch.

    `model` is one of these:

    - A built-in model: `"cbow"`, `"deep-cbow"`, `"dan"` or `"lstm"`.
    - A pretrained model to fine-tune: a Hub id, a folder, or a language model's file.
    - A saved classifier's file. Training continues from its weights.
    - Your own function or class. It is called with `(vocab_size, num_classes)`, and returns a
      module that maps padded token ids to logits.

    `optimizer` may also be your own class. It is called with `(parameters, lr=...)`.
    """
    check_run_output(out, resume, data=data, **files_in(options))
    saved = None
    if warm_start.is_saved_classifier(options.get("model")):
        saved = Classifier.load(options["model"])
        settings = warm_start.settings_for(saved, options)
        read = saved._reading(read or ReadOptions())
    else:
        settings = Settings._of_version(version_to_resume(out, resume), options)
    warn_of_unused(options, settings)
    family = family_of(settings)
    family.prepare_to_resume(out, resume)
    dataset = as_dataset(data, read, settings)
    family.check_texts(dataset)
    start = warm_start.start_for(saved, dataset) if saved else None
    encoded = family.encode(dataset, progress, start)
    output = None if out is None else Output(out, settings, encoded.fingerprint(), resume)
    result = train_on_ids(encoded, settings, output, progress)
    for warning in result.warnings:
        log.warning(warning)
    return result


def files_in(options: Mapping[str, Any]) -> dict[str, object]:
    """The settings that may name a file, a folder or a Hub id, which no output may replace."""
    model = options.get("model")
    return {
        "model that training starts from": None if model in MODELS else model,
        "vectors": options.get("vectors"),
    }


def as_dataset(data: Dataset | Data, read: ReadOptions | None, settings: Settings) -> Dataset:
    if not isinstance(data, Dataset):
        data = load_dataset(data, read or ReadOptions(), settings.split_seed)
    sizes = ", ".join(f"{len(split):,} {name}" for name, split in data.splits.items())
    log.info(f"Data: {data.name}{' (built-in, synthetic)' if data.synthetic else ''}: {sizes}")
    labels, kind = data.labels, ", any number to a text" if data.multi_label else ""
    log.info(f"Labels{kind}: {', '.join(labels[:20])}{', ...' if labels[20:] else ''}")
    for name, split in data.splits.items():
        report_unseen_labels(split, labels, f"the {name} split")
    return data


def train_on_ids(
    encoded: Encoded, settings: Settings, output: Output | None = None, progress: bool = False
) -> TrainingResult:
    task = task_for(encoded, settings)
    stopping, warnings = task.stopping(), []
    run = fit(task, settings, stopping, output, progress)
    task.validate()  # this sets the threshold for the weights that were kept
    validation = task.evaluate("validation")
    if sign := task.sign_of_stopping_early(run.history, validation):
        advice = "Raise --epochs, or leave it out" if settings.epochs else "Try --epochs or --lr"
        warnings.append(f"{sign}. {advice}.")

    if encoded.for_refit and settings._refits(encoded.dataset):
        if progress:
            log.info(
                f"Training again for {counted(run.best_epoch, 'epoch')}, now with the validation "
                "rows too. --no-refit keeps them held out."
            )
        again = task_for(encoded.for_refit, settings)
        if refit(again, settings, stopping, run.best_epoch, progress):
            again.classifier.threshold, again.classifier._refitted = task.classifier.threshold, True
            task = again
        else:
            warnings.append("Training again gave a NaN, so the first model is kept. Lower --lr.")
    finish(task, output)

    test = task.evaluate("test") if encoded.dataset.test else None
    final = test or validation
    if final.micro_f1 <= final.majority_rate < 1:
        warnings.append(
            "The model does no better than the majority class: always predicting the most common "
            f"label scores {final.majority_rate:.2%}. Check the text and label columns, add more "
            "rows, or try --class-weights balanced."
        )
    return TrainingResult(
        classifier=task.classifier,
        dataset=encoded.dataset,
        best_epoch=run.best_epoch,
        history=run.history,
        validation=validation,
        test=test,
        truncated_texts=encoded.truncated,
        unknown_token_share=encoded.unknown_share,
        vector_coverage=encoded.coverage,
        refitted=task.classifier._refitted,
        warnings=warnings,
    )


def describe_dataset(dataset: Dataset) -> dict[str, Any]:
    return {
        "data": dataset.name,
        "synthetic": dataset.synthetic,
        "splits": {"train": 0, "validation": 0, "test": 0}
        | {name: len(split) for name, split in dataset.splits.items()},
        "labels": dataset.labels,
        "multi_label": dataset.multi_label,
    }
