"""Python in a browser, Pyodide, has NumPy and little else: no processes, threads or sockets."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

IN_BROWSER = sys.platform == "emscripten"


@contextmanager
def importing_for(purpose: str, advice: str = "") -> Iterator[None]:
    """Put this around the import of a library that a browser, or the lean install, lacks."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        raise ModuleNotFoundError(
            f"{purpose} needs the library {library}, which is not installed. {advice}".strip()
        ) from None


def refuse_in_browser(purpose: str, need: str) -> None:
    if IN_BROWSER:
        raise NotImplementedError(
            f"{purpose} needs {need}, which Python in a browser does not have. "
            "Install tinygrad_nlp on a computer for this."
        )
