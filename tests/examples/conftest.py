import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_here(monkeypatch, tmp_path):
    """Runs an example in this process, and gives its variables."""

    def run(name, *args):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", [name, *map(str, args)])
        return runpy.run_path(str(EXAMPLES / name), run_name="__main__")

    return run
