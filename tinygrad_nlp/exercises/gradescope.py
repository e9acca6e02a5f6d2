"""Writing the autograder zip for Gradescope."""

import json
import stat
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.exercises.classroom import no_marks
from tinygrad_nlp.support.files import PathLike, check_writable, replacing, user_path
from tinygrad_nlp.support.frames import PACKAGE

SETUP = """\
#!/usr/bin/env bash
# Gradescope runs this once, to build its image. The image's own Python may be too old,
# so uv finds or downloads the Python that this zip was written with.
set -euo pipefail
cd "${{AUTOGRADER_ROOT:-/autograder}}/source"

if ! python3 -m pip --version; then
    apt-get update
    apt-get install -y python3-pip
fi
python3 -m pip install --upgrade --target tools uv
tools/bin/uv venv --clear --python {python} venv
tools/bin/uv pip install --python venv/bin/python "numpy=={numpy}.*"
venv/bin/python -c "import tinygrad_nlp.exercises"
"""

RUN_AUTOGRADER = """\
#!/usr/bin/env bash
# Gradescope runs this for each hand-in.
set -euo pipefail
cd "${AUTOGRADER_ROOT:-/autograder}"
mkdir -p results

# This result stays if the grader fails or is stopped.
echo '{"score": 0, "output": "The grader did not finish. Please tell your teacher."}' \\
    > results/results.json
source/venv/bin/python source/grade.py > results/draft.json
mv results/draft.json results/results.json
"""

GRADE = """\
import json
from pathlib import Path

from tinygrad_nlp import exercises

options = json.loads(Path("source/options.json").read_text())
print(json.dumps(exercises.grade("submission", **options).to_dict(), indent=2))
"""


def write_autograder(
    path: PathLike,
    task: str | None = None,
    tasks: PathLike | None = None,
    *,
    seed: int = 0,
    points: Mapping[str, float] | None = None,
) -> float:
    """Write an autograder zip for Gradescope to `path`, and return the maximum score.

    `task`, `tasks`, `seed` and `points` are the same as in `grade`. The zip contains this package
    and the file `tasks`, and therefore the solutions. Do not give it to students.
    """
    target = user_path(path)
    if target.suffix.lower() != ".zip":
        raise InputError(f"{path}: an autograder's name must end in .zip")
    check_writable(target)
    most = no_marks(task, tasks, seed=seed, points=points).max_score

    options = {"task": task, "seed": seed, "points": dict(points or {}), "handed_out": False}
    files = _package()
    if tasks is not None:
        name = f"tasks/{user_path(tasks).name}"
        files[name] = user_path(tasks).read_bytes()
        options["tasks"] = f"source/{name}"
    files["options.json"] = json.dumps(options, indent=2).encode()
    files["grade.py"] = GRADE.encode()
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    numpy = ".".join(np.__version__.split(".")[:2])  # another may draw other inputs from a seed
    files["setup.sh"] = SETUP.format(python=python, numpy=numpy).encode()
    files["run_autograder"] = RUN_AUTOGRADER.encode()

    with replacing(target) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, even on Windows, or unzip would ignore the mode
            mode = 0o755 if name in ("setup.sh", "run_autograder") else 0o644
            entry.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return most


def _package() -> dict[str, bytes]:
    root = Path(PACKAGE)
    return {
        path.relative_to(root.parent).as_posix(): path.read_bytes()
        for path in sorted(root.rglob("*"))
        if path.is_file() and path.parent.name != "__pycache__"
    }
