"""Plotting word vectors in two dimensions with PCA. It needs the extra `plot`."""

import logging
import warnings
from collections.abc import Sequence

import numpy as np

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.plots import new_figure, save_figure
from tinygrad_nlp.recipes.vectors.word_vectors import WordVectors
from tinygrad_nlp.support.files import PathLike
from tinygrad_nlp.support.printing import printable

log = logging.getLogger(__name__)

MAX_WORDS = 2000


def plot_words(
    vectors: WordVectors, words: Sequence[str], path: PathLike
) -> dict[str, list[float]]:
    """Plot the vectors of `words` in two dimensions, and save the picture to `path`.

    The vectors are scaled to length 1 and projected onto their first two principal components
    (PCA). Returns each word's coordinates `[x, y]`.
    """
    rows = list(dict.fromkeys(map(vectors.row, words)))
    if not 2 <= len(rows) <= MAX_WORDS:
        raise InputError(f"a plot needs from 2 to {MAX_WORDS:,} different words, got {len(rows):,}")
    centred = vectors.directions[rows] - vectors.directions[rows].mean(0)
    axes_of_spread, spreads, _ = np.linalg.svd(
        np.pad(centred, [(0, 0), (0, 1)]), full_matrices=False
    )
    places = dict(
        zip([vectors.words[row] for row in rows], (axes_of_spread * spreads)[:, :2].tolist())
    )
    shares = spreads**2 / (np.sum(spreads**2) or 1)

    with warnings.catch_warnings(record=True, action="always") as complaints:
        _draw(places, shares.tolist(), path)
    if any("missing from" in str(complaint.message) for complaint in complaints):
        log.warning(
            "matplotlib's font lacks some of these letters. Set font.family in matplotlibrc."
        )
    return places


def _draw(places: dict[str, list[float]], shares: list[float], path: PathLike) -> None:
    figure = new_figure(10, 8)
    axes = figure.subplots()
    axes.scatter(*zip(*places.values()), s=9)
    axes.margins(0.08)
    axes.set_xlabel(f"first principal component ({shares[0]:.0%} of the variance)")
    axes.set_ylabel(f"second principal component ({shares[1]:.0%})")
    figure.draw_without_rendering()
    taken: list[object] = []
    for word, place in places.items():
        # A label can go on four sides of its dot. Choose the one that overlaps the fewest labels.
        corners = [
            axes.annotate(
                printable(word)[:30],
                place,
                (x, y),
                textcoords="offset points",
                ha=ha,
                va=va,
                fontsize=9,
                parse_math=False,
            )
            for x, ha in ((2, "left"), (-2, "right"))
            for y, va in ((1, "bottom"), (-1, "top"))
        ]
        corners.sort(key=lambda label: label.get_window_extent().count_overlaps(taken))
        taken.append(corners[0].get_window_extent())
        for unused in corners[1:]:
            unused.remove()
    save_figure(figure, path)
