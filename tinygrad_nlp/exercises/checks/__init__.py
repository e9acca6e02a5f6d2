"""The checks and the hints for each task, in one file for each part of the course."""

from tinygrad_nlp.exercises.checks import (
    engine,
    finish,
    gpt,
    learning,
    nlp,
    rules,
    text,
    training,
    transformer,
)

PARTS = rules, engine, learning, nlp, finish, text, transformer, training, gpt
TASKS = [task for part in PARTS for task in part.TASKS]
