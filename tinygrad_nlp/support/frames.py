"""Finding the user's own code in the call stack."""

import os
import sys
from pathlib import Path
from types import FrameType

PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"
INSTALL_FOLDERS = ("site-packages", "dist-packages")


def users_frame() -> FrameType:
    """The innermost call that is not this package's own."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        frame = frame.f_back
    return frame


def installed_package(path: Path) -> Path | None:
    """The folder of the installed package that holds this file, such as site-packages/typer."""
    return next((p for p in [path, *path.parents] if p.parent.name in INSTALL_FOLDERS), None)
