"""Plots of learning curves and of scores over seeds. They need matplotlib (the extra `plot`)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tinygrad_nlp.errors import InputError, import_extra
from tinygrad_nlp.recipes.outputs import check_output
from tinygrad_nlp.support.display import cut
from tinygrad_nlp.support.files import PathLike, replacing

FORMATS = (".png", ".svg", ".pdf")


def check_plot(path: PathLike, **inputs: object) -> None:
    """Call this before the work that the picture is to show. `inputs` go to `check_output`."""
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a plot's name must end in {' or '.join(FORMATS)}")
    check_output(path, **inputs)
    import_extra("matplotlib.figure", "plot")


def new_figure(width: float, height: float) -> Any:
    return import_extra("matplotlib.figure", "plot").Figure((width, height), layout="constrained")


def save_figure(figure: Any, path: PathLike) -> None:
    check_plot(path)
    with replacing(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=120)


def plot_history(history: Sequence[Mapping[str, float]], best_epoch: int, path: PathLike) -> None:
    save_figure(history_figure(history, best_epoch), path)


def history_figure(history: Sequence[Mapping[str, float]], best_epoch: int) -> Any:
    """The losses by epoch, and beside them the task's own validation score."""
    figure = new_figure(9, 3.6)
    left, right = figure.subplots(1, 2)
    score = next(name for name in history[0] if name.startswith("valid") and "loss" not in name)
    curves = [(left, "train_loss", "C0"), (left, "validation_loss", "C1"), (right, score, "C1")]
    for axes, name, colour in curves:
        points = [(record["epoch"], record[name]) for record in history]
        axes.plot(*zip(*points), "o-", color=colour, label=name.replace("_", " "))
    for axes, measure in (left, "cross-entropy"), (right, score.removeprefix("validation_")):
        axes.axvline(best_epoch, color="grey", linestyle=":", label=f"kept: epoch {best_epoch}")
        axes.set(xlabel="epoch", ylabel=measure.replace("_", " "))
        axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        axes.legend()
    return figure


def seeds_figure(scores: Mapping[str, Sequence[float]], measure: str) -> Any:
    """A row for each model, with a dot for each seed."""
    figure = new_figure(7, min(0.9 + 0.35 * len(scores), 8))
    axes = figure.subplots()
    for row, shares in enumerate(scores.values()):
        axes.plot([100 * share for share in shares], [row] * len(shares), "o", alpha=0.6)
    axes.set_yticks(range(len(scores)), [cut(name, 40) for name in scores], parse_math=False)
    axes.set(xlabel=f"{measure} (%), a dot for each seed", ylim=(len(scores) - 0.5, -0.5))
    return figure
