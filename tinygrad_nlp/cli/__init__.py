"""The `tinygrad-nlp` command. Each subcommand is a thin layer over the Python API."""

import io
import sys
from collections.abc import Sequence
from typing import NoReturn

import typer

from tinygrad_nlp import __version__
from tinygrad_nlp.cli import classify, exercises, export, inspection, lm, run, tokens, vectors
from tinygrad_nlp.cli.output import log_to_stderr
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.printing import printable

__all__ = ["main"]

app = typer.Typer(
    help=f"tinygrad_nlp {__version__}: train NLP models, and see how their gradients are computed.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(classify.train)
app.command()(classify.evaluate)
app.command()(classify.predict)
app.command()(classify.compare)
app.command()(export.export)
app.command()(tokens.tokenize)
app.command()(inspection.explain)
app.command()(inspection.gradcheck)
app.command(context_settings=run.PASS_OPTIONS_ON)(run.run)
app.add_typer(vectors.app, name="vectors")
app.add_typer(lm.app, name="lm")
app.add_typer(exercises.app, name="exercises")


def main(args: Sequence[str] | None = None) -> NoReturn:
    """Run the command line on `args`, or on `sys.argv`, and exit with its status."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # unlike a file, a terminal may lack some letters
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    args = sys.argv[1:] if args is None else args
    try:
        with log_to_stderr():
            sys.exit(app(args or ["--help"], prog_name="tinygrad-nlp", standalone_mode=False))
    except InputError as error:
        _fail(str(error), 1)
    except MemoryError:
        _fail("out of memory. Use a smaller model, a smaller batch size or less data.", 1)
    except ModuleNotFoundError as error:  # the lean install leaves libraries out
        _fail(
            f"{error}\nFor the full install, run this in your clone of tinygrad_nlp: pip install .",
            1,
        )
    except OSError as error:
        _fail(f"{error.filename or 'cannot read or write'}: {error.strerror or error}.", 1)
    except typer.TyperException as error:
        message = error.format_message()
        full_stop = "" if message.endswith((".", "?")) else "."
        _fail(f"{message}{full_stop} See --help.", 2)


def _fail(message: str, status: int) -> NoReturn:
    print("Error:", "\n".join(map(printable, message.split("\n", 1))), file=sys.stderr)
    sys.exit(status)
