"""The `exercises` commands: `start`, `grade`, `grade-class` and `gradescope`."""

import os
import shlex
import subprocess
import warnings
from pathlib import Path
from typing import Annotated

import typer

from tinygrad_nlp.cli.options import Json, new_file
from tinygrad_nlp.cli.output import log, print_json, say
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.files import user_path
from tinygrad_nlp.support.printing import counted

app = typer.Typer(help="A graded course: build an autograd engine yourself.")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder for the course's files.")]
HandIn = Annotated[
    Path, typer.Argument(metavar="DIR", help="The folder with the answers, or a zip of it.")
]
Chosen = Annotated[
    str | None,
    typer.Argument(
        metavar="TASK",
        help="A task, a part such as part2, or a comma-separated list. By default, all.",
    ),
]
Tasks = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A teacher's Python file with extra tasks.")
]
Seed = Annotated[
    int, typer.Option(help="The seed of the random inputs that answers are tested on.")
]
Points = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=N,...", help="Points for a task, or for each task of a part: part1=2,Mul=5."
    ),
]


@app.command()
def start(
    folder: Folder,
    solutions: Annotated[
        bool, typer.Option("--solutions", help="Write the solutions instead of blanks.")
    ] = False,
    tasks: Tasks = None,
    parts: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PART,...",
            help="Write only these parts, such as part1,part2, and those that they import from.",
        ),
    ] = None,
) -> None:
    """Write the course's files into DIR, with blanks to fill in. No file is overwritten."""
    from tinygrad_nlp import exercises

    chosen = ",".join(parts).split(",") if parts else None
    with warnings.catch_warnings(record=True) as caught:
        written = exercises.start(folder, solutions, tasks, parts=chosen)
    for warning in caught:
        log.warning(warning.message)
    for path in written:
        say(f"Wrote {path}")
    if not written:
        say(f"{folder} already has all the files. Nothing was changed.")
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join  # Windows quotes differently
    say(f"To see what to do next: tinygrad-nlp exercises grade {join([folder.as_posix()])}")


@app.command()
def grade(
    folder: HandIn,
    task: Chosen = None,
    tasks: Tasks = None,
    seed: Seed = 0,
    points: Points = None,
    handed_out: Annotated[
        bool,
        typer.Option(help="Also grade a teacher's tasks, using the .checks.json files in DIR."),
    ] = True,
    as_json: Json = False,
) -> None:
    """Grade the answers in DIR. It explains the first task that does not pass.

    This runs the code in DIR with your permissions. It is not a sandbox. Students can read the
    solutions in the package's source. --json prints the result in Gradescope's format, even if DIR
    cannot be graded.
    """
    from tinygrad_nlp import exercises
    from tinygrad_nlp.cli.marks import print_marks
    from tinygrad_nlp.exercises.classroom import because, no_marks

    worth = _parse_points(points)
    try:
        report = exercises.grade(
            folder, task, tasks, seed=seed, points=worth, handed_out=handed_out
        )
    except Exception as error:
        if not as_json:
            raise
        report = because(no_marks(task, tasks, seed=seed, points=worth), error)
    if as_json:
        print_json(report.to_dict())
    else:
        print_marks(report, folder, hide_absent=task is None)


@app.command()
def grade_class(
    hand_ins: Annotated[
        Path,
        typer.Argument(
            metavar="HAND_INS", help="A folder or a zip, with a folder or a zip for each student."
        ),
    ],
    task: Chosen = None,
    out: Annotated[
        Path | None, new_file("The table to write: .csv or .xlsx. By default, grades.csv.")
    ] = None,
    tasks: Tasks = None,
    seed: Seed = 0,
    points: Points = None,
    jobs: Annotated[
        int | None,
        typer.Option(help="How many hand-ins to grade at a time. By default, one per CPU core."),
    ] = None,
) -> None:
    """Grade a whole class. The table has a row for each student and a column for each task.

    This runs the students' code with your permissions. It is not a sandbox.
    """
    from tinygrad_nlp import exercises
    from tinygrad_nlp.cli.marks import class_table
    from tinygrad_nlp.data.writing import check_table, write_table
    from tinygrad_nlp.recipes.outputs import check_output

    out = user_path(out or "grades.csv")
    check_table(out)
    check_output(out, data=hand_ins, tasks=tasks)
    graded = exercises.grade_class(
        hand_ins, task, tasks, seed=seed, points=_parse_points(points), jobs=jobs, progress=True
    )
    write_table(out, class_table(graded, out))
    scores = [each.report.score for each in graded]
    say(f"Wrote {out}: {counted(len(graded), 'hand-in')}.")
    say(f"Mean score: {sum(scores) / len(scores):.1f} of {graded[0].report.max_score:g}")
    if 0 in scores:
        say(f"Hand-ins with no points: {scores.count(0)}. The column 'notes' says why.")
    if alike := sum(bool(each.look_at) for each in graded):
        say(
            f"Hand-ins with the same answers as the solution or another student: {alike}. "
            "See the column 'look at'. It is a hint, and not proof of copying."
        )


@app.command()
def gradescope(
    task: Chosen = None,
    out: Annotated[Path | None, new_file("The zip to write. By default, autograder.zip.")] = None,
    tasks: Tasks = None,
    seed: Seed = 0,
    points: Points = None,
) -> None:
    """Write an autograder zip for Gradescope. It has the solutions: do not give it to students."""
    from tinygrad_nlp import exercises
    from tinygrad_nlp.recipes.outputs import check_output

    out = user_path(out or "autograder.zip")
    check_output(out, tasks=tasks)
    most = exercises.write_autograder(out, task, tasks, seed=seed, points=_parse_points(points))
    say(f"Wrote {out}. Upload it to a programming assignment with {most:g} autograder points.")


def _parse_points(options: list[str] | None) -> dict[str, float]:
    """["part1=2,Mul=5"] as {"part1": 2, "Mul": 5}."""
    points = {}
    for entry in ",".join(options).split(",") if options else []:
        name, _, number = entry.partition("=")
        try:
            points[name.strip()] = float(number)
        except ValueError as error:
            raise InputError(
                f"--points needs names and numbers, such as part1=2,Mul=0.5, but got {entry!r}"
            ) from error
    return points
