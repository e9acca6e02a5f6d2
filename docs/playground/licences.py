"""The licences of all that the built playground holds, as one text."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

from runtime import ROOT, numpy_wheel

# Pyodide's npm package has no licence file, so these say where the texts are.
PYODIDE = """\
Pyodide is under the Mozilla Public License 2.0: https://mozilla.org/MPL/2.0/
Its source code is at https://github.com/pyodide/pyodide

It holds Python and its standard library. Copyright (c) 2001 Python Software Foundation; All
Rights Reserved. Their licence, and those of the libraries in them, are at
https://docs.python.org/3/license.html
Here the standard library is packed again, with bytecode added. Its source is unchanged.

It is built with Emscripten, which is under the MIT licence:
https://github.com/emscripten-core/emscripten/blob/main/LICENSE
"""


def notices(fetched: Path, npm_packages: set[str]) -> str:
    """Ours, those of these npm packages, and those in NumPy's wheel."""
    sections = [
        ("tinygrad_nlp", (ROOT / "LICENSE").read_text("utf-8")),
        *(_of_npm_package(fetched / "node_modules" / name) for name in sorted(npm_packages)),
        *_of_wheel(numpy_wheel(fetched)),
    ]
    return "\n\n".join(f"{title}\n{'=' * len(title)}\n\n{text}" for title, text in sections)


def _of_npm_package(folder: Path) -> tuple[str, str]:
    package = json.loads((folder / "package.json").read_text("utf-8"))
    text = PYODIDE if folder.name == "pyodide" else (folder / "LICENSE").read_text("utf-8")
    return f"{package['name']} {package['version']}", text


def _of_wheel(path: Path) -> Iterator[tuple[str, str]]:
    with zipfile.ZipFile(path) as wheel:
        for member in wheel.infolist():
            if ".dist-info/licenses/" in member.filename and not member.is_dir():
                yield member.filename, wheel.read(member).decode()
