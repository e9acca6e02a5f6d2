"""Evaluating word vectors on analogies and similarity ratings, in the same way as gensim."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.data.entries import locate_file
from tinygrad_nlp.data.lines import read_lines
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.vectors.word_vectors import WordVectors, folded
from tinygrad_nlp.support.display import Report, Table, displays
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.support.printing import percent

MAX_CANDIDATES = 300_000
QUESTIONS_AT_ONCE = 256


@dataclass(frozen=True)
class SectionScore:
    """The accuracy on a group of analogy questions.

    A question with an unknown word is skipped. If all are skipped, `accuracy` is None.
    """

    accuracy: float | None
    correct: int
    answered: int
    skipped: int


@dataclass(frozen=True)
class AnalogyScores(SectionScore):
    """The accuracy on all the questions of a file, and on each of its `sections`."""

    sections: dict[str, SectionScore]

    def _report(self) -> Report:
        sections = [*self.sections.items(), ("all", self)]
        rows = [[name, percent(s.accuracy), s.answered, s.skipped] for name, s in sections]
        return [Table(["analogies", "accuracy", "answered", "skipped as unknown"], rows)]

    __repr__, _repr_html_ = displays(_report)


@dataclass(frozen=True)
class SimilarityScore:
    """Spearman's correlation over the word pairs that were not skipped for an unknown word.

    `spearman` is None if the ratings or the cosine similarities do not vary.
    """

    spearman: float | None
    pairs: int
    skipped: int


def evaluate_analogies(
    vectors: WordVectors, path: PathLike, restrict: int = MAX_CANDIDATES, encoding: str = "utf-8"
) -> AnalogyScores:
    """The accuracy of `vectors` on the analogy questions in the file `path`.

    A line `a b c d` means "a is to b as c is to d". A line `: name` starts a section. Only the
    first `restrict` words of `vectors` are used. A question with any other word is skipped.
    """
    questions: dict[str, list[list[str]]] = {}
    section = "(no section)"
    for number, line in _content(path, encoding):
        if line.startswith(":"):
            section = line[1:].strip()
        elif len(words := line.split()) == 4:
            questions.setdefault(section, []).append([folded(word) for word in words])
        else:
            raise InputError(f"{path}, line {number}: expected four words, or ': section name'.")
    if not questions:
        raise InputError(f"{path}: there are no questions. Write four words on each line.")

    known = {word: row for word, row in vectors.rows_in_any_case.items() if row < restrict}
    counts = {}
    for name, asked in questions.items():
        rows = [[known[word] for word in words] for words in asked if known.keys() >= set(words)]
        counts[name] = (_count_correct(vectors, rows, restrict), len(rows), len(asked) - len(rows))
    sections = {name: _section_score(*found) for name, found in counts.items()}
    return AnalogyScores(
        **vars(_section_score(*map(sum, zip(*counts.values())))), sections=sections
    )


def evaluate_similarity(
    vectors: WordVectors, path: PathLike, encoding: str = "utf-8"
) -> SimilarityScore:
    """Spearman's correlation between cosine similarities and the ratings in the file `path`.

    Each line is `word word rating`. A pair with an unknown word is skipped.
    """
    from scipy.stats import spearmanr

    rated = list(_ratings(path, encoding))
    if not rated:
        raise InputError(f"{path}: there are no pairs. Write two words and a rating on each line.")
    rows, directions = vectors.rows_in_any_case, vectors.directions
    known = [(rows[a], rows[b], rating) for a, b, rating in rated if a in rows and b in rows]
    cosines = [float(directions[a] @ directions[b]) for a, b, _ in known]
    ratings = [rating for _, _, rating in known]
    varies = len(set(cosines)) > 1 and len(set(ratings)) > 1
    spearman = float(spearmanr(cosines, ratings).statistic) if varies else None
    return SimilarityScore(spearman, len(known), len(rated) - len(known))


def _count_correct(vectors: WordVectors, questions: list[list[int]], restrict: int) -> int:
    candidates, correct = vectors.directions[:restrict], 0
    for start in range(0, len(questions), QUESTIONS_AT_ONCE):
        a, b, c, answers = np.array(questions[start : start + QUESTIONS_AT_ONCE]).T
        scores = (candidates[b] - candidates[a] + candidates[c]) @ candidates.T
        for cosines, answer, *given in zip(scores, answers, a, b, c):
            # The three words of the question cannot be the answer, in any letter case.
            while cosines[best := cosines.argmax()] > -np.inf:
                guess = vectors.rows_in_any_case[folded(vectors.words[best])]
                if guess not in given:
                    correct += int(guess == answer)
                    break
                cosines[best] = -np.inf
    return correct


def _section_score(correct: int, answered: int, skipped: int) -> SectionScore:
    return SectionScore(correct / answered if answered else None, correct, answered, skipped)


def _ratings(path: PathLike, encoding: str) -> Iterator[tuple[str, str, float]]:
    for position, (number, line) in enumerate(_content(path, encoding)):
        separator = next((mark for mark in "\t;," if mark in line), " +")
        cells = [cell.strip(' "') for cell in re.split(separator, line.rstrip(";,"))]
        try:
            first, second, rating = cells
            value = float(rating.replace(",", "."))
        except ValueError:
            value = math.nan
        if math.isfinite(value):
            yield folded(first), folded(second), value
        elif position or len(cells) != 3:  # the first row may name the columns
            raise InputError(
                f"{path}, line {number}: expected two words and a rating, and no more."
            )


def _content(path: PathLike, encoding: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_lines(locate_file(path), encoding), start=1):
        if line.strip().strip(";,") and not line.startswith("#"):
            yield number, line.strip()
