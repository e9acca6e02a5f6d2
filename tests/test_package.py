"""The package as a whole: what importing it costs, and whether it works once installed."""

import shutil
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_importing_loads_numpy_alone(python):
    listing = "import sys, {}; print(*{{name.partition('.')[0] for name in sys.modules}})"
    ours, numpys = (
        set(python("-c", listing.format(name)).out.split())
        for name in ("tinygrad_nlp", "numpy.random")
    )
    assert ours - numpys - sys.stdlib_module_names == {"tinygrad_nlp"}


def test_a_wheel_holds_every_file_and_runs_outside_the_checkout(python, tmp_path):
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    ignore = shutil.ignore_patterns("__pycache__")
    source = shutil.copytree(ROOT / "tinygrad_nlp", tmp_path / "tinygrad_nlp", ignore=ignore)
    files = {path.relative_to(tmp_path).as_posix() for path in source.rglob("*.*")}
    python("-m", "hatchling", "build", "--target", "wheel")
    shutil.rmtree(source)

    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert files <= set(wheel.namelist())
        wheel.extractall(tmp_path)
    done = python("-m", "tinygrad_nlp", "train", "--epochs", 1, "--json")
    assert done.json["best_epoch"] == 1
