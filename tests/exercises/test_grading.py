"""The two commands, and what the grader makes of a folder that is in a mess."""

import re
from pathlib import Path

import pytest

from tinygrad_nlp import exercises
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.exercises.syllabus import Syllabus

TEACHING = Path(__file__).parents[2] / "docs" / "teaching.md"
FILES, TASKS = len(Syllabus().solved), len(Syllabus().tasks)
FIRST_HALF = "part1,part2,part3,part4,part5"


def test_blanks_score_zero_and_hold_no_answer(cli, tmp_path):
    assert cli("exercises", "start", tmp_path / "new" / "course").status == 0
    blanks = {file.name: file.read_text() for file in (tmp_path / "new" / "course").iterdir()}
    assert len(blanks) == FILES
    assert "np.add.at(" not in blanks["part1_rules.py"]
    assert "return (grad / x,)" in blanks["part1_rules.py"]  # the pattern is given
    said = cli("exercises", "grade", tmp_path / "new" / "course").out
    assert said.count(".py  ") == FILES
    assert f"Score: 0 of {TASKS}\n\nNext: Add, at " in said


def test_solutions_get_full_marks_in_gradescopes_format(cli, tmp_path):
    cli("exercises", "start", tmp_path, "--solutions")
    results = cli("exercises", "grade", tmp_path, "--json").json
    assert results["score"] == len(results["tests"]) == TASKS
    assert results["tests"][0] == {"name": "Add", "score": 1, "max_score": 1, "output": ""}
    assert len(list(tmp_path.iterdir())) == FILES  # no __pycache__
    table = TEACHING.read_text().partition("## A syllabus")[2]
    assert [test["name"] for test in results["tests"] if f"`{test['name']}`" not in table] == []


def test_every_worked_example_is_right(student, python):
    files = sorted(student.folder.glob("*.py"))
    assert python("-m", "doctest", "-v", *files).out.count(" tests in part") >= TASKS


def test_the_finish_trains_on_a_users_file(student, python, write):
    rows = [f"{word} number {n},{word}" for n in range(300) for word in ("red", "green", "blue")]
    script = student.folder / "part5_finish.py"
    data = write("colours.csv", "\n".join(["text,label", *rows]))
    assert "test accuracy: 100.00%" in python(script, data).out
    assert python(script, "missing.csv", check=False).error


def test_start_keeps_what_is_there(cli, student):
    (student.folder / "part2_engine.py").write_text("mine")
    (student.folder / "part3_learning.py").unlink()
    assert cli("exercises", "start", student.folder).out.count("Wrote") == 1
    assert (student.folder / "part2_engine.py").read_text() == "mine"


def test_wrong_names_get_a_clear_error(cli, student, tmp_path):
    assert "exercises start" in cli("exercises", "grade", tmp_path / "nowhere").error
    assert "Add, Mul" in cli("exercises", "grade", student.folder, "Div").error
    assert "is a file" in cli("exercises", "start", student.folder / "part1_rules.py").error
    assert "1 of 1" in cli("exercises", "grade", student.folder, "cross-entropy").out


@pytest.mark.slow
def test_each_accident_costs_only_what_it_touches(student):
    student.answer("Sigmoid.forward", "import os\nos._exit(0)")
    student.answer("Tanh.forward", "print('\\x1b[2J', x.shape)\nreturn x.nope")
    student.answer("Mul.forward", "print('{' * 10**5)\nreturn a * b")
    student.answer("Transpose.forward", "import sys\nsys.exit(0)")
    student.answer("rnn_cell", "while True:\n    print(x)")
    student.answer("attention", "return input()")
    student.answer("perplexity", "return (1 +")
    student.edit(3, "class SGD(Optimizer):", "class SGD(Optimizer)")
    student.edit(2, "\n    return grad\n", '\nreturn grad\nx = """\n')
    student.edit(1, "class Add", "x = 1 / 0\nwhile True: pass\nimport numpi\nprint 'hi'\nclass Add")
    failures = student.failures(FIRST_HALF)
    expected = {
        "Transpose": "SystemExit",
        "Sigmoid": "ended the whole process",
        "Tanh": "return x.nope",
        "numerical_gradient": "'return' outside function",
        "SGD": "expected ':'",
        "rnn_cell": "lines of Python for one input, at part4_nlp.py, line",
        "attention": "EOFError",
        "perplexity": "never closed",
    }
    assert failures.keys() == expected.keys()  # the finish uses none of them
    assert [name for name in expected if expected[name] not in failures[name]] == []
    assert "It printed:\n    \x1b[2J (1,)" in failures["Tanh"]


def test_what_an_answer_prints_stays_text(cli, student):
    student.answer("Tanh.forward", "print('\\x1b[2J')")
    assert "\\x1b[2J" in cli("exercises", "grade", student.folder, "tanh").out


@pytest.mark.slow
def test_only_the_finish_depends_on_other_tasks(student):
    student.answer("Gather.backward", "return (0 * table,)")
    student.edit(2, "apply(Add(), self, other)", "None")  # given code
    failures = student.failures("Gather,part5,train_gpt")
    assert failures.keys() == {"Gather", "train_classifier", "train_gpt"}
    assert failures["train_classifier"] == "It uses your Gather, which does not pass yet."


def test_a_missing_file_costs_its_own_tasks(student):
    (student.folder / "part5_finish.py").unlink()
    (mark,) = exercises.grade(student.folder, "train_step").marks
    assert (mark.status, mark.score) == ("to do", 0)
    assert "part5_finish.py is not in the hand-in" in mark.output


def test_helpers_imports_and_windows_files_work(student):
    (student.folder / "mine.py").write_text("def one():\n    return 1")
    (student.folder / "json.py").write_text("raise SystemExit")
    student.answer("Tanh.backward", "return (grad * slope(out),)")
    student.answer("rnn_cell", "return squash(x @ w_x + h @ w_h + bias)")
    helpers = "from mine import one\nTWO = [\n2][0]\ndef slope(y):\n\treturn one() - y**TWO\n"
    student.edit(1, "class Add", f"{helpers}squash = lambda t: t.tanh()  # café\nclass Add")
    student.edit(4, "PAD, UNK =", "from part1_rules import squash\nPAD, UNK =")
    for file, encoding in ("part1_rules.py", "cp1252"), ("part4_nlp.py", "utf-8-sig"):
        text = (student.folder / file).read_text()
        (student.folder / file).write_text(text, encoding, newline="\r\n")
    assert student.failures("Tanh") == student.failures("rnn_cell") == {}


@pytest.mark.slow
def test_the_packages_own_version_earns_nothing(student):
    student.answer("Softmax.forward", "return torch.tensor(x).softmax(-1).numpy()")
    student.answer("ReLU.forward", "return ops.activations.ReLU().forward(x)")
    student.answer("unbroadcast", "return solved.unbroadcast(grad, shape)")
    student.answer("backward", "loss.backward()")
    student.edit(3, "import numpy as np", "import numpy as np, tinygrad_nlp as torch")
    student.edit(
        2,
        "class Tensor",
        "import tinygrad_nlp.exercises.course.part2_engine as solved\nclass Tensor",
    )
    student.edit(
        1, "class Add(Op):", "from tinygrad_nlp import ops\nAdd = ops.arithmetic.Add\nclass Old:"
    )
    student.edit(1, "class Mul(Op):", "class Mul(ops.arithmetic.Mul): pass\nclass Older:")
    failures = student.failures(FIRST_HALF)
    borrowed = {name for name, output in failures.items() if "gets no points" in output}
    assert borrowed == {"Add", "Mul", "ReLU", "unbroadcast", "Softmax"}
    assert "RecursionError" in failures["backward"]


@pytest.fixture
def teachers_file(write):
    (code,) = re.findall(r"```python\n(import numpy.*?)```", TEACHING.read_text(), re.DOTALL)
    return write("part6_mine.py", code)


@pytest.mark.slow
def test_the_manuals_tasks_of_ones_own(cli, teachers_file, tmp_path):
    def grade(*task):
        args = "exercises", "grade", tmp_path / "c", *task, "--tasks", teachers_file, "--json"
        return cli(*args).json["tests"]

    cli("exercises", "start", tmp_path / "c", "--tasks", teachers_file)
    handout = tmp_path / "c" / "part6_mine.py"
    assert handout.read_text().count("raise NotImplementedError") == 3
    assert "TASKS" not in handout.read_text()
    assert [(t["score"], t["max_score"]) for t in grade("part6_mine")] == [(0, 1), (0, 2)]

    handout.write_text(teachers_file.read_text().replace("grad * 2 * x", "x * grad"))
    assert grade("Square")[0]["output"].endswith("Hint: The derivative of x^2 is 2x.")
    assert grade("entropy")[0]["score"] == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("# Grading", "", "a line '# Grading'"),
        ('Task("entropy"', 'Task("entropi"', "entropi must be a function"),
        ('op_task("Square"', 'op_task("Add"', "that the course does not use"),
        ('("2 * x"', '("3 * x"', "which is not in its solution"),
        ("TASKS =", "TASKS", "cannot read its TASKS"),
        ("np.log2", "np.log3", "the solution of entropy fails"),
    ],
)
def test_a_teachers_fault_is_an_error_and_costs_no_marks(student, teachers_file, old, new, message):
    teachers_file.write_text(teachers_file.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        exercises.grade(student.folder, "entropy", teachers_file)


def test_parts_are_handed_out_with_what_they_import_and_graded_alone(tmp_path):
    written = exercises.start(tmp_path, solutions=True, parts=["part2"])
    assert [path.name for path in written] == ["part1_rules.py", "part2_engine.py"]
    points = {"backward": 5, "part2": 2}
    report = exercises.grade(tmp_path, "part2, Add", points=points, in_process=True)
    assert [mark.score for mark in report.marks] == [1, 2, 2, 5, 2]
    assert exercises.load(tmp_path).Tensor(2.0).shape == ()
    assert not hasattr(exercises.load(tmp_path), "Adam")


@pytest.mark.parametrize(
    "options", [{"seed": -1}, {"points": {"Div": 1}}, {"points": {"Add": float("nan")}}]
)
def test_a_wrong_seed_or_wrong_points_are_an_error(student, options):
    with pytest.raises(InputError, match=r"0 or more|there is no task"):
        exercises.grade(student.folder, **options)


def test_a_seed_draws_other_inputs(student):
    student.answer("Mul.forward", "return a + b")
    reports = [exercises.grade(student.folder, "Mul", seed=seed) for seed in (0, 1)]
    assert reports[0].marks[0].output != reports[1].marks[0].output
