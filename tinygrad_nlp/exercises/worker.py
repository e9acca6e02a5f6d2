"""Running a student's code in a separate process, which is restarted if an answer ends it."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.exercises.backstop import IDLE, Backstop, cpu_seconds
from tinygrad_nlp.exercises.hand_ins import HandIn
from tinygrad_nlp.exercises.limits import SLOW_OR_ENDLESS
from tinygrad_nlp.exercises.records import add_records
from tinygrad_nlp.exercises.running import Result, Runner
from tinygrad_nlp.exercises.source import read
from tinygrad_nlp.exercises.syllabus import Syllabus
from tinygrad_nlp.exercises.task import Task
from tinygrad_nlp.support.frames import PACKAGE

# The order of a set of words, and the CPU time of a product, must be the same on every machine.
SETTINGS = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"} | dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


def run_in_workers(runner: Runner, tasks: list[Task]) -> dict[str, Result]:
    """What `runner` gives for each task, from new processes."""
    paths = [str(Path(PACKAGE).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    env = os.environ | SETTINGS | {"PYTHONPATH": os.pathsep.join(paths)}
    job = {
        "names": [task.name for task in tasks],
        "files": runner.hand_in.files,
        "tasks": runner.syllabus.teachers_path,
        "records": runner.syllabus.record_paths,
        "seed": runner.seed,
    }
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        (scratch / "job").write_text(json.dumps(job, default=str))
        (scratch / "results").touch()
        # -P: a student's file must not hide a module of the same name.
        worker = [sys.executable, "-PBc", f"from {__name__} import main; main()", name]
        while True:
            with (scratch / "log").open("w") as errors:
                subprocess.run(worker, env=env, stdin=DEVNULL, stdout=DEVNULL, stderr=errors)
            if len(done := _results(scratch)) == len(tasks):
                return done
            task, trace = tasks[len(done)], scratch / "trace"
            if not trace.exists():
                last_words = read(scratch / "log").strip().rpartition("\n")[2]
                raise InputError(f"cannot grade {task.name}: {last_words}")
            _add(scratch, task, Result("failed", _why_it_ended(task, read(trace), runner.hand_in)))
            trace.unlink()


def main() -> None:
    """Add a result for each of the job's tasks that has none yet."""
    scratch = Path(sys.argv.pop())
    job = json.loads((scratch / "job").read_text())
    hand_in = HandIn({file: Path(path) for file, path in job["files"].items()})
    syllabus = Syllabus(job["tasks"])
    add_records(syllabus, {path: Path(path) for path in job["records"]})
    runner = Runner(syllabus, hand_in, job["seed"], Backstop(scratch / "trace"))
    by_name, done = {task.name: task for task in syllabus.tasks}, _results(scratch)
    for name in job["names"][len(done) :]:
        try:
            done[name] = runner.run(by_name[name], done)
        except InputError as error:
            sys.exit(str(error))
        _add(scratch, by_name[name], done[name])
    os._exit(0)  # a plain exit would wait for any thread that an answer has started


def _results(scratch: Path) -> dict[str, Result]:
    rows = map(json.loads, (scratch / "results").read_text().splitlines())
    return {name: Result(*result) for name, *result in rows}


def _add(scratch: Path, task: Task, result: Result) -> None:
    with (scratch / "results").open("a") as file:
        print(json.dumps([task.name, *result]), file=file)


def _why_it_ended(task: Task, trace: str, hand_in: HandIn) -> str:
    if not trace:
        return "It ended the whole process, or ran out of memory."
    frames = re.findall(r'File "(.*)", line (\d+)', trace)
    # The trace has escapes in place of letters that are not ASCII.
    names = {ascii(path.name)[1:-1]: path.name for path in hand_in.files.values()}
    own = [(names[Path(file).name], line) for file, line in frames if Path(file).name in names]
    place = ", at {}, line {}".format(*own[0]) if own else ""
    if trace.startswith(IDLE):
        return f"It was stopped while it waited and did no work{place}. Does it call sleep?"
    return (
        f"It was stopped after {cpu_seconds(task):g} seconds of CPU time for one input{place}.\n"
        + SLOW_OR_ENDLESS
    )
