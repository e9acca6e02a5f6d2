"""The `vectors` commands for word vectors: train, similar, analogy, evaluate and plot."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from tinygrad_nlp.cli.options import (
    CorpusName,
    Json,
    given,
    new_file,
    with_corpus_options,
    with_settings,
)
from tinygrad_nlp.cli.output import log, print_json, print_report, print_table, say
from tinygrad_nlp.data.lines import as_utf8
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes import vectors
from tinygrad_nlp.recipes.plots import check_plot
from tinygrad_nlp.recipes.vectors import Neighbour, WordVectors
from tinygrad_nlp.recipes.vectors.evaluation import MAX_CANDIDATES

app = typer.Typer(help="Train, query and evaluate word vectors.")

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="A vector file: word2vec (text or .bin) or GloVe.")
]
Top = Annotated[int, typer.Option(min=1, help="How many words to list.")]
Encoding = Annotated[str, typer.Option(help="The encoding of the text files.")]


@app.command()
@with_settings(vectors.Settings)
@with_corpus_options
def train(
    corpus: CorpusName = None,
    out: Annotated[
        Path | None,
        new_file("Save the vectors here, as word2vec text. A name that ends in .bin gives binary."),
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Train word vectors with skip-gram. Each line or row is one document."""
    result = vectors.train(corpus, out=out, progress=True, **given(options))
    facts, learned = result.to_dict(), result.vectors
    if as_json:
        print_json(facts)
    else:
        speed = facts["words_per_second"]
        say(f"Learned {len(learned):,} vectors, at {speed:,.0f} words per second")
        for word in [word for word in learned.words[len(learned) // 50 :] if len(word) > 4][:3]:
            say(f"  near {word}: {', '.join(near.word for near in learned.similar(word, 5))}")
    log.info(f"Saved the vectors to {out}" if out else "Add --out FILE to save the vectors.")


@app.command()
def similar(
    file: File,
    word: Annotated[str, typer.Argument(metavar="WORD")],
    top: Top = 10,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """List the words most similar to WORD, by cosine similarity."""
    _print_neighbours(WordVectors.load(file, encoding).similar(as_utf8(word), top), as_json)


@app.command()
def analogy(
    file: File,
    words: Annotated[tuple[str, str, str], typer.Argument(metavar="A B C", help="Three words.")],
    top: Top = 10,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Answer an analogy. A is to B as C is to what? For example: man king woman."""
    a, b, c = map(as_utf8, words)
    _print_neighbours(WordVectors.load(file, encoding).analogy(a, b, c, top), as_json)


@app.command()
def evaluate(
    file: File,
    analogies: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Analogy questions: four words on each line."),
    ] = None,
    similarity: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Similarity ratings: two words and a number on each line. May be repeated.",
        ),
    ] = None,
    restrict: Annotated[
        int,
        typer.Option(
            min=1, help="For analogies, use only this many words from the start of the file."
        ),
    ] = MAX_CANDIDATES,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Evaluate vectors on analogies and on word similarity."""
    if not (analogies or similarity):
        raise InputError("give --analogies FILE, --similarity FILE or both")
    loaded = WordVectors.load(file, encoding)
    solved = (
        vectors.evaluate_analogies(loaded, analogies, restrict, encoding) if analogies else None
    )
    rated = {path: vectors.evaluate_similarity(loaded, path, encoding) for path in similarity or []}
    if as_json:
        ratings = [{"file": str(path), **asdict(score)} for path, score in rated.items()]
        print_json({"analogies": solved and asdict(solved), "similarity": ratings})
        return
    if solved:
        print_report(solved._report())
    if rated:
        rows = [
            [path.name, "-" if s.spearman is None else f"{s.spearman:.3f}", s.pairs, s.skipped]
            for path, s in rated.items()
        ]
        print_table(["similarity", "Spearman", "pairs", "skipped as unknown"], rows)


@app.command()
def plot(
    file: File,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="WORD", help="By default, the file's first --top words."),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="Save the plot here (PNG, SVG or PDF).")
    ] = Path("words.png"),
    top: Annotated[
        int, typer.Option(min=1, help="How many words to plot if no WORD is given.")
    ] = 80,
    neighbours: Annotated[
        int, typer.Option(min=0, help="Also plot this many nearest neighbours of each WORD.")
    ] = 0,
    encoding: Encoding = "utf-8",
    as_json: Json = False,
) -> None:
    """Plot word vectors in two dimensions, with PCA."""
    check_plot(out, vectors=file)
    if neighbours and not words:
        raise InputError("--neighbours needs at least one WORD. Add the words after FILE.")
    loaded = WordVectors.load(file, encoding)
    chosen = [as_utf8(word) for word in words or []]
    chosen += [near.word for word in chosen for near in loaded.similar(word, neighbours)]
    places = vectors.plot_words(loaded, chosen or loaded.words[:top], out)
    log.info(f"Saved the plot to {out}")
    if as_json:
        print_json(places)


def _print_neighbours(neighbours: list[Neighbour], as_json: bool) -> None:
    if as_json:
        print_json([each._asdict() for each in neighbours])
    else:
        print_table(["word", "cosine"], [[word, f"{cosine:.3f}"] for word, cosine in neighbours])
