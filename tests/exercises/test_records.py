"""A teacher's tasks: handed out without their solutions, and beside the course's later parts."""

import json
from collections import Counter

import numpy as np
import pytest

from tinygrad_nlp import exercises
from tinygrad_nlp.exercises.plain_data import from_plain, to_plain
from tinygrad_nlp.exercises.syllabus import Syllabus

SOLUTIONS = """
import numpy as np
from part2_engine import Tensor
from tinygrad_nlp.ops import Op

class Cube(Op):
    def forward(self, x):
        return x**3

    def backward(self, grad, out, x):
        return (grad * 3 * x**2,)

def entropy(p):
    return -np.sum(p * np.log2(p))

def choices(p):
    return 2 ** entropy(p)

def swish(x):
    return x * x.sigmoid()
"""
GRADING = '''
# Grading
from tinygrad_nlp.exercises import Task, op_task

SLIPS = [("np.log2(p)", "np.log(p)", "Count in bits.")]

def shares(rng):
    return {"p": rng.dirichlet([1, 1, 1])}

def by_formula(work, x):
    return x / (1 + np.exp(-x))

def on_a_tensor(work, x):
    return work.swish(work.Tensor(x)).data

def mine(name, slips):
    return Task(name, shares, None, slips, points=2)

TASKS = [
    op_task("Cube", mistakes=[("3 * x**2", "x**2", "Mind the 3.")]),
    mine("entropy", [*SLIPS, ("-np.sum", "np.sum", "A minus is missing.")]),
    Task("choices", shares),
]
TASKS.append(Task("swish", lambda rng: {"x": rng.normal(size=2)}, on_a_tensor, (), by_formula))
'''  # fmt: skip


@pytest.fixture
def folder(tmp_path, write):
    tasks = write("extra.py", SOLUTIONS + GRADING)
    exercises.start(tmp_path / "c", tasks=tasks, parts=[])
    tasks.unlink()
    return tmp_path / "c"


def outputs(folder, answers, **options):
    (folder / "extra.py").write_text(answers)
    marks = exercises.grade(folder, "extra", **{"in_process": True, **options}).marks
    return {mark.name: mark.output for mark in marks if not mark.score}


def test_the_folder_holds_no_solution(folder):
    names = sorted(path.name for path in folder.iterdir())
    assert names == ["extra.checks.json", "extra.py", "part1_rules.py", "part2_engine.py"]
    text = (folder / "extra.checks.json").read_text() + (folder / "extra.py").read_text()
    secrets = ["x**", "log2", "np.sum", "np.exp", "sigmoid", "2 **"]
    assert [code for code in secrets if code in text] == []


def test_a_student_checks_them_with_the_folder_alone(folder):
    assert len(outputs(folder, (folder / "extra.py").read_text())) == 4
    assert outputs(folder, SOLUTIONS, in_process=False) == {}
    wrong = outputs(folder, SOLUTIONS.replace("3 * x**2", "x * x").replace("log2", "log"))
    assert wrong.keys() == {"Cube", "entropy", "choices"}
    assert wrong["Cube"].endswith("Hint: Mind the 3.")
    assert wrong["entropy"].endswith("Hint: Count in bits.")
    assert "It uses your entropy" in wrong["choices"]
    assert outputs(folder, SOLUTIONS.replace("x.sigmoid()", "(")).keys() == {"swish"}


def test_results_keep_the_labels_that_records_in_students_folders_have(folder):
    cube, entropy, *_ = json.loads((folder / "extra.checks.json").read_text())["tasks"]
    labels = {label for _, right in from_plain(cube["key"]) for label in right}
    assert labels == {
        "The output",
        "The gradient of x, for grad = 2",
        "The gradient of x, for grad = -0.7",
        "The gradient of x, for grad = 2, 3, ... in the output's shape",
        "The gradient of x, for grad = -0.7, -1.05, ... in the output's shape",
    }
    assert {label for _, right in from_plain(entropy["key"]) for label in right} == {"The result"}


def test_a_teacher_trusts_no_record(folder, write):
    path = folder / "extra.checks.json"
    path.write_text(path.read_text().replace('"points": 2.0', '"points": 100.0'))
    tasks = write("extra.py", SOLUTIONS + GRADING)
    assert exercises.grade(folder, "entropy", in_process=True).max_score == 100
    assert exercises.grade(folder, "entropy", tasks, in_process=True).max_score == 2
    with pytest.raises(ValueError, match="no task 'entropy'"):
        exercises.grade(folder, "entropy", handed_out=False)
    path.write_text("[]")
    assert "is damaged" in exercises.grade(folder, "Add", in_process=True).notes[0]


def test_a_run_that_needs_the_solution_is_not_handed_out(tmp_path, write):
    tasks = write("extra.py", SOLUTIONS + GRADING.replace("work.swish(", "swish("))
    with pytest.warns(UserWarning, match="students cannot check swish"):
        exercises.start(tmp_path / "c", tasks=tasks)
    assert outputs(tmp_path / "c", SOLUTIONS) == {"swish": "Only your teacher can check this task."}


def test_values_come_back_as_they_were():
    arrays = [np.zeros((0, 2), np.int8), np.float32(0.1), np.array(["é"]), np.array([1j, np.nan])]
    value = {("a", 1): arrays, 2: [{3}, Counter("aab"), b"\xff", None, True, ["list", []]]}
    assert repr(from_plain(json.loads(json.dumps(to_plain(value))))) == repr(value)
    assert (
        from_plain(to_plain(np.random.default_rng(1))).random() == np.random.default_rng(1).random()
    )


def test_a_teacher_may_use_the_names_of_the_later_parts(tmp_path, write):
    course = Syllabus()
    name, file = course.tasks[28].name, course.file_of(course.tasks[-1].name)
    grading = f"from tinygrad_nlp.exercises import Task\nTASKS = [Task('{name}', lambda rng: {{}})]"
    tasks = write(file, f"def {name}():\n    return 1\n# Grading\n{grading}")
    exercises.start(tmp_path / "c", solutions=True, tasks=tasks)
    assert exercises.grade(tmp_path / "c", f"Add,{name}", tasks).score == 2
