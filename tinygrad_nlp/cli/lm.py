"""The `lm` commands for language models: train, evaluate, generate, next and score."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from tinygrad_nlp.cli.options import (
    CorpusName,
    Json,
    Out,
    Plot,
    Resume,
    given,
    with_corpus_options,
    with_settings,
)
from tinygrad_nlp.cli.output import offering_resume, print_json, print_table, report_files, say
from tinygrad_nlp.data import load_corpus
from tinygrad_nlp.data.lines import as_utf8
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes import language
from tinygrad_nlp.recipes.language import LanguageModel, Sampling, Settings
from tinygrad_nlp.recipes.language.training import pretrained_source, title_of
from tinygrad_nlp.recipes.plots import check_plot
from tinygrad_nlp.support.printing import printable

app = typer.Typer(help="Train and evaluate language models, and generate text.")

Model = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="A file from lm train --out, or the Hub id or folder of a GPT-2 or a Llama.",
    ),
]
Chat = Annotated[
    bool,
    typer.Option(
        "--chat", help="Treat the prompt as a user's message, with the model's chat template."
    ),
]
System = Annotated[
    str | None, typer.Option(help="With --chat: the system message, which comes before the prompt.")
]


@app.command()
@with_settings(Settings)
@with_corpus_options
def train(
    corpus: CorpusName = None,
    out: Out = None,
    plot: Plot = None,
    resume: Resume = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Train a language model, or fine-tune a GPT-2 or a Llama."""
    if plot:
        check_plot(plot, model=out, data=corpus, **{"pretrained model": pretrained_source(options)})
        if options["model"] == "ngram":
            raise InputError(
                "an n-gram model has no epochs, so there is nothing for --plot to draw"
            )
    with offering_resume(out):
        result = language.train(corpus, out=out, resume=resume, progress=True, **given(options))
    if as_json:
        print_json(result.to_dict())
    else:
        say(title_of(result))
        say(f"Validation: {result.validation}")
        say(f"Test: {result.test or 'the corpus has no test split'}")
    report_files(out, plot, result.plot)


@app.command()
@with_corpus_options
def evaluate(
    model: Model,
    text_file: Annotated[
        str,
        typer.Argument(
            metavar="TEXT_FILE",
            help="A text file. Of a corpus with splits, the test split is used.",
        ),
    ],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Measure a model's perplexity and bits per character on a text."""
    corpus = load_corpus(text_file, given(options)["read"])
    split = next(name for name in ("test", "validation", "train") if name in corpus.splits)
    text = "".join(corpus.documents(split))
    evaluation = LanguageModel.load(model).evaluate(text, progress=True)
    if as_json:
        print_json(asdict(evaluation))
    else:
        say(f"{corpus.name}{f' ({split})' if len(corpus.splits) > 1 else ''}: {evaluation}")


@app.command()
@with_settings(Sampling)
def generate(
    model: Model,
    prompt: Annotated[str, typer.Option(help="The text to continue.")] = "",
    chat: Chat = False,
    system: System = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Generate text that continues a prompt."""
    sampling = asdict(Sampling.create(**given(options)))
    sampling |= {"chat": chat, "system": system and as_utf8(system)}
    loaded, prompt = LanguageModel.load(model), as_utf8(prompt)
    if as_json:
        print_json({"text": loaded.generate(prompt, **sampling)})
        return
    pieces = loaded.stream(prompt, **sampling)
    print(printable("" if chat else prompt, keep="\n\t"), end="", flush=True)
    for piece in pieces:
        print(printable(piece, keep="\n\t"), end="", flush=True)
    print()


@app.command("next")
def next_tokens(
    model: Model,
    text: Annotated[str, typer.Argument(metavar="TEXT")],
    top: Annotated[int, typer.Option(min=1, help="How many tokens to list.")] = 10,
    as_json: Json = False,
) -> None:
    """List the most likely next tokens after TEXT."""
    candidates = LanguageModel.load(model).next_tokens(as_utf8(text), top)
    if as_json:
        print_json([candidate._asdict() for candidate in candidates])
    else:
        print_table(
            ["token", "probability"], [[repr(token), f"{p:.2%}"] for token, p in candidates]
        )


@app.command()
def score(
    model: Model,
    prompt: Annotated[str, typer.Argument(metavar="PROMPT")],
    continuations: Annotated[
        list[str], typer.Argument(metavar="CONTINUATION", help="Each text to score, in quotes.")
    ],
    chat: Chat = False,
    system: System = None,
    as_json: Json = False,
) -> None:
    """Show how likely each CONTINUATION is after PROMPT.

    No space is added after PROMPT. So write " yes", not "yes", for a new word.
    """
    texts, system = list(map(as_utf8, continuations)), system and as_utf8(system)
    scores = LanguageModel.load(model).score(as_utf8(prompt), texts, chat=chat, system=system)
    if as_json:
        print_json([each._asdict() for each in scores])
    else:
        rows = [[repr(text), n, f"{log:.3f}", f"{share:.2%}"] for text, log, share, n in scores]
        print_table(["continuation", "tokens", "log probability", "share"], rows)
