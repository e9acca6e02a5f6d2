"""export."""

from pathlib import Path
from typing import Annotated

import typer

from tinygrad_nlp.cli.output import log
from tinygrad_nlp.recipes import exporting


def export(
    model: Annotated[str, typer.Argument(metavar="MODEL")],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER")],
) -> None:
    """Write a tuned Hub model into a new folder that the transformers library loads."""
    exporting.export(model, folder)
    log.info(f"Exported to {folder}. Its README.md has the lines that run it in transformers.")
