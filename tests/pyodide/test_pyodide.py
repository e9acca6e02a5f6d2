"""The package in Pyodide, under Node: 32-bit WebAssembly, with NumPy and no other library."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hatchling.builders.wheel import WheelBuilder

import tinygrad_nlp as torch
from tinygrad_nlp.testing import OP_TABLE

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent.parent
SCRIPTS = Path(__file__).parent / "scripts"


def test_every_rule_agrees_with_finite_differences(pyodide, write):
    script = """
from tinygrad_nlp import testing
for result in testing.check_ops(samples=1):
    print(result.failure and result)
"""
    lines = pyodide(write("check.py", script)).splitlines()
    assert len(lines) > len(OP_TABLE)
    assert set(lines) == {"None"}


def test_calls_give_the_native_dtypes_and_values(pyodide, python, tmp_path):
    def results():
        """Each call's result without its floats, and then all the floats."""
        floats = []
        text = (tmp_path / "results.json").read_text()
        return json.loads(text, parse_float=floats.append, parse_constant=floats.append), floats

    python(SCRIPTS / "results.py")
    native, native_floats = results()
    pyodide(SCRIPTS / "results.py")
    found, floats = results()
    assert native["torch.argmax(x) for [3, 0, 2, 2]"] == {"dtype": "int64", "values": 0}
    assert found == native
    np.testing.assert_allclose(np.array(floats, float), np.array(native_floats, float), 1e-5, 1e-5)


def test_pytorch_programs_give_the_native_losses(pyodide, python, tmp_path):
    shutil.copytree(ROOT / "tests" / "compat" / "programs", tmp_path, dirs_exist_ok=True)
    names = sorted(path.name for path in tmp_path.glob("*.py") if path.stem != "course")
    native = np.array(python(SCRIPTS / "programs.py", *names).out.split(), float)
    found = np.array(pyodide(SCRIPTS / "programs.py", *names).split(), float)
    assert len(native) == 20 * len(names) > 0
    np.testing.assert_allclose(found, native, atol=1e-4, rtol=0)


def test_the_solved_course_gets_full_marks(pyodide, write):
    script = """
from tinygrad_nlp import exercises
exercises.start("course", solutions=True)
report = exercises.grade("course")
print(report.score, report.max_score, [mark for mark in report.marks if mark.status != "passed"])
"""
    score, max_score, failed = pyodide(write("grade.py", script)).split(maxsplit=2)
    assert failed == "[]\n"
    assert float(score) == float(max_score) > 0


def test_wrong_answers_do_not_end_the_python_that_grades_them(pyodide, write):
    script = """
from tinygrad_nlp import exercises
(path,) = (path for path in exercises.start("course", solutions=True) if "part2" in path.name)
solved = path.read_text()
for body in ["while True: pass", "return [loss, *walk_order(loss)]", "return [loss]"]:
    path.write_text(f"{solved}\\ndef walk_order(loss):\\n    {body}\\n")
    print(repr(exercises.grade("course", "walk_order").marks[0].output))
"""
    endless, recursive, wrong = pyodide(write("grade.py", script)).splitlines()
    assert "It was stopped after" in endless
    assert "RecursionError" in recursive
    assert "including the leaves" in wrong


def test_the_tools_work_and_what_cannot_says_so_in_one_line(pyodide, python, tmp_path):
    saving = "torch.save({'ids': torch.arange(6).view(2, 3).T, 'step': 2**40}, 'native.pt')"
    python("-c", f"from tinygrad_nlp import compat; compat.install(); import torch; {saving}")
    lines = pyodide(SCRIPTS / "features.py").splitlines()
    needs = [
        "safetensors", "safetensors", "regex", "tiktoken", "scipy", "scipy", "pygraphviz",
        "huggingface_hub", "processes", "processes",
    ]  # fmt: skip
    assert [line.split(" needs ")[1].split(",")[0].split()[-1] for line in lines] == needs
    assert "<html" in (tmp_path / "page.html").read_text("utf-8")
    checkpoint = torch.load(tmp_path / "browser.pt")
    assert checkpoint["ids"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert (checkpoint["ids"].dtype, checkpoint["step"]) == (torch.int64, 2**40)


def test_micropip_installs_the_wheel(pyodide, browser_files, write, tmp_path):
    next(WheelBuilder(str(ROOT)).build(directory=str(tmp_path)))
    shutil.copy(next(browser_files.glob("micropip-*.whl")), tmp_path)
    script = """
import glob, sys, zipfile
sys.path.remove("/checkout")
zipfile.ZipFile(glob.glob("micropip-*.whl")[0]).extractall("/tmp/micropip")
sys.path.append("/tmp/micropip")
import micropip
await micropip.install("emfs:" + glob.glob("tinygrad_nlp-*.whl")[0])
from tinygrad_nlp import compat
compat.install()
import torch
print("site-packages" in torch.__file__, torch.tensor([1, 2]).dtype, sorted(micropip.list()))
"""
    found = pyodide(write("install.py", script))
    assert found == "True int64 ['numpy', 'tinygrad-nlp']\n"
