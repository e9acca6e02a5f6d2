"""Running a script as `python SCRIPT` would, but with `torch` resolving to this package."""

import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

from tinygrad_nlp.compat.aliases import ADVICE, PACKAGE, install
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.nn import Module
from tinygrad_nlp.support.files import PathLike


def run(script: PathLike, args: Sequence[str] = ()) -> int:
    """Returns the exit status, unless the script calls `sys.exit` itself."""
    path = Path(script)
    if not path.is_file():
        raise InputError(f"{script}: no such file. Give the path of a Python script.")
    if path.suffix.lower() == ".ipynb":
        raise InputError(
            f"{script}: in a notebook, call tinygrad_nlp.compat.install() in the first cell."
        )
    install()
    sys.argv = [str(script), *args]
    sys.path.insert(0, str(path.resolve().parent))
    try:
        runpy.run_path(str(script), run_name="__main__")
    except Exception as error:
        if _may_be_unsupported(error):
            error.add_note(f"If PyTorch accepts this, it is not supported by {PACKAGE}: {ADVICE}")
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != str(script):
            frames = frames.tb_next  # the launcher's own frames would only be in the way
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0


def _may_be_unsupported(error: Exception) -> bool:
    if isinstance(error, AttributeError):
        return isinstance(error.obj, Tensor | Module)
    if isinstance(error, ImportError):
        return (error.name or "").startswith(PACKAGE)
    return isinstance(error, TypeError) and "argument" in str(error)
