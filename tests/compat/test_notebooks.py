"""`run lesson.ipynb`, and the Pythons that a notebook starts."""

import json
import sys

import pytest

TRAINING = [
    "import torch\nfrom torch import nn\ntorch.manual_seed(0)",
    "model = nn.Linear(3, 2)\noptimizer = torch.optim.SGD(model.parameters(), lr=0.1)",
    "for step in range(30):\n"
    "    scores = model(torch.randn(8, 3))\n"
    "    loss = nn.functional.cross_entropy(scores, torch.randint(2, (8,)))\n"
    "    loss.backward()\n"
    "    optimizer.step()",
]


def notebook(*sources, tags=()):
    cells = [{"cell_type": "markdown", "source": "# A lesson", "metadata": {}}]
    for source in ["", *sources]:
        lines = source.splitlines(keepends=True)
        cells.append({"cell_type": "code", "source": lines, "metadata": {"tags": list(tags)}})
        cells[-1] |= {"outputs": [], "execution_count": None}
    return json.dumps({"nbformat": 4, "nbformat_minor": 2, "metadata": {}, "cells": cells})


@pytest.fixture
def run_file(python, write):
    def run(content, *options):
        path = write("week 1/lesson.ipynb", content)
        before = path.read_bytes()
        done = python("-m", "tinygrad_nlp", "run", *options, "week 1/lesson.ipynb", check=False)
        assert path.read_bytes() == before
        return done

    return run


def test_cells_run_in_the_notebooks_folder_with_magics(run_file, write):
    write("week 1/words.txt", "three little words")
    write("week 1/helper.py", "import torch\nONE = torch.ones(1)")
    cells = [
        "%matplotlib inline\nimport matplotlib.pyplot as plt, helper, torch",
        "%%time\nprint(open('words.txt').read(), torch.__name__)",
        "plt.plot([1, 2])\nplt.show()",
        "helper.ONE * 2",
    ]
    done = run_file(b"\xef\xbb\xbf" + notebook(*cells).encode())
    assert (done.status, done.err) == (0, "")
    assert "three little words tinygrad_nlp" in done.out
    assert "Out[4]: tensor([2.])" in done.out


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("x = 1\nx / 0", "ZeroDivisionError"),
        ("%%time\n1 / 0", "ZeroDivisionError"),
        ("x = (", "SyntaxError"),
        ("if 1:\nx = 1", "IndentationError"),
        ("%no_such_magic", "no_such_magic"),
    ],
)
def test_the_first_error_stops_the_run_and_names_its_cell(run_file, source, error):
    done = run_file(notebook("print('first')", source, "print('third')"))
    assert (done.status, done.out.split()[0]) == (1, "first")
    assert "third" not in done.out
    assert 'lesson.ipynb, cell 2", line' in done.err
    assert error in done.err
    assert "launcher.py" not in done.err


def test_a_cell_that_is_meant_to_fail_does_not_stop_the_run(run_file):
    done = run_file(notebook("1 / 0", "print('second')", tags=["raises-exception"]))
    assert (done.status, done.out) == (0, "ZeroDivisionError: division by zero\nsecond\n")


def test_exit_ends_the_run_with_its_status(run_file):
    done = run_file(notebook("import sys; sys.exit(3)", "print('second')"))
    assert (done.status, done.out, done.err) == (3, "", "")


def test_the_page_and_the_watcher_name_cells(run_file, tmp_path):
    done = run_file(notebook(*TRAINING), "--diagnose", "--html", "page.html")
    assert done.status == 0
    assert "lesson.ipynb, cell 3" in done.err
    assert "zero_grad" in done.err
    assert "lesson.ipynb, cell 3:2: scores = model(" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("content", ["<!DOCTYPE html>", "[]", "{}", '{"nbformat": 4}', b"\xff\xfe"])
def test_a_file_that_is_no_notebook_is_a_clear_error(run_file, content):
    assert "not a Jupyter notebook" in run_file(content).error


def test_a_python_that_a_notebook_starts_gets_this_engine(python, write):
    write("train.py", "import torch.nn as nn\nprint(nn.__name__)")
    source = (
        "import subprocess, sys, tinygrad_nlp.compat; tinygrad_nlp.compat.install()\n"
        f"subprocess.run([{sys.executable!r}, *sys.argv[1:], 'train.py'])"
    )
    assert python("-c", source).out.strip() == "tinygrad_nlp.nn"
    assert "cannot import it. Install it there" in python("-c", source, "-S").err  # no packages
