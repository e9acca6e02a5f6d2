"""Running a script or a notebook in which `import torch` gives this package."""

import importlib
import runpy
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from tinygrad_nlp.compat.aliases import ADVICE, PACKAGE, install
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError, import_extra
from tinygrad_nlp.nn import Module
from tinygrad_nlp.support.files import PathLike


def run(script: PathLike, args: Sequence[str] = ()) -> int:
    """Run a Python script or an .ipynb notebook in which `import torch` gives this package.

    `args` are the script's command-line arguments. A notebook stops at its first error. The
    function returns the exit status, unless the script calls `sys.exit` itself.
    """
    path = Path(script)
    if not path.is_file():
        raise InputError(f"{script}: no such file. Give the path of a Python script or a notebook.")
    if path.suffix.lower() == ".ipynb":
        program = _notebook(script)
    else:
        program = partial(runpy.run_path, str(script), run_name="__main__")
    install()
    sys.argv = [str(script), *args]
    sys.path.insert(0, str(path.resolve().parent))
    try:
        program()
    except Exception as error:
        if _may_be_unsupported(error):
            error.add_note(f"If PyTorch accepts this, it is not supported by {PACKAGE}: {ADVICE}")
        frames = error.__traceback__
        while frames and not _is_of(script, frames.tb_frame.f_code.co_filename):
            frames = frames.tb_next  # the launcher's own frames would only be in the way
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0


def _notebook(path: PathLike) -> Callable[[], object]:
    for library in ("IPython", "nbformat"):
        import_extra(library, "notebooks")
    notebooks = importlib.import_module(f"{PACKAGE}.compat.notebooks")
    return partial(notebooks.run_cells, path, notebooks.code_cells(path))


def _is_of(script: PathLike, file: str) -> bool:
    """Whether `file`, from a traceback, is the script or one of the notebook's cells."""
    return file == str(script) or file.startswith(f"{script}, cell ")


def _may_be_unsupported(error: Exception) -> bool:
    if isinstance(error, AttributeError):
        return isinstance(error.obj, Tensor | Module)
    if isinstance(error, ImportError):
        return (error.name or "").startswith(PACKAGE)
    return isinstance(error, TypeError) and "argument" in str(error)
