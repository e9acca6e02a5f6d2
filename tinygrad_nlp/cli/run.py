"""run."""

from pathlib import Path
from typing import Annotated

import typer

from tinygrad_nlp import compat

# After SCRIPT, every option belongs to the script.
PASS_OPTIONS_ON = {"allow_interspersed_args": False}


def run(
    script: Annotated[Path, typer.Argument(metavar="SCRIPT")],
    args: Annotated[list[str] | None, typer.Argument(metavar="[ARGS]...")] = None,
) -> None:
    """Run a script that was written for PyTorch on this engine."""
    raise typer.Exit(compat.run(script, args or []))
