"""Training skip-gram word vectors on a corpus of any size.

For speed, the text is cut into short segments, called runs, and one matrix product handles all the
word pairs of a run.
"""

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from tinygrad_nlp import optim
from tinygrad_nlp.data import Corpus, ReadOptions, load_corpus
from tinygrad_nlp.engine import wrap
from tinygrad_nlp.engine.grad_mode import no_grad
from tinygrad_nlp.engine.sparse import SparseGrad
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.models import SkipGram
from tinygrad_nlp.random import numpy_rng, seeded
from tinygrad_nlp.recipes.outputs import check_output
from tinygrad_nlp.recipes.progress import progress_bar
from tinygrad_nlp.recipes.settings import BaseSettings, check_memory, setting
from tinygrad_nlp.recipes.vectors.by_hand import set_gradients
from tinygrad_nlp.recipes.vectors.word_vectors import WordVectors
from tinygrad_nlp.support.display import Report, Table, displays
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.support.printing import counted
from tinygrad_nlp.text import Documents, Vocabulary, WordTokenizer
from tinygrad_nlp.text.windows import draw_noise, keep_probabilities, nearness, subsample

log = logging.getLogger(__name__)

RUN_LENGTH = 32
SHARED_NOISE = 16
RUNS_PER_STEP = 64
MIN_STEPS_PER_EPOCH = 200  # a small corpus gets smaller batches, so that there are enough steps
MAX_MOVE = 0.5
LOSS_EVERY = 16  # the loss is only for the report, so a sample of the steps is enough


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    """How skip-gram vectors are trained. The fields are the options of `vectors train`."""

    dim: int = setting(100, "The number of dimensions of each vector.", low=1, high=10**9)
    window: int = setting(
        5, "The largest distance between a centre word and a context word.", low=1, high=100
    )
    negatives: int = setting(
        5, "The number of negative samples (noise words) for each true pair.", low=1, high=100
    )
    min_count: int = setting(5, "Words that occur fewer times are left out.", low=1)
    subsample: float = setting(
        1e-3,
        "Randomly drop words that make up more than this fraction of the text. 0 keeps all.",
        high=1,
    )
    epochs: int = setting(5, "The number of passes over the corpus.", low=1)
    lr: float = setting(
        0.025, "The initial learning rate. It falls linearly to zero.", low=1e-12, high=10
    )
    seed: int = setting(0, "The random seed, for the initial vectors and all sampling.", high=2**63)


@dataclass(frozen=True)
class TrainingResult:
    """The trained word vectors, with the settings, losses and time of their training."""

    vectors: WordVectors
    corpus: str
    settings: Settings
    tokens: int  # the number of words in one epoch, before subsampling
    losses: list[float]  # each epoch's mean loss for a true pair and its noise words, estimated
    seconds: float  # the training time, without the time to read the corpus

    def to_dict(self) -> dict[str, Any]:
        """The result without the vectors, as the dict that `vectors train --json` prints."""
        return {
            "corpus": self.corpus,
            "settings": asdict(self.settings),
            "vocab_size": len(self.vectors),
            "tokens": self.tokens,
            "losses": self.losses,
            "words_per_second": self.tokens * self.settings.epochs / self.seconds,
        }

    def _report(self) -> Report:
        rows = [[epoch, f"{loss:.4f}"] for epoch, loss in enumerate(self.losses, 1)]
        return [
            f"Skip-gram on {self.corpus}, {counted(self.tokens, 'word')}",
            repr(self.vectors),
            Table(["epoch", "loss"], rows),
        ]

    __repr__, _repr_html_ = displays(_report)


def train(
    corpus: Corpus | PathLike | None = None,
    *,
    out: PathLike | None = None,
    read: ReadOptions | None = None,
    progress: bool = False,
    **options: Any,
) -> TrainingResult:
    """Train skip-gram word vectors on the training split of `corpus`.

    `corpus` and `read` are passed to `load_corpus`. `options` are the fields of `Settings`. With
    `out`, the vectors are also saved to that file.
    """
    settings = Settings.create(**options)
    check_output(out, data=corpus)
    corpus = corpus if isinstance(corpus, Corpus) else load_corpus(corpus, read)
    documents, words = read_words(corpus, settings.min_count, progress)
    log.info(f"Corpus: {corpus.name}: {len(documents.ids):,} words, vocabulary size {len(words):,}")
    check_memory(6 * len(words) * settings.dim, "Lower --dim, or raise --min-count.")

    start = time.perf_counter()
    with seeded(settings.seed), no_grad():  # `set_gradients` needs no computation graph
        model = SkipGram(len(words), settings.dim)
        losses = _fit(model, documents, settings, progress)
    seconds = time.perf_counter() - start
    if not any(losses):
        log.warning("Subsampling left no pair of words, so nothing was learned. Try --subsample 0.")
    vectors = WordVectors(words, model.centre.weight.array)
    if out is not None:
        vectors.save(out)
    return TrainingResult(vectors, corpus.name, settings, len(documents.ids), losses, seconds)


def read_words(
    corpus: Corpus, min_count: int, progress: bool = False
) -> tuple[Documents, list[str]]:
    """The documents of `corpus` as word ids, and the list of words, most frequent first.

    Punctuation is left out, and so are words that occur fewer than `min_count` times.
    """
    tokenize = WordTokenizer().tokenize
    with progress_bar("Reading", None, progress):
        texts = map(tokenize, corpus.documents())
        documents, vocabulary = Documents.with_vocabulary(texts, min_count)
    is_word = np.array([any(map(str.isalnum, token)) for token in vocabulary.tokens])
    is_word[[Vocabulary.pad_id, Vocabulary.unk_id]] = False
    documents = documents.where(is_word[documents.ids]).renumbered(np.cumsum(is_word) - 1)
    if np.diff(documents.bounds).max(initial=0) < 2:
        raise InputError(
            f"{corpus.name}: no line or row has two words that occur {min_count} times or more. "
            "Lower --min-count, or use more text, with a sentence or more on each line."
        )
    return documents, [token for token, kept in zip(vocabulary.tokens, is_word) if kept]


def _fit(model: SkipGram, documents: Documents, settings: Settings, progress: bool) -> list[float]:
    counts = documents.counts(model.centre.num_embeddings)
    keep = keep_probabilities(counts, settings.subsample)
    optimizer = optim.SGD(model.parameters(), lr=settings.lr)
    losses, done = [], 0.0
    with progress_bar("Training", settings.epochs, progress) as advance:
        for epoch in range(1, settings.epochs + 1):
            total = pairs = 0.0
            text = subsample(documents, keep)
            for step, (share, runs, noise, weights) in enumerate(batches(text, counts, settings)):
                if step % LOSS_EVERY == 0 or not pairs:
                    total += model.run_loss(wrap(runs), wrap(noise), wrap(weights)).item()
                    pairs += weights[..., -1].sum().item() * SHARED_NOISE / settings.negatives
                lr = settings.lr * max(1 - done / settings.epochs, 1e-4)
                optimizer.param_groups[0]["lr"] = lr
                set_gradients(model, runs, noise, weights)
                _limit_rows(model, MAX_MOVE / lr)
                optimizer.step()
                done += share
                advance(share)
            losses.append(total / max(pairs, 1))
            if progress:
                log.info(f"Epoch {epoch}/{settings.epochs}: loss {losses[-1]:.4f}")
    return losses


def batches(
    documents: Documents, counts: Array, settings: Settings
) -> Iterator[tuple[float, Array, Array, Array]]:
    """Yield each batch of shuffled runs: its fraction of the epoch, and `run_loss`'s arguments.

    A pair whose words are in different runs is missed, so each epoch cuts the text at other places.
    """
    length = max(RUN_LENGTH, 4 * settings.window)
    before = int(numpy_rng().integers(length))
    padding = before, -(before + len(documents.ids)) % length
    runs = np.pad(documents.ids, padding).reshape(-1, length)
    owners = np.pad(documents.owners(), padding, constant_values=-1).reshape(-1, length)
    noise = draw_noise(counts, len(runs), SHARED_NOISE)
    is_mixed = (owners[:, 0] != owners[:, -1]) | (owners[:, 0] < 0)
    within_one_document = pair_weights(np.zeros((1, length), int), settings)

    size = min(max(len(runs) // MIN_STEPS_PER_EPOCH, 1), RUNS_PER_STEP)
    order = numpy_rng().permutation(len(runs))
    for start in range(0, len(runs), size):
        rows = order[start : start + size]
        weights = within_one_document.repeat(len(rows), 0)
        weights[is_mixed[rows]] = pair_weights(owners[rows[is_mixed[rows]]], settings)
        yield 1 / math.ceil(len(runs) / size), runs[rows], noise[rows], weights


def pair_weights(owners: Array, settings: Settings) -> Array:
    """The weight of each pair in the loss, with the shape (runs, length, length + SHARED_NOISE).

    Two words of the same document get their `nearness` as the weight. The noise words of a centre
    word together get `negatives` times the weight of its true pairs. `owners` (runs, length) has
    the number of each token's document, and -1 for padding.
    """
    places = np.arange(owners.shape[1])
    band = nearness(places[:, None] - places, settings.window).astype(np.float32)
    true = band * ((owners[:, :, None] == owners[:, None, :]) & (owners[:, :, None] >= 0))
    for_noise = true.sum(2, keepdims=True) * (settings.negatives / SHARED_NOISE)
    return np.concatenate([true, for_noise.repeat(SHARED_NOISE, 2)], 2)


def _limit_rows(model: SkipGram, max_norm: float) -> None:
    """Clip each word's gradient to `max_norm`.

    In repetitive text, one word can fill a batch, and the sum of its updates would be too large.
    """
    for table in model.parameters():
        assert isinstance(table.grad, SparseGrad)
        rows = table.grad.rows.values
        norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))
        large = np.flatnonzero(norms > max_norm)
        rows[large] *= (max_norm / norms[large])[:, None]
