"""run."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from tinygrad_nlp import compat
from tinygrad_nlp.cli.options import new_file
from tinygrad_nlp.explain import watch
from tinygrad_nlp.explain.first_pass import saving_first_pass
from tinygrad_nlp.support.files import check_distinct

# After SCRIPT, every option belongs to the script.
PASS_OPTIONS_ON = {"allow_interspersed_args": False}


def run(
    script: Annotated[Path, typer.Argument(metavar="SCRIPT")],
    args: Annotated[list[str] | None, typer.Argument(metavar="[ARGS]...")] = None,
    html: Annotated[
        Path | None, new_file("Write a page that steps through the first backward pass.")
    ] = None,
    diagnose: Annotated[
        bool, typer.Option("--diagnose", help="Name likely mistakes in the training loop.")
    ] = False,
) -> None:
    """Run a script that was written for PyTorch on this engine. Options go before SCRIPT."""
    with ExitStack() as watchers:
        if diagnose:
            watchers.enter_context(watch())
        if html:
            check_distinct(html, script, "the script")
            watchers.enter_context(
                saving_first_pass(html, f"The first backward pass of {script.name}")
            )
        status = compat.run(script, args or [])
    raise typer.Exit(status)
