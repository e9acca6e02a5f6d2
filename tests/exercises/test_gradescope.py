import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tinygrad_nlp import exercises

pytestmark = pytest.mark.skipif(os.name != "posix", reason="shell scripts: use Linux or macOS")

TEACHERS_FILE = """
def double(x):
    return 2 * x

# Grading
from tinygrad_nlp.exercises import Task

TASKS = [Task("double", lambda rng: {"x": rng.random()})]
"""


@pytest.fixture
def root(cli, write, tmp_path):
    """Gradescope's /autograder, as it is before setup.sh runs."""
    tasks, out = write("it's mine.py", TEACHERS_FILE), tmp_path / "autograder.zip"
    options = "--tasks", tasks, "--seed", 7, "--points", "double=3", "--out", out
    assert "5 autograder points" in cli("exercises", "gradescope", "Add,Mul,double", *options).out
    tasks.unlink()
    root = tmp_path / "auto grader"
    with zipfile.ZipFile(out) as archive:
        for member in archive.infolist():
            os.chmod(archive.extract(member, root / "source"), member.external_attr >> 16)
    shutil.copy(root / "source" / "run_autograder", root)
    (root / "submission").mkdir()
    return root


def run(root):
    env = {"PATH": os.environ["PATH"], "AUTOGRADER_ROOT": str(root)}
    subprocess.run([root / "run_autograder"], env=env, capture_output=True)
    return json.loads((root / "results" / "results.json").read_text())


@pytest.mark.slow
def test_the_zip_grades_in_gradescopes_layout(root, write):
    # setup.sh needs a network, so this Python stands in for the one that it installs.
    python = write("auto grader/source/venv/bin/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"')
    python.chmod(0o755)
    assert "None of the course's files" in run(root)["output"]
    exercises.start(root / "submission" / "course", solutions=True, parts=["part1"])
    write("auto grader/submission/course/it's mine.py", "def double(x):\n    return x + x")
    scores = {test["name"]: test["score"] for test in run(root)["tests"]}
    assert scores == {"Add": 1, "Mul": 1, "double": 3}


def test_there_is_a_result_even_if_the_grader_cannot_start(root):
    assert "did not finish" in run(root)["output"]


def test_the_zip_has_its_scripts_its_seed_and_the_package(root):
    for script in root / "source" / "setup.sh", root / "source" / "run_autograder":
        assert os.access(script, os.X_OK)
        assert b"\r" not in script.read_bytes()
        subprocess.run(["bash", "-n", script], check=True)
    assert json.loads((root / "source" / "options.json").read_text())["seed"] == 7
    assert (root / "source" / "tinygrad_nlp" / "exercises" / "grading.py").is_file()


def test_no_zip_is_written_if_a_teachers_solution_fails(cli, write, tmp_path):
    tasks, out = write("mine.py", TEACHERS_FILE.replace("2 * x", "2 * y")), tmp_path / "a.zip"
    done = cli("exercises", "gradescope", "double", "--tasks", tasks, "--out", out)
    assert "the solution of double fails" in done.error
    assert not out.exists()
