"""The command `run`, which runs a PyTorch script or notebook with this package as `torch`."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from tinygrad_nlp import compat
from tinygrad_nlp.cli.options import new_file
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.explain import watch
from tinygrad_nlp.explain.first_pass import saving_first_pass
from tinygrad_nlp.recipes.outputs import check_output

# After SCRIPT, every option belongs to the script.
PASS_OPTIONS_ON = {"allow_interspersed_args": False}
PAGE_START = b"<!doctype html>"


def run(
    script: Annotated[
        Path, typer.Argument(metavar="SCRIPT", help="A .py file or an .ipynb notebook.")
    ],
    args: Annotated[
        list[str] | None, typer.Argument(metavar="ARGS", help="The arguments for the script.")
    ] = None,
    html: Annotated[
        Path | None, new_file("Write a web page that steps through the first backward pass.")
    ] = None,
    diagnose: Annotated[
        bool, typer.Option("--diagnose", help="Report likely mistakes in the training loop.")
    ] = False,
) -> None:
    """Run a PyTorch script or notebook on tinygrad_nlp.

    Put --html and --diagnose before SCRIPT. Everything after SCRIPT is passed to the script.
    """
    with ExitStack() as watchers:
        if diagnose:
            watchers.enter_context(watch())
        if html:
            _check_page(html, script, args or [])
            watchers.enter_context(saving_first_pass(html, script))
        status = compat.run(script, args or [])
    raise typer.Exit(status)


def _check_page(page: Path, script: Path, args: list[str]) -> None:
    """Do not overwrite a file that the script may read: the page may only replace another page."""
    check_output(page, script=script)
    for arg in args:
        if os.path.isfile(name := arg.rpartition("=")[2]):
            check_output(page, **{"script's argument": name})
    if page.is_file() and page.suffix.lower() not in (".html", ".htm"):
        with page.open("rb") as file:
            if file.read(len(PAGE_START)) not in (PAGE_START, b""):
                raise InputError(
                    f"{page}: writing here would replace a file that the script may need. "
                    "Choose a name that ends in .html."
                )
