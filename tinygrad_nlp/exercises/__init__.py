"""A course in which students build the engine themselves, and its grader."""

from tinygrad_nlp.exercises.bridges import as_module, as_optimizer
from tinygrad_nlp.exercises.checks.ops import op_task
from tinygrad_nlp.exercises.classroom import Graded, grade_class
from tinygrad_nlp.exercises.gradescope import write_autograder
from tinygrad_nlp.exercises.grading import Mark, Report, grade, load, start
from tinygrad_nlp.exercises.task import Task

__all__ = [
    "start", "grade", "Mark", "Report", "Task", "op_task", "load", "as_module", "as_optimizer",
    "grade_class", "Graded", "write_autograder",
]  # fmt: skip
