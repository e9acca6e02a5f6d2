import ast
import textwrap

import pytest

from tinygrad_nlp import exercises


class Student:
    """A folder of solved files, in which answers can be rewritten."""

    def __init__(self, folder, **options):
        self.folder = folder
        exercises.start(folder, **{"solutions": True, **options})

    def answer(self, name, body):
        """Give a function, or a method such as Add.backward, this body."""
        for file in self.folder.glob("*.py"):
            text = file.read_text()
            found = ast.parse(text)
            for part in name.split("."):
                found = next(
                    (n for n in found.body if getattr(n, "name", 0) == part), ast.Module([])
                )
            if found.body:
                lines, first = text.split("\n"), found.body[0]
                new = textwrap.indent(textwrap.dedent(body).strip("\n"), " " * first.col_offset)
                lines[first.lineno - 1 : found.end_lineno] = [new]
                return file.write_text("\n".join(lines))
        raise LookupError(name)

    def edit(self, part, old, new):
        (file,) = self.folder.glob(f"part{part}_*.py")
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new, 1))

    def failures(self, task=None):
        marks = exercises.grade(self.folder, task).marks
        return {mark.name: mark.output for mark in marks if not mark.score}


@pytest.fixture
def student(tmp_path):
    return Student(tmp_path / "my course")
