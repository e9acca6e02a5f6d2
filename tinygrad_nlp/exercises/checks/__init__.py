"""How each task is graded, and the mistakes that it knows: one file for each part of the course."""

from tinygrad_nlp.exercises.checks import engine, finish, learning, nlp, rules

TASKS = [*rules.TASKS, *engine.TASKS, *learning.TASKS, *nlp.TASKS, *finish.TASKS]
