"""Work is limited and time is not, in a process of its own or in the caller's."""

import os
import random
import subprocess
import sys
import threading

import numpy as np
import pytest

from tinygrad_nlp import exercises
from tinygrad_nlp.exercises import limits
from tinygrad_nlp.exercises.hand_ins import opened
from tinygrad_nlp.exercises.running import Runner
from tinygrad_nlp.exercises.syllabus import Syllabus


def mark_of(student, task="Mul", **options):
    (mark,) = exercises.grade(student.folder, task, **{"in_process": True, **options}).marks
    return mark


@pytest.mark.parametrize(
    "body",
    [
        "while True: pass",
        "while True:\n try:\n  while True: pass\n except BaseException as error:\n  kept = error",
        "try:\n while True: pass\nexcept:\n return a * b",
        "try:\n while True: pass\nfinally:\n while True: pass",
        "import itertools\nsum(1 for _ in itertools.count())",
    ],
)
def test_a_loop_is_stopped_whatever_it_catches(student, monkeypatch, body):
    monkeypatch.setattr(limits, "LINES_FOR_A_SECOND", 1000)
    student.answer("Mul.forward", body)
    output = mark_of(student).output
    assert "after 3,000 lines of Python for one input, at part1_rules.py, line" in output
    assert "may be right but too slow" in output


def test_lines_in_libraries_do_not_count(student, monkeypatch):
    monkeypatch.setattr(limits, "LINES_FOR_A_SECOND", 1000)
    student.answer("Mul.forward", "import copy\ncopy.deepcopy([0] * 1000)\nreturn a * b")
    assert mark_of(student).score == 1


def test_earlier_parts_have_an_allowance_of_their_own(student, write):
    grading = "from tinygrad_nlp.exercises import Task\n"
    grading += "TASKS = [Task('one', lambda rng: {}, seconds=0.001, alone=False)]"
    code = "from part1_rules import Add\ndef one():\n    return Add().forward(0, 1)\n"
    syllabus = Syllabus(write("mine.py", f"{code}# Grading\n{grading}"))
    (student.folder / "mine.py").write_text(code)
    for turns, output in (3000, ""), (5000, "after 8,000 lines of Python for one input, at part1"):
        student.answer("Add.forward", f"for _ in range({turns}):\n    pass\nreturn a + b")
        with opened(student.folder, syllabus) as hand_in:
            result = Runner(syllabus, hand_in, seed=0).run(syllabus.tasks[-1], {})
        assert output in result.output
        assert (result.status == "passed") == (not output)


@pytest.mark.slow
def test_a_walk_that_keeps_a_list_passes(student):
    body = """
    seen, order, stack = [], [], [(loss, False)]
    while stack:
        tensor, is_done = stack.pop()
        if is_done:
            order.append(tensor)
        elif tensor not in seen:
            seen.append(tensor)
            stack += [(tensor, True), *((parent, False) for parent in tensor.parents)]
    return order[::-1]
    """
    student.answer("walk_order", body)
    assert student.failures("walk_order") == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("__import__('time').sleep(1e9)", "waited and did no work, at part6_mine.py, line 2"),
        (
            "sum(__import__('itertools').count())",
            "CPU time for one input, at part6_mine.py, line 2",
        ),
        ("raise KeyboardInterrupt", "ended the whole process"),
    ],
)
def test_what_no_count_of_lines_sees_is_stopped(student, write, body, reason):
    grading = "from tinygrad_nlp.exercises import Task\n"
    grading += "TASKS = [Task('one', lambda rng: {}, seconds=0.01)]"
    tasks = write("part6_mine.py", f"def one():\n    return 1\n# Grading\n{grading}")
    (student.folder / tasks.name).write_text(f"def one():\n    {body}")
    assert reason in mark_of(student, "one", tasks=tasks, in_process=False).output


def test_in_process_leaves_the_callers_state_and_sees_edits(student, monkeypatch):
    def state():
        streams = sys.stdin, sys.stdout, sys.stderr
        draws = random.getstate(), np.random.get_state()[1].tolist()
        return sys.gettrace(), list(sys.path), os.getcwd(), streams, draws, "mine" in sys.modules

    monkeypatch.delattr(subprocess, "run")
    monkeypatch.delattr(threading, "Thread")
    mess = "os.chdir('..'); sys.stdout.close(); sys.path.append('x'); print(np.random.rand())"
    student.answer("Mul.forward", f"import mine, os, sys\n{mess}\nreturn a * b * mine.ONE")
    before = state()
    for one, score in (1, 1), (2, 0):
        (student.folder / "mine.py").write_text(f"ONE = {one}")
        assert mark_of(student).score == score
        assert state() == before
    student.answer("Mul.forward", "raise KeyboardInterrupt")
    with pytest.raises(KeyboardInterrupt):
        mark_of(student)
    assert state() == before


def test_where_no_process_can_start_it_grades_in_this_one(student, monkeypatch):
    def refuse(*_, **__):
        raise OSError("no processes")

    monkeypatch.setattr(subprocess, "run", refuse)
    assert mark_of(student, in_process=None).score == 1
    with pytest.raises(OSError, match="no processes"):
        mark_of(student, in_process=False)


def test_unseeded_draws_and_sets_give_the_same_output_each_time(student, monkeypatch):
    draws = "random.random(), np.random.rand(), np.random.default_rng().random(), hash('a')"
    student.answer("Mul.forward", f"import random\nprint({draws})")
    outputs = set()
    for hash_seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        outputs.add(mark_of(student, in_process=False).output)
    (output,) = outputs
    assert "It printed" in output
