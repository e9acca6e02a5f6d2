"""Pyodide, NumPy and the package, cut down to what a page needs and compiled ahead."""

import io
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PACKAGE = ROOT / "tinygrad_nlp"

# NumPy's tests, type stubs, and tools for compilers.
UNUSED_IN_NUMPY = re.compile(r"/(tests|f2py|include|_examples|_pyinstaller)/|\.(pyi|pxd|a)$")
# The commands and the recipes need libraries, processes or downloads that a page does not have.
UNUSED_IN_PACKAGE = re.compile(r"__pycache__|^(cli|hub|recipes/(?!__init__|progress)|__main__)")


def files(fetched: Path, scratch: Path) -> dict[str, bytes]:
    """The files that worker/main.js starts Python from, by name."""
    pyodide = fetched / "node_modules" / "pyodide"
    standard, packages = scratch / "standard", scratch / "packages"
    shutil.unpack_archive(pyodide / "python_stdlib.zip", standard)
    with zipfile.ZipFile(numpy_wheel(fetched)) as wheel:
        used = [name for name in wheel.namelist() if not UNUSED_IN_NUMPY.search(name)]
        wheel.extractall(packages, used)
    shutil.copytree(PACKAGE, packages / PACKAGE.name, ignore=_unused)
    shutil.copy(HERE / "worker" / "bridge.py", packages)
    subprocess.run(["node", HERE / "precompile.mjs", pyodide, standard, packages], check=True)
    return {
        "pyodide.asm.wasm": (pyodide / "pyodide.asm.wasm").read_bytes(),
        "pyodide-lock.json": (pyodide / "pyodide-lock.json").read_bytes(),
        "python_stdlib.zip": _zipped(standard),
        "packages.zip": _zipped(packages),
    }


def numpy_wheel(fetched: Path) -> Path:
    """The wheel that was built for Pyodide."""
    (wheel,) = fetched.glob("numpy-*.whl")
    return wheel


def _unused(folder: str, names: list[str]) -> list[str]:
    inside = Path(folder).relative_to(PACKAGE)
    return [name for name in names if UNUSED_IN_PACKAGE.search((inside / name).as_posix())]


def _zipped(folder: Path) -> bytes:
    """With no compression, since the download is compressed as a whole. And with no dates."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                name = path.relative_to(folder).as_posix()
                archive.writestr(zipfile.ZipInfo(name), path.read_bytes())
    return buffer.getvalue()
