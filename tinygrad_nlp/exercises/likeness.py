"""The check for copies: files whose answers equal the solution, or another student's answers."""

import ast
from collections import defaultdict
from collections.abc import Collection, Mapping

from tinygrad_nlp.exercises.source import statements
from tinygrad_nlp.exercises.syllabus import Syllabus
from tinygrad_nlp.support.printing import first_few

FEWEST_LINES = 12  # a few short answers are often the same by chance
MOST_NAMED = 3


def likenesses(
    hand_ins: Mapping[str, Mapping[str, str]], syllabus: Syllabus
) -> dict[str, list[str]]:
    """Sentences about each hand-in. `hand_ins` has the text of its files, by the course's names."""
    found: dict[str, list[str]] = {name: [] for name in hand_ins}
    tasks = {task.name for task in syllabus.tasks}
    for file, text in syllabus.blanks().items():
        blanks = _definitions(text, tasks)
        solution = _definitions(syllabus.solved[file], tasks) - blanks
        # A file with few tasks is pointed out too, but only if it is about as long as its solution.
        fewest = min(FEWEST_LINES, max(_new_lines(solution, blanks), FEWEST_LINES // 2))
        owners = defaultdict(list)
        for name, files in hand_ins.items():
            answers = _definitions(files.get(file, ""), tasks) - blanks
            if _new_lines(answers, blanks) >= fewest:
                owners[answers].append(name)
        for answers, names in owners.items():
            for name in names:
                others = [other for other in names if other != name]
                if answers == solution:
                    found[name].append(f"{file} equals the solution.")
                elif answers < solution:
                    found[name].append(f"{file} equals the solution where it is filled in.")
                elif others:
                    found[name].append(f"{file} equals that of {first_few(others, MOST_NAMED)}.")
    return found


def _definitions(text: str, tasks: Collection[str]) -> frozenset[str]:
    """The tasks' code in one layout. Each is read alone, as another may have a syntax error."""
    lines = text.split("\n")
    found = statements(text, "<hand-in>")
    ends = [statement.line - 1 for statement in found[1:]] + [len(lines)]
    return frozenset(
        _plain("\n".join(lines[statement.line - 1 : end]))
        for statement, end in zip(found, ends)
        if statement.defines.intersection(tasks)
    )


def _plain(code: str) -> str:
    """Without comments, docstrings and the writer's spacing."""
    try:
        tree = ast.parse(code)
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
                del node.body[0]
        return ast.unparse(tree)
    except (SyntaxError, ValueError, RecursionError):
        return "".join(code.split())


def _new_lines(answers: Collection[str], blanks: Collection[str]) -> int:
    given = {line for blank in blanks for line in blank.split("\n")}
    return sum(line not in given for answer in answers for line in answer.split("\n"))
