"""Running the cells of a notebook in this process, from top to bottom. IPython does the work."""

import contextlib
import os
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.files import PathLike


def code_cells(path: PathLike) -> list[Any]:
    """The cells that Jupyter's "Run All" would give a number."""
    try:
        text = Path(path).read_text("utf-8-sig")
        cells = nbformat.convert(nbformat.reader.reads(text), 4).cells
        return [cell for cell in cells if cell.cell_type == "code" and cell.source.strip()]
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError) as error:
        raise InputError(
            f"{path}: this is not a Jupyter notebook. If it came from a web page, download the "
            "raw file."
        ) from error


def run_cells(path: PathLike, cells: list[Any]) -> None:
    """Run the cells in the notebook's folder, as Jupyter does, and raise the first error."""
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")  # no windows
    warnings.filterwarnings("ignore", "To exit: use")  # IPython's answer to sys.exit
    with TemporaryDirectory() as profile, contextlib.chdir(Path(path).parent):
        settings = Config({"HistoryManager": {"enabled": False}})
        shell: Any = _Shell.instance(config=settings, ipython_dir=profile, compiler_class=_Compiler)
        for number, cell in enumerate(cells, start=1):
            _Compiler.cell_name = f"{path}, cell {number}"
            shell.error = None
            shell.run_cell(cell.source, store_history=True)
            sys.stdout.flush()
            if shell.error is None:
                continue
            if "raises-exception" not in cell.metadata.get("tags", []):  # Jupyter's own mark
                raise shell.error
            print(f"{type(shell.error).__name__}: {shell.error}")


class _Compiler(CachingCompiler):
    cell_name = ""

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        """The name that tracebacks, `--html` and `--diagnose` show instead of a file name."""
        return self.cell_name


class _Shell(InteractiveShell):
    error: BaseException | None = None

    def enable_gui(self, gui: str | None = None) -> None:
        """`%matplotlib inline` calls this. There is no window to keep alive."""

    def showtraceback(self, *args: Any, **kwargs: Any) -> None:
        """Keep the error for the caller, which shows it as Python would."""
        self.error = sys.exception()

    showsyntaxerror = showindentationerror = showtraceback
