import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
STACK = 450  # in kB. Node gives twice as much, but a browser's worker may not.


@pytest.fixture
def browser_files(unavailable):
    folder = ROOT / "build" / "browser"
    if not (folder / "node_modules" / "pyodide").exists():
        unavailable("Pyodide is not fetched: make build/browser/.fetched")
    return folder


@pytest.fixture
def pyodide(browser_files, unavailable, tmp_path):
    """Runs a script in Pyodide, in the test's folder, and gives what it printed."""
    if not shutil.which("node"):
        unavailable("Pyodide runs under Node: install Node.js 18 or later")

    def run(script, *args):
        command = ["node", f"--stack-size={STACK}", HERE / "python.mjs", script, *args]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
