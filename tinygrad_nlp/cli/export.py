"""The `export` command."""

from pathlib import Path
from typing import Annotated

import typer

from tinygrad_nlp.cli.output import log
from tinygrad_nlp.recipes import exporting


def export(
    model: Annotated[
        str,
        typer.Argument(metavar="MODEL", help="A model file from train --out or lm train --out."),
    ],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
) -> None:
    """Export a model for the transformers library. It must be a fine-tuned Hub model."""
    exporting.export(model, folder)
    log.info(f"Exported to {folder}. Its README.md shows how to run it with transformers.")
