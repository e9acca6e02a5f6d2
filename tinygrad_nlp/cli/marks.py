"""How marks are shown: by part for a student, and as a table of the class for a teacher."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from tinygrad_nlp.cli.output import say
from tinygrad_nlp.data.writing import SHEET_DIGITS, Table
from tinygrad_nlp.exercises import Graded, Mark, Report
from tinygrad_nlp.exercises.syllabus import part_of
from tinygrad_nlp.support.printing import counted, printable

LONGEST_REASON = 200
# A spreadsheet runs the first kind when it opens a CSV, and makes a number or a date of the second.
NOT_KEPT_AS_TEXT = re.compile(r"\s*[-+=@].*|[\d\W]+|[\d.]+[eE][-+]?\d+")
PLAIN_NUMBER = re.compile(rf"[1-9][0-9]{{0,{SHEET_DIGITS - 1}}}")


def print_marks(report: Report, folder: Path, hide_absent: bool) -> None:
    """A line for each part, and for each task of a part that is being worked on."""
    for note in report.notes:
        say(note)
    absent = _absent_files(report.marks)
    if not hide_absent or len(absent) == len(_by_file(report.marks)):
        absent = []
    marks = [mark for mark in report.marks if _file_of(mark) not in absent]
    failed = [mark for mark in marks if mark.status == "failed"]
    next_up = (failed or [mark for mark in marks if mark.status == "to do"])[:1]

    shown = _by_file(marks)
    for file, own in shown.items():
        say(f"{file:<{max(map(len, shown))}}  {_score(own)}")
        is_begun = any(mark.status != "to do" for mark in own)
        is_done = all(mark.status == "passed" for mark in own)
        if (is_begun and not is_done) or any(mark in own for mark in next_up):
            width = max(len(mark.name) for mark in own)
            for mark in own:
                say(f"  {mark.name:<{width}}  {mark.status}")
    say()
    if absent:
        say(f"Parts missing from {folder}, and not counted: {', '.join(map(part_of, absent))}")
    say(f"Score: {_score(marks)}")
    for mark in next_up:
        say()
        say(f"Next: {mark.name}, at {folder / mark.place if folder.is_dir() else mark.place}")
        for line in textwrap.indent(mark.output, "  ").split("\n"):
            say(line)
    if failed[1:]:
        say()
        others = counted(len(failed) - 1, "more task")
        say(f"{others} failed. To see why, add a task's name to the command.")


def class_table(graded: Sequence[Graded], out: Path) -> Table:
    """A row for each hand-in, in the form that suits the file `out`."""
    is_untyped = out.suffix.lower() in (".csv", ".tsv")

    def cell(text: str) -> str:
        text = printable(text)
        is_changed = NOT_KEPT_AS_TEXT.fullmatch(text) and not PLAIN_NUMBER.fullmatch(text)
        return f"'{text}" if is_untyped and is_changed else text

    tasks = [mark.name for mark in graded[0].report.marks]
    rows = [
        [
            cell(each.name),
            *(_number(mark.score) for mark in each.report.marks),
            _number(each.report.score),
            _number(each.report.max_score),
            cell(" | ".join(_reasons(each.report))),
            cell(" ".join(each.look_at)),
        ]
        for each in graded
    ]
    return Table(["hand-in", *tasks, "total", "out of", "notes", "look at"], rows)


def _reasons(report: Report) -> list[str]:
    """Why points are missing, in short."""
    reasons = list(report.notes)
    explained = [mark for mark in report.marks if mark.output]  # or the notes are the reason
    absent = _absent_files(explained)
    blank = [m.name for m in explained if m.status == "to do" and _file_of(m) not in absent]
    if absent:
        reasons.append(f"Missing: {', '.join(absent)}.")
    if blank:
        reasons.append(f"Not done: {', '.join(blank)}.")
    for mark in report.marks:
        if mark.status == "failed":
            why = mark.output.rpartition("Hint: ")[2]
            reasons.append(f"{mark.name}: {textwrap.shorten(why, LONGEST_REASON)}")
    return reasons


def _by_file(marks: Iterable[Mark]) -> dict[str, list[Mark]]:
    parts: dict[str, list[Mark]] = {}
    for mark in marks:
        parts.setdefault(_file_of(mark), []).append(mark)
    return parts


def _file_of(mark: Mark) -> str:
    return re.sub(r":\d+$", "", mark.place)


def _absent_files(marks: Iterable[Mark]) -> list[str]:
    """A blank has a line in its file. A task that is to do, and has no line, has no file."""
    return list(_by_file(m for m in marks if m.status == "to do" and m.place == _file_of(m)))


def _score(marks: Sequence[Mark]) -> str:
    return f"{sum(mark.score for mark in marks):g} of {sum(mark.max_score for mark in marks):g}"


def _number(points: float) -> float:
    """2 and not 2.0, and 0.3 for three times 0.1."""
    return int(points) if points == int(points) else round(points, 9)
