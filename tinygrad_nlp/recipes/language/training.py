"""Training a language model: text -> one stream of ids -> windows -> the best epoch's model."""

import hashlib
import logging
import math
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tinygrad_nlp import nn
from tinygrad_nlp.data import Corpus, ReadOptions, load_corpus
from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models import NGramModel
from tinygrad_nlp.nn.functional import cross_entropy
from tinygrad_nlp.random import numpy_rng, seeded
from tinygrad_nlp.recipes import reports
from tinygrad_nlp.recipes.checkpoints import Output, check_run_output, version_to_resume
from tinygrad_nlp.recipes.language.coding import VocabularyCodec, tokenized
from tinygrad_nlp.recipes.language.language_model import Evaluation, LanguageModel
from tinygrad_nlp.recipes.language.networks import build_network, numbers_for_a_window
from tinygrad_nlp.recipes.language.predictors import predictor_of
from tinygrad_nlp.recipes.language.settings import Settings
from tinygrad_nlp.recipes.plots import plot_history
from tinygrad_nlp.recipes.settings import check_memory, warn_of_unused
from tinygrad_nlp.recipes.stopping import Stopping
from tinygrad_nlp.recipes.training import COPIES_IN_TRAINING, Run, Task, finish, fit
from tinygrad_nlp.support.display import displays
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.text import Documents, Vocabulary, get_tokenizer

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.05


@dataclass(frozen=True)
class TrainingResult:
    """An n-gram model is counted in one pass, so its `history` is empty and `best_epoch` 0."""

    language_model: LanguageModel
    corpus: str
    settings: Settings
    vocab_size: int
    splits: dict[str, int]  # tokens in each
    best_epoch: int
    history: list[dict[str, float]]
    validation: Evaluation
    test: Evaluation | None

    __repr__, _repr_html_ = displays(reports.language_training, reports.curves)

    def plot(self, path: PathLike) -> None:
        """Draw the learning curves, as PNG, SVG or PDF."""
        plot_history(self.history, self.best_epoch, path)

    def to_dict(self) -> dict[str, Any]:
        """What `lm train --json` prints."""
        plain = {name: value for name, value in vars(self).items() if name != "language_model"}
        records = {name: getattr(self, name) for name in ("settings", "validation", "test")}
        return plain | {name: record and asdict(record) for name, record in records.items()}


def train(
    corpus: Corpus | PathLike | None = None,
    *,
    out: PathLike | None = None,
    resume: bool = False,
    read: ReadOptions | None = None,
    progress: bool = False,
    **options: Any,
) -> TrainingResult:
    """Train on `corpus`, keep the epoch that does best on validation, and score it once on test.

    `corpus` and `read` are as for `load_corpus`, and `options` are the fields of `Settings`. With
    `out`, a checkpoint follows each epoch, and `resume` continues from it.
    """
    check_run_output(out, resume, data=corpus)
    settings = Settings._of_version(version_to_resume(out, resume), options)
    warn_of_unused(options, settings)
    corpus = corpus if isinstance(corpus, Corpus) else load_corpus(corpus, read)
    data = _encode(corpus, settings)
    output = None if out is None else Output(out, settings, data.fingerprint, resume)

    if settings.model == "ngram":
        counted = NGramModel.fit(
            data.ids["train"], len(data.vocabulary), settings.order, settings.discount
        )
        model, run = LanguageModel(counted, data.codec, settings), Run()
        if output:
            output.restore({})  # there is nothing to load, but --resume must refuse another run
            model._save(output.path, output.identity)
    else:
        task = LanguageTask(data, settings)
        model = task.language_model
        run = fit(task, settings, Stopping(settings.epochs), output, progress)
        finish(task, output)
    kept = run.history[run.best_epoch - 1] if run.history else {}
    if kept.get("validation_perplexity", 0) > len(data.vocabulary):
        log.warning("This model does worse than guessing. Try a lower --lr, or more text.")
    return TrainingResult(
        language_model=model,
        corpus=corpus.name,
        settings=settings,
        vocab_size=len(data.vocabulary),
        splits={name: len(ids) for name, ids in data.ids.items()},
        best_epoch=run.best_epoch,
        history=run.history,
        validation=data.evaluate(model, "validation", progress),
        test=data.evaluate(model, "test", progress) if "test" in data.ids else None,
    )


@dataclass(frozen=True)
class Encoded:
    codec: VocabularyCodec
    vocabulary: Vocabulary
    ids: dict[str, Array]
    characters: dict[str, int]
    fingerprint: str

    def evaluate(self, model: LanguageModel, split: str, progress: bool = False) -> Evaluation:
        return model._evaluate(self.ids[split], self.characters[split], progress)


def split_texts(corpus: Corpus) -> dict[str, str]:
    """Without a validation split, the end of train is held out. A lone text also gives a test."""
    texts = {name: "".join(corpus.documents(name)) for name in corpus.splits}
    wanted = [] if "validation" in texts else ["test", "validation"]
    missing = [name for name in wanted if name not in texts]
    size = math.ceil(HELD_OUT_SHARE * len(texts["train"]))
    for name in missing:
        text = texts["train"]
        start = max(len(text) - size, 0)
        # Cut at a line end if there is one near, or else between words.
        ends = (re.compile(end).search(text, start, start + size // 2) for end in ("\n", r"\s"))
        cut = next((found.end() for found in ends if found), start)
        texts["train"], texts[name] = text[:cut], text[cut:]
    if missing:
        log.info(
            f"Held out {HELD_OUT_SHARE:.0%} from the end for each of: {', '.join(missing[::-1])}"
        )
    return {name: texts[name] for name in ("train", "validation", "test") if name in texts}


def _encode(corpus: Corpus, settings: Settings) -> Encoded:
    texts, tokenizer = split_texts(corpus), get_tokenizer(settings.tokenizer)
    if settings.tokenizer != "whitespace" and f" {Vocabulary.UNK} " in texts["train"]:
        log.warning(
            "The text has <unk> in it. If it is tokenized already, use --tokenizer whitespace."
        )
    stream, vocabulary = Documents.with_vocabulary(
        tokenized(tokenizer, texts["train"]), settings.min_freq
    )
    codec = VocabularyCodec(tokenizer, vocabulary)
    ids = {
        name: stream.ids if name == "train" else codec.encode(text) for name, text in texts.items()
    }
    sizes = ", ".join(f"{len(ids[name]):,} {name}" for name in ids)
    if len(stream.ids) <= settings.order or not all(map(len, ids.values())) or len(vocabulary) < 3:
        raise InputError(
            f"{corpus.name}: too little text: {sizes} tokens. Add text, or lower --min-freq."
        )
    log.info(f"Corpus: {corpus.name}: {sizes} tokens, of {len(vocabulary):,} kinds")
    digest = hashlib.sha256()
    for text in texts.values():
        digest.update(hashlib.sha256(text.encode(errors="surrogatepass")).digest())
    return Encoded(
        codec,
        vocabulary,
        ids,
        {name: len(text) for name, text in texts.items()},
        digest.hexdigest(),
    )


class LanguageTask(Task):
    def __init__(self, data: Encoded, settings: Settings) -> None:
        self.data, self.ids = data, data.ids["train"]
        self.length = min(settings.context, len(self.ids) - 1)
        windows = (len(self.ids) - 1) // self.length
        self.batch_size = min(settings.batch_size, windows)
        self.steps_per_epoch = windows // self.batch_size

        numbers = numbers_for_a_window(settings, len(data.vocabulary), self.length)
        check_memory(self.batch_size * numbers, "Lower --batch-size or --context.")
        with seeded(settings.seed):
            network = build_network(settings, len(data.vocabulary), COPIES_IN_TRAINING)
        self.family = predictor_of(network)
        self.family.start_from(np.bincount(self.ids, minlength=len(data.vocabulary)) + 1)
        self.model: nn.Module = network
        self.language_model = LanguageModel(network, data.codec, settings)

    def losses(self, done: int = 0) -> Iterator[Tensor]:
        """A recurrent model reads on where each row left off. A transformer's rows are shuffled."""
        count, is_recurrent = self.batch_size * self.steps_per_epoch, self.family.carries_state
        spare = len(self.ids) - 1 - count * self.length
        starts = numpy_rng().integers(spare + 1) + self.length * np.arange(count)
        starts = starts if is_recurrent else numpy_rng().permutation(starts)
        state = None
        for batch in starts.reshape(self.batch_size, -1).T:
            window = wrap(self.ids[batch[:, None] + np.arange(self.length + 1)])
            scores, state = self.model(window[:, :-1], state if is_recurrent else None)
            yield cross_entropy(scores.flatten(0, 1), window[:, 1:].flatten())

    def validate(self) -> dict[str, float]:
        evaluation = self.data.evaluate(self.language_model, "validation")
        return {"loss": evaluation.loss, "perplexity": evaluation.perplexity}

    def finish(self, output: Output | None) -> None:
        if output:
            self.language_model._save(output.path, output.identity)
