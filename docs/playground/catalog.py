"""What the page offers: examples from the project's files, and the course with its blanks."""

import ast
from pathlib import Path

from tinygrad_nlp.exercises.syllabus import Syllabus

ROOT = Path(__file__).resolve().parents[2]

# The page opens on the first one.
EXAMPLES = {
    "One neuron learns": "examples/pytorch/one_neuron.py",
    "The chain rule": "examples/pytorch/chain_rule.py",
    "Autograd in one file": "examples/micro.py",
    "An embedding is a product": "examples/lessons/04_embedding_is_a_product.py",
    "CBOW classifies reviews": "examples/pytorch/cbow.py",
    "Why a nonlinearity?": "examples/lessons/05_why_nonlinearity.py",
    "An RNN's gradient vanishes": "examples/vanishing_gradients.py",
    "Attention learns where to look": "examples/pytorch/attention.py",
    "A silent mistake": "examples/pytorch/silent_mistake.py",
}


def examples() -> list[dict[str, str]]:
    """Each example's title and code."""
    return [
        {"title": title, "code": (ROOT / path).read_text("utf-8")}
        for title, path in EXAMPLES.items()
    ]


def parts() -> list[dict[str, object]]:
    """Each file of the course, as `exercises start` writes it, with its title and its tasks."""
    syllabus = Syllabus()
    return [
        {
            "file": file,
            "title": _title(blank),
            "blank": blank,
            "tasks": [task.name for task in syllabus.named(file)],
        }
        for file, blank in syllabus.blanks().items()
    ]


def _title(text: str) -> str:
    """Such as "1. Local rules", from the start of the file's docstring."""
    first_line = (ast.get_docstring(ast.parse(text)) or "").splitlines()[0]
    return first_line.removeprefix("Part ").partition(":")[0].partition(",")[0]
