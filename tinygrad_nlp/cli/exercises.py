"""The course: start and grade for a student, and grade-class and gradescope for a teacher."""

import shlex
import warnings
from pathlib import Path
from typing import Annotated

import typer

from tinygrad_nlp.cli.options import Json, new_file
from tinygrad_nlp.cli.output import log, print_json, say
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.files import user_path
from tinygrad_nlp.support.printing import counted

app = typer.Typer(help="A course: build the engine yourself, and have it graded.")

Folder = Annotated[Path, typer.Argument(metavar="DIR")]
Chosen = Annotated[
    str | None,
    typer.Argument(
        metavar="[TASK]",
        help="A task, a part such as part2, or several between commas. By default, all.",
    ),
]
Tasks = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A teacher's file with more tasks.")
]
Seed = Annotated[int, typer.Option(help="Another seed draws other inputs.")]
Points = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=N,...", help="Points for a task, or for each task of a part: part1=2,Mul=5."
    ),
]


@app.command()
def start(
    folder: Folder,
    solutions: Annotated[bool, typer.Option("--solutions", help="Write them solved.")] = False,
    tasks: Tasks = None,
    parts: Annotated[
        list[str] | None,
        typer.Option(metavar="PART,...", help="Only these, and the parts that they import from."),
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
        say(f"{folder} has all the files already, and they are left as they are.")
    say(f"To see what to do next: tinygrad-nlp exercises grade {shlex.quote(str(folder))}")


@app.command()
def grade(
    folder: Folder,
    task: Chosen = None,
    tasks: Tasks = None,
    seed: Seed = 0,
    points: Points = None,
    handed_out: Annotated[
        bool, typer.Option(help="Check a teacher's tasks by their record in DIR, if any.")
    ] = True,
    as_json: Json = False,
) -> None:
    """Show which tasks in DIR pass, and explain the first that does not. DIR may be a zip.

    This runs the code in DIR with your rights: it is no sandbox. The solutions are in the package's
    source, which students can read. --json prints Gradescope's results format, for any hand-in.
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
    out: Annotated[Path | None, new_file("A .csv or .xlsx. By default, grades.csv.")] = None,
    tasks: Tasks = None,
    seed: Seed = 0,
    points: Points = None,
    jobs: Annotated[
        int | None, typer.Option(help="Hand-ins at once. By default, one for each core.")
    ] = None,
) -> None:
    """Grade a class into a table, with a row for each hand-in and a column for each task.

    This runs the students' code with your rights: it is no sandbox.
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
        say(f"With no points: {scores.count(0)}. The column 'notes' says why.")
    if alike := sum(bool(each.look_at) for each in graded):
        say(
            f"With a file that equals the solution or another's: {alike}. "
            "The column 'look at' is a hint, and no proof of copying."
        )


@app.command()
def gradescope(
    task: Chosen = None,
    out: Annotated[Path | None, new_file("By default, autograder.zip.")] = None,
    tasks: Tasks = None,
    seed: Seed = 0,
    points: Points = None,
) -> None:
    """Write Gradescope's autograder zip. It holds the solutions, so keep it from students."""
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
