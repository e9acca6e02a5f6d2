"""`Classifier`: a network together with its tokenizer, vocabulary and labels."""

import itertools
import logging
import os
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from tinygrad_nlp.data import ReadOptions, Split, load_split
from tinygrad_nlp.data.columns import Preferred
from tinygrad_nlp.data.frames import is_frame, read_frame
from tinygrad_nlp.data.labels import (
    count_labels,
    matched,
    respelled,
    separators_beside,
    sorted_labels,
)
from tinygrad_nlp.data.rows import Need, Text, cleaned
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.files import Repository, names_repository
from tinygrad_nlp.hub.loading import read_classifier
from tinygrad_nlp.recipes.classification.bodies import point_out_joined_columns, read_vocabulary
from tinygrad_nlp.recipes.classification.evaluation import Evaluation
from tinygrad_nlp.recipes.classification.families import SCORING_BATCH, family_of
from tinygrad_nlp.recipes.classification.labelling import Labelling, labelling_for
from tinygrad_nlp.recipes.classification.networks import Model, set_embeddings
from tinygrad_nlp.recipes.classification.predictions import (
    MultiLabelPrediction,
    Prediction,
    Predictions,
    ScorePrediction,
)
from tinygrad_nlp.recipes.classification.settings import MODELS, Settings
from tinygrad_nlp.recipes.model_file import (
    FORMAT_VERSION,
    NEWEST_FORMAT_VERSION,
    read_model_file,
    reporting_damage,
    strings,
    write_model_file,
)
from tinygrad_nlp.recipes.modes import evaluating
from tinygrad_nlp.recipes.reports import weights as weights_table
from tinygrad_nlp.recipes.vectors import WordVectors
from tinygrad_nlp.support.display import Report, displays, some
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.support.printing import counted
from tinygrad_nlp.text import Documents, Vocabulary

log = logging.getLogger(__name__)

SAVED_READ_OPTIONS = ("text_column", "label_column", "no_header")


class Classifier:
    """A trained text classifier: a network with its tokenizer, vocabulary and labels.

    Get one from `train(...).classifier`, or from `Classifier.load`. `model` is the network, and
    `labels` lists the labels in the order of its outputs.

    Only a multi-label classifier has a `threshold`. It gives a text every label whose
    probability reaches the threshold.
    """

    # Defaults for a classifier that an earlier release pickled.
    threshold: float | None = None
    _columns = ReadOptions()  # the columns that training read
    _refitted = False  # whether it was also trained on the validation rows
    _data_fingerprint = ""  # of the data that it was trained on, if it comes from a file
    _has_foreign_labels = False  # true for a classifier from the Hub, whose author named the labels
    _reads_pairs = False  # a classifier from the Hub does not say, so it takes pairs or texts

    def __init__(
        self,
        model: Model,
        settings: Settings,
        vocabulary: Vocabulary,
        labels: list[str],
        threshold: float | None = None,
    ) -> None:
        self.model = model
        self.settings = settings
        self.vocabulary = vocabulary
        self.labels = labels
        self.threshold = threshold
        self._cut = family_of(settings).cutter(vocabulary)

    def predict(self, texts: str | Iterable[Text]) -> list[Prediction]:
        """Predict the label of each text. Returns a list, also for a single string.

        `texts` may also be a data frame that has the text columns used in training. A missing
        value counts as an empty text. For pairs of texts, give a list of tuples, such as
        `[(question, answer)]`.
        """
        return Predictions(self.predict_stream([texts] if isinstance(texts, str) else texts))

    def predict_stream(
        self, texts: Iterable[Text], batch_size: int = SCORING_BATCH
    ) -> Iterator[Prediction]:
        """Yield a `Prediction` for each text. Only one batch of texts is in memory at a time."""
        if isinstance(texts, dict) and all(isinstance(cells, list) for cells in texts.values()):
            raise InputError("expected texts, got a dict of columns. Give one of its lists.")
        if is_frame(texts):
            texts = (
                row.text for row in read_frame(texts, self._reading(ReadOptions()), Need.TEXTS)
            )
        before = self._cut.tokens
        unknown = yield from self._predictions(texts, batch_size)
        self._cut.report_truncation()
        if unknown:
            log.info(f"Unknown tokens: {unknown / (self._cut.tokens - before):.1%}")

    def evaluate(self, split: Split) -> Evaluation:
        """Score the classifier on labelled texts: a `Split`, or a data frame.

        A text whose label did not occur in training counts as a wrong prediction.
        """
        split = self._as_its_own(split)
        documents, unknown_share = self._cut.encode(split.texts, self.vocabulary)
        self._cut.report_truncation()
        log.info(f"Unknown tokens: {unknown_share:.1%}")
        report_unseen_labels(split, self.labels, "the data")
        return self._labelling.evaluate(self._scores(documents), split)

    def save(self, path: PathLike) -> None:
        """Write the model, with its vocabulary, labels and settings, to one file for `load`."""
        self._save(path, {"settings": self.settings._to_save()})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Load a classifier from a model file, or from a Hub id or a folder in the Hub's layout."""
        if names_repository(path):
            return cls._from_repository(Repository(path))
        weights, header = read_model_file(path, "classifier")
        with reporting_damage(path):
            settings = Settings._of_file(header["format_version"], header["settings"])
            labels = strings(header["labels"])
            model, vocabulary = family_of(settings).restore(
                header["vocabulary"], weights, len(labels)
            )
            model.load_state_dict(weights)
            threshold = None if header.get("threshold") is None else float(header["threshold"])
            classifier = cls(model.eval(), settings, vocabulary, labels, threshold)
            classifier._columns = ReadOptions(**header.get("columns", {}))
            classifier._refitted = bool(header.get("refitted"))
            classifier._data_fingerprint = str(header.get("data_fingerprint", ""))
            classifier._has_foreign_labels = bool(header.get("foreign_labels"))
            classifier._reads_pairs = bool(header.get("pairs"))
            classifier._reading(ReadOptions())  # it fails here if the columns are not names
        return classifier

    @classmethod
    def _from_repository(cls, repository: Repository) -> Self:
        model, labels = read_classifier(repository)
        vocabulary = read_vocabulary(repository, model.body, has_its_own_head=True)
        # A folder may be called lstm, too.
        name = os.path.join(".", repository.name) if repository.name in MODELS else repository.name
        settings = Settings(model=name, max_tokens=int(vocabulary.context))
        is_multi = repository.config.get("problem_type") == "multi_label_classification"
        classifier = cls(model, settings, vocabulary, labels, 0.5 if is_multi else None)
        classifier._has_foreign_labels = True
        return classifier

    @property
    def _gives_a_score(self) -> bool:
        return self._has_foreign_labels and len(self.labels) == 1 and self.threshold is None

    @property
    def _labelling(self) -> Labelling:
        return labelling_for(self.labels, self.threshold)

    def _check_labels(self) -> None:
        if self._gives_a_score:
            raise InputError(
                f"{self.settings.model}: it gives one score, and no label. Use it with predict."
            )

    def _reading(self, given: ReadOptions) -> ReadOptions:
        """`given`, completed with the columns that training used. Those are tried first."""
        if self._has_foreign_labels:
            point_out_joined_columns(given)
        if given.no_header == self._columns.no_header:
            text, label = (
                Preferred(strings(list(names))) if names else None
                for names in (self._columns.text_column, self._columns.label_column)
            )
            given = replace(
                given,
                text_column=given.text_column or text,
                label_column=given.label_column or label,
                pair_column=given.pair_column or self._columns.pair_column,
            )
        if self.threshold is None:
            return given
        return replace(given, multi_label=separators_beside(self.labels))

    def _check_texts(self, are_pairs: bool) -> None:
        if self._reads_pairs and not are_pairs:
            raise InputError(
                "this model was trained on pairs, and got single texts. Use --pair-column for a "
                "table, --pairs for typed texts, or in Python a list of tuples."
            )
        if are_pairs and not (self._reads_pairs or self._has_foreign_labels):
            raise InputError(
                "expected a text, got a pair. This model was trained on single texts: for pairs, "
                "train one with --pair-column."
            )

    def _as_its_own(self, split: Split) -> Split:
        """Check `split`, and spell its labels as the classifier does."""
        self._check_labels()
        if not isinstance(split, Split):
            split = load_split(split, None, self._reading(ReadOptions()), self.settings.split_seed)
        self._check_texts(split.has_pairs)
        if split.multi_label and self.threshold is None:
            raise InputError(
                "these texts have lists of labels, and the model gives one label to a text. "
                "Train it on such data, with --multi-label."
            )
        labels = respelled(split.labels, self.labels)
        return replace(
            split, labels=matched(labels, self.labels) if self._has_foreign_labels else labels
        )

    def _predictions(
        self, texts: Iterable[Any], batch_size: int = SCORING_BATCH
    ) -> Generator[Prediction, None, int]:
        """Yield the predictions. The generator's return value is the number of unknown tokens."""
        remaining, unknown = map(_as_text_or_pair, texts), 0
        while batch := list(itertools.islice(remaining, batch_size)):
            documents = self._encode(batch)
            unknown += int(np.sum(documents.ids == self.vocabulary.unk_id))
            scores = self._scores(documents)
            if self._gives_a_score:
                (name,), shares = self.labels, scores.double().sigmoid()
                for text, (score,), (share,) in zip(batch, scores.tolist(), shares.tolist()):
                    yield ScorePrediction(text, name, {name: share}, score)
                continue
            for text, row in zip(batch, self._labelling.probabilities(scores).tolist()):
                by_label = dict(zip(self.labels, row))
                most_likely = max(by_label, key=by_label.__getitem__)
                if self.threshold is None:
                    yield Prediction(text, most_likely, by_label)
                else:
                    ranked = sorted(by_label, key=by_label.__getitem__, reverse=True)
                    chosen = [label for label in ranked if by_label[label] >= self.threshold]
                    yield MultiLabelPrediction(text, most_likely, by_label, chosen)
        return unknown

    def _add_words(self, vectors: WordVectors) -> None:
        """Add the words of `vectors` that the vocabulary lacks, with their embeddings."""
        rows = [row for row, word in enumerate(vectors.words) if word not in self.vocabulary]
        self.vocabulary = Vocabulary([*self.vocabulary.tokens, *(vectors.words[r] for r in rows)])
        set_embeddings(
            self.model, np.concatenate([self.model.embedding.weight.array, vectors.table[rows]])
        )

    def _save(self, path: PathLike, identity: dict[str, Any]) -> None:
        columns = {name: getattr(self._columns, name) for name in SAVED_READ_OPTIONS}
        if self._reads_pairs:
            identity = identity | {"pairs": True}
            columns["pair_column"] = self._columns.pair_column
        would_be_misread = self._reads_pairs or self._gives_a_score  # by an earlier release
        write_model_file(
            path,
            "classifier",
            self.model.state_dict(),
            NEWEST_FORMAT_VERSION if would_be_misread else FORMAT_VERSION,
            **identity,
            vocabulary=family_of(self.settings).stored(self.vocabulary),
            labels=self.labels,
            threshold=self.threshold,
            columns=columns,
            refitted=self._refitted,
            foreign_labels=self._has_foreign_labels,
        )

    def _encode(self, texts: list[Text]) -> Documents:
        are_pairs = {isinstance(text, tuple) for text in texts}
        if len(are_pairs) > 1:
            raise InputError("got both single texts and pairs. Give one kind at a time.")
        self._check_texts(*are_pairs)
        return self._cut.encode(texts, self.vocabulary)[0]

    def _scores(self, documents: Documents) -> Tensor:
        with evaluating(self.model):
            return family_of(self.settings).run(self.model, documents)

    def _report(self) -> Report:
        return [
            f"Classifier: {self.settings.model}, with a vocabulary of {len(self.vocabulary):,}",
            f"{counted(len(self.labels), 'label')}: {some(self.labels)}",
            weights_table(self.model),
        ]

    __repr__, _repr_html_ = displays(_report)


def _as_text_or_pair(value: Any) -> Text:
    if isinstance(value, list | tuple) and len(value) == 2:
        return _as_text(value[0]), _as_text(value[1])
    return _as_text(value)


def _as_text(value: Any) -> str:
    """A column of texts may hold a number, or a NaN for a missing value."""
    if isinstance(value, list | tuple | dict | bytes | np.ndarray | os.PathLike):
        raise InputError(f"expected a text, got a {type(value).__name__}. Give a list of strings.")
    return value if isinstance(value, str) else cleaned(value, "predict", "a row", "text")


def report_unseen_labels(split: Split, known: list[str], name: str) -> None:
    counts = count_labels(split.labels)
    if unseen := sorted_labels(counts.keys() - set(known)):
        listed = ", ".join(f"{label!r} ({counted(counts[label], 'row')})" for label in unseen[:5])
        log.warning(
            f"In {name}, training never saw the label {listed}{', ...' if unseen[5:] else ''}. "
            "Such rows count as wrong predictions. "
            f"The model knows {', '.join(map(repr, known[:10]))}."
        )
