"""Decides which frames of the call stack are the user's code, and not a library's or Python's."""

import functools
import inspect
import os
from pathlib import Path
from types import FrameType

from tinygrad_nlp.support.frames import PACKAGE, installed_package

STANDARD_LIBRARY = Path(inspect.__file__).resolve().parent  # in a browser, a zip file
COMMANDS = f"{PACKAGE}cli{os.sep}"
MODELS = f"{PACKAGE}models{os.sep}"


def program_frames() -> list[FrameType]:
    """The calls that led here, the innermost first, but not what started one of our commands."""
    frames = []
    frame = inspect.currentframe()
    while (frame := frame and frame.f_back) and not frame.f_code.co_filename.startswith(COMMANDS):
        frames.append(frame)
    return frames


@functools.lru_cache(maxsize=1024)
def is_users_file(file: str, program: str) -> bool:
    """`program` is the file that asked for the recording. Its package counts, even if installed.

    Our models count too, since they are written as a user's would be.
    """
    if file.startswith(PACKAGE):
        return file.startswith(MODELS)
    path = Path(file).resolve()
    if package := installed_package(path):
        return package == installed_package(Path(program).resolve())
    is_pythons = file.startswith("<frozen ") or STANDARD_LIBRARY in path.parents
    return not is_pythons
