"""`train`: train or fine-tune a language model on a corpus, and evaluate it."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from tinygrad_nlp.data import Corpus, ReadOptions, load_corpus
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models import NGramModel
from tinygrad_nlp.recipes import reports
from tinygrad_nlp.recipes.checkpoints import Output, check_run_output, version_to_resume
from tinygrad_nlp.recipes.language.corpora import encode_for_pretrained, encode_with_new_vocabulary
from tinygrad_nlp.recipes.language.language_model import Evaluation, LanguageModel
from tinygrad_nlp.recipes.language.predictors import predictor_of
from tinygrad_nlp.recipes.language.settings import MODELS, Settings
from tinygrad_nlp.recipes.language.tasks import FineTuningTask, FromScratchTask, LanguageTask
from tinygrad_nlp.recipes.plots import plot_history
from tinygrad_nlp.recipes.settings import warn_of_unused
from tinygrad_nlp.recipes.stopping import Stopping
from tinygrad_nlp.recipes.training import Run, finish, fit
from tinygrad_nlp.support.display import Report, Table, displays
from tinygrad_nlp.support.files import PathLike

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingResult:
    """The trained `language_model`, with its learning curves and its validation and test results.

    `history` has the losses of each epoch, and `best_epoch` is the epoch whose weights were kept.
    An n-gram model has no epochs, so its `history` is empty and its `best_epoch` is 0.
    """

    language_model: LanguageModel
    corpus: str
    settings: Settings
    vocab_size: int
    splits: dict[str, int]  # the number of tokens in each split
    best_epoch: int
    history: list[dict[str, float]]
    validation: Evaluation
    test: Evaluation | None

    def plot(self, path: PathLike) -> None:
        """Save the learning curves to `path`, as PNG, SVG or PDF."""
        plot_history(self.history, self.best_epoch, path)

    def to_dict(self) -> dict[str, Any]:
        """The result without the model, as the dict that `lm train --json` prints."""
        plain = {name: value for name, value in vars(self).items() if name != "language_model"}
        records = {name: getattr(self, name) for name in ("settings", "validation", "test")}
        return plain | {name: record and asdict(record) for name, record in records.items()}

    def _report(self) -> Report:
        rows = [
            [
                name,
                f"{found.tokens:,}",
                f"{found.unknown_token_share:.1%}",
                f"{found.perplexity:,.2f}",
                f"{found.bits_per_character:.3f}",
            ]
            for name, found in (("validation", self.validation), ("test", self.test))
            if found
        ]
        header = ["split", "tokens", "unknown", "perplexity", "bits per character"]
        return [title_of(self), Table(header, rows)]

    __repr__, _repr_html_ = displays(_report, reports.curves)


def title_of(result: TrainingResult) -> str:
    """The first line of a report, such as "lstm on novel.txt, epoch 4"."""
    kept = f", epoch {result.best_epoch}" if result.best_epoch else ""
    return f"{result.settings.model} on {result.corpus}{kept}"


def train(
    corpus: Corpus | PathLike | None = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
    read: ReadOptions | None = None,
    progress: bool = False,
    **options: Any,
) -> TrainingResult:
    """Train a language model on `corpus`, and return it with its validation and test results.

    The weights of the epoch with the lowest validation loss are kept. The test split is evaluated
    once, at the end. `corpus` and `read` are passed to `load_corpus`. `options` are the fields of
    `Settings`.

    With `out`, the model is saved to that file, and a checkpoint is saved after each epoch.
    `resume=True` continues from the checkpoint. If the option `model` names a GPT-2 or a Llama,
    that model is fine-tuned, and checkpoints are also saved during an epoch.
    """
    source = pretrained_source(options)
    check_run_output(out, resume, data=corpus, model=source)
    settings = Settings._of_version(version_to_resume(out, resume), options)
    warn_of_unused(options, settings)
    corpus = corpus if isinstance(corpus, Corpus) else load_corpus(corpus, read)
    pretrained = _load_pretrained(settings.model, options.get("context")) if source else None
    if pretrained:
        data = encode_for_pretrained(corpus, pretrained)
    else:
        data = encode_with_new_vocabulary(corpus, settings)
    output = None if out is None else Output(out, settings, data.fingerprint, resume)

    if settings.model == "ngram":
        counted = NGramModel.fit(
            data.ids["train"], data.vocab_size, settings.order, settings.discount
        )
        model, run = LanguageModel(counted, data.codec, settings), Run()
        if output:
            output.restore({})  # this loads nothing, but checks that --resume has the same settings
            model._save(output.path, output.identity)
    else:
        task: LanguageTask = (
            FineTuningTask(data, settings, pretrained)
            if pretrained
            else FromScratchTask(data, settings)
        )
        model = task.language_model
        run = fit(task, settings, Stopping(settings.epochs), output, progress)
        finish(task, output)
    kept = run.history[run.best_epoch - 1] if run.history else {}
    if kept.get("validation_perplexity", 0) > data.vocab_size:
        log.warning(
            "This model is worse than random guessing: its validation perplexity is above the "
            "vocabulary size. Try a lower --lr, or more text."
        )
    return TrainingResult(
        language_model=model,
        corpus=corpus.name,
        settings=settings,
        vocab_size=data.vocab_size,
        splits={name: len(ids) for name, ids in data.ids.items()},
        best_epoch=run.best_epoch,
        history=run.history,
        validation=data.evaluate(model, "validation", progress),
        test=data.evaluate(model, "test", progress) if "test" in data.ids else None,
    )


def pretrained_source(options: Mapping[str, Any]) -> Any:
    """The pretrained model that the option `model` names, or None for training from scratch."""
    return None if options.get("model") in MODELS else options.get("model")


def _load_pretrained(source: str, context: int | None) -> LanguageModel:
    found = LanguageModel.load(source)
    if found.settings:
        raise InputError(
            f"{source}: its {found.settings.model} was trained from scratch, and only a GPT-2 or a "
            f"Llama can be fine-tuned. Use --model {found.settings.model} to train a new one."
        )
    if context and context > (most := predictor_of(found.model).context):
        raise InputError(f"{source}: its context length is only {most:,} tokens. Lower --context.")
    return found
