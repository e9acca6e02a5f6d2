"""exercises start and exercises grade."""

import shlex
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from tinygrad_nlp.cli.options import Json
from tinygrad_nlp.cli.output import print_json, print_table, say
from tinygrad_nlp.support.printing import counted

app = typer.Typer(help="A course: build the engine yourself, and have it graded.")

Folder = Annotated[Path, typer.Argument(metavar="DIR")]
Tasks = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A teacher's file with more tasks.")
]


@app.command()
def start(
    folder: Folder,
    solutions: Annotated[bool, typer.Option("--solutions", help="Write them solved.")] = False,
    tasks: Tasks = None,
) -> None:
    """Write the course's files into DIR, with blanks to fill in. No file is overwritten."""
    from tinygrad_nlp import exercises

    written = exercises.start(folder, solutions, tasks)
    for path in written:
        say(f"Wrote {path}")
    if not written:
        say(f"{folder} has all the files already, and they are left as they are.")
    more = ["--tasks", str(tasks)] if tasks else []
    say(f"To see what to do next: tinygrad-nlp exercises grade {shlex.join([str(folder), *more])}")


@app.command()
def grade(
    folder: Folder,
    task: Annotated[str | None, typer.Argument(metavar="[TASK]", help="By default, all.")] = None,
    tasks: Tasks = None,
    as_json: Json = False,
) -> None:
    """Show which tasks in DIR pass, and explain the first that does not.

    This runs the code in DIR with your rights: it is no sandbox. The solutions are in the package's
    source, which students can read. --json prints Gradescope's results format.
    """
    from tinygrad_nlp import exercises

    report = exercises.grade(folder, task, tasks)
    if as_json:
        print_json(report.to_dict())
        return
    rows = [[mark.name, mark.place, mark.status] for mark in report.marks]
    print_table(["task", "where", ""], rows, left=3)
    say(f"Score: {report.score:g} of {report.max_score:g}")
    failed = [mark for mark in report.marks if mark.status == "failed"]
    for mark in (failed or [mark for mark in report.marks if mark.status == "to do"])[:1]:
        say()
        say(f"Next: {mark.name}, at {folder / mark.place}")
        for line in textwrap.indent(mark.output, "  ").split("\n"):
            say(line)
    if failed[1:]:
        say()
        say(f"{counted(len(failed) - 1, 'more task')} failed. Add a task's name to see why.")
