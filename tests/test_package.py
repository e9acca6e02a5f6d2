"""The package as a whole: what importing it costs, and whether it works once installed."""

import ast
import graphlib
import os
import re
import shutil
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
import yaml

import tinygrad_nlp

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


# The standard library and NumPy import, and every other library looks as if it were not installed.
HIDING_LIBRARIES = """
import sys
from importlib.machinery import PathFinder

class OnlyNumPy(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        first = name.partition(".")[0]
        if first in {"numpy", "tinygrad_nlp", *sys.stdlib_module_names} or "sysconfig" in first:
            return super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = OnlyNumPy
"""

USING_THE_CORE = """
import importlib, pkgutil, sys
import tinygrad_nlp as torch
from tinygrad_nlp import exercises, explain, nn, testing

for folder in "ops engine nn optim autograd testing explain exercises".split():
    package = importlib.import_module(f"tinygrad_nlp.{folder}")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)

words = nn.Embedding(500, 64, sparse=True)
model = nn.Sequential(nn.EmbeddingBag(500, 64), nn.GELU(), nn.Linear(64, 2))
nn.init.trunc_normal_(model[2].weight)
optimizer = torch.optim.SGD([*model.parameters(), words.weight], lr=0.1)
ids = torch.randint(500, (40, 20))
with explain.watch():
    with explain.recording():
        loss = nn.functional.cross_entropy(model(ids), ids[:, 0] % 2) + words(ids).erf().mean()
    explain.save_html(loss, "page.html")
    explain.diagnose(model, loss)
    assert list(explain.backward_steps(loss))
    optimizer.step()
assert not [result for result in testing.check_ops(samples=1) if result.failure]
exercises.start("course", solutions=True)
assert all(mark.status == "passed" for mark in exercises.grade("course").marks)
assert "scipy" not in sys.modules
"""


def test_the_core_and_the_teaching_tools_run_on_numpy_alone(python, write):
    site = write("site/sitecustomize.py", HIDING_LIBRARIES).parent  # the grader's process too
    env = {"PYTHONPATH": os.pathsep.join([str(site), str(ROOT)])}
    assert "No module named" in python("-c", "import scipy", env=env, check=False).err
    python("-c", USING_THE_CORE, env=env)


def left_out_of_the_lean_install():
    """The names by which Python imports them. typer brings rich."""
    manual = (ROOT / "docs" / "install.md").read_text("utf-8")
    lean = {"rich", *re.search(r"^pip install (numpy .+)", manual, re.M)[1].split()}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    left_out = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]} - lean
    owners = metadata.packages_distributions()
    return [name for name in owners if owners[name][0].lower().replace("_", "-") in left_out]


def test_the_lean_install_runs_the_course_and_names_what_it_lacks(python, write):
    hiding = f"import sys\nsys.modules.update(dict.fromkeys({left_out_of_the_lean_install()}))"
    site = write("site/sitecustomize.py", hiding).parent
    env = {"PYTHONPATH": os.pathsep.join([str(site), str(ROOT)])}

    def command(*args, **options):
        return python("-m", "tinygrad_nlp", *args, env=env, **options)

    command("exercises", "start", "class/one", "--solutions")
    command("exercises", "grade-class", "class", "Mul", "--out", "marks.csv")
    assert command("exercises", "grade", "class/one", "Mul", "--json").json["score"] == 1
    script = write("script.py", "import torch\ntorch.set_num_threads(1)\ntorch.randn(9999).erf()")
    command("run", script)
    command("run", "--diagnose", "--html", "page.html", ROOT / "examples" / "pytorch" / "cbow.py")
    message = command("train", check=False).error
    assert "scipy" in message
    assert "pip install ." in message


def test_the_citation_and_the_manual_name_this_version():
    version = tinygrad_nlp.__version__
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["version"] == version
    assert f"## Version {version}\n" in (ROOT / "docs" / "changes.md").read_text("utf-8")
    manual = (ROOT / "docs" / "install.md").read_text("utf-8")
    assert set(re.findall(r"tinygrad_nlp-([\d.]+)-py3", manual)) == {version}


@pytest.mark.parametrize("folder", ["data", "metrics", "recipes", "hub", "models", "text", "cli"])
def test_no_modules_import_each_other(folder):
    """An import inside a function counts too, and so does one that is only for type checking."""
    files = {}
    for file in (ROOT / "tinygrad_nlp" / folder).rglob("*.py"):
        name = ".".join(file.relative_to(ROOT).with_suffix("").parts)
        files[name.removesuffix(".__init__")] = file

    def imported_by(file):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in files else node.module

    imports = {name: set(imported_by(file)) for name, file in files.items()}
    assert set(files) <= set(graphlib.TopologicalSorter(imports).static_order())  # or CycleError
