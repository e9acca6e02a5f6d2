"""Finding the course's files in what a student handed in: a folder, a zip or one file."""

import os
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.exercises.source import BLANK, NAMED, is_students, read
from tinygrad_nlp.exercises.syllabus import Syllabus
from tinygrad_nlp.support.files import PathLike, real_path, user_path
from tinygrad_nlp.support.printing import first_few

CODE = ".py", ".txt"  # an editor or a mail program may add .txt
# An installed package has the course's solutions in it, which are not the student's work.
NOT_WORK = re.compile(r"\..*|__MACOSX|__pycache__|(site|dist)-packages|tinygrad_nlp")
MB = 2**20
LARGEST_CODE, MOST_UNPACKED, MOST_MEMBERS, DEEPEST_ZIP = MB, 100 * MB, 2000, 3


@dataclass
class HandIn:
    """`files` has a path for each of the course's files that was found, by the course's name."""

    files: dict[str, Path] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    places: dict[str, str] = field(default_factory=dict)  # the paths as the student knows them

    @property
    def folders(self) -> list[Path]:
        """Where the student's files of helpers may be."""
        return list(dict.fromkeys(path.parent for path in self.files.values()))

    def owns(self, file: str) -> bool:
        """Whether code from this file is the student's."""
        return any(is_students(file, folder) for folder in self.folders)


@contextmanager
def opened(hand_in: PathLike, syllabus: Syllabus | None = None) -> Iterator[HandIn]:
    """Where the course's files are. Those from a zip exist until the block ends."""
    with contents(hand_in) as (everything, notes):
        yield recognised(everything, notes, syllabus or Syllabus())


@contextmanager
def contents(hand_in: PathLike) -> Iterator[tuple[dict[str, Path], list[str]]]:
    """All files, also those in zips, by their place in the hand-in. And notes on the zips."""
    if not os.path.exists(user_path(hand_in)):
        raise InputError(
            f"{hand_in}: there is no such folder or file. "
            "Write the course's files with: tinygrad-nlp exercises start DIR"
        )
    root, notes = real_path(user_path(hand_in)), list[str]()
    everything = _files_in(root) if root.is_dir() else {root.name: root}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        room = MOST_UNPACKED
        for _ in range(DEEPEST_ZIP):
            for place in [place for place in everything if place.lower().endswith(".zip")]:
                archive, target = (
                    everything.pop(place),
                    real_path(Path(tempfile.mkdtemp(dir=scratch))),
                )
                room = _unpack(archive, place, target, room, notes)
                inside = "" if archive == root else f"{place}/"
                everything |= {inside + name: path for name, path in _files_in(target).items()}
        yield everything, notes


def recognised(everything: dict[str, Path], notes: list[str], syllabus: Syllabus) -> HandIn:
    """Find each course file. Only names and contents are used, because copying changes dates."""
    found, texts = HandIn(notes=list(notes)), {}
    for place, path in everything.items():
        if place.lower().endswith(CODE):
            try:
                if path.stat().st_size <= LARGEST_CODE:
                    texts[place] = read(path)
                elif place.lower().endswith(".py"):
                    found.notes.append(f"{place} is left out: it is larger than 1 MB.")
            except OSError as error:
                found.notes.append(f"{place} cannot be read: {error.strerror}.")
    for file in syllabus.solved:
        if places := _candidates(file, texts, syllabus):
            best, *others = places
            found.files[file], found.places[file] = everything[best], best
            if Path(best).name != file or others:
                left_out = f" Not graded: {first_few(others)}." if others else ""
                found.notes.append(f"{best} is graded as {file}.{left_out}")
    if not found.files:
        holds = f"It has only {first_few(list(everything))}." if everything else "It has no code."
        found.notes.append(
            f"None of the course's files, such as {next(iter(syllabus.solved))}, is in this "
            f"hand-in. {holds} Hand in the .py files, in a folder or a zip."
        )
    return found


def _candidates(file: str, texts: dict[str, str], syllabus: Syllabus) -> list[str]:
    """The files that have this one's name in theirs, or most of its tasks. The best is first."""
    tasks = {task.name for task in syllabus.tasks if syllabus.file_of(task.name) == file}
    ranks = {}
    for place, text in texts.items():
        name = Path(place).name
        if name != file and name in syllabus.solved:
            continue
        defined = len(tasks.intersection(NAMED.findall(text)))
        is_named_so = _letters(Path(file).stem) in _letters(name)
        if name == file or (is_named_so and defined) or 2 * defined > len(tasks):
            depth, blanks = place.count("/"), text.count(BLANK)
            ranks[place] = depth, name != file, not is_named_so, -defined, blanks
    # Of two that are as good, "(2)" is a later download than "(1)".
    return sorted(sorted(ranks, reverse=True), key=ranks.__getitem__)


def _files_in(root: Path) -> dict[str, Path]:
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not NOT_WORK.fullmatch(name))
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if os.path.isfile(path):
                found[path.relative_to(root).as_posix()] = path
    return found


def _unpack(archive: Path, place: str, target: Path, room: int, notes: list[str]) -> int:
    """Unpack no more than `room` bytes, and return the room that is left."""
    left_out = []
    try:
        with zipfile.ZipFile(archive) as zipped:
            members = [member for member in zipped.infolist() if _is_wanted(member)]
            for count, member in enumerate(sorted(members, key=lambda each: each.file_size)):
                if member.file_size > room or count >= MOST_MEMBERS:
                    left_out.append(member.filename)
                    continue
                room -= member.file_size
                try:
                    zipped.extract(member, target)  # it drops ".." and a drive from the name
                except Exception as error:  # each kind of compression has errors of its own
                    why = "it has a password" if member.flag_bits & 1 else type(error).__name__
                    notes.append(f"{member.filename:.100} in {place} cannot be unpacked: {why}.")
    except Exception:
        notes.append(f"{place} is damaged, or it is not a zip. Create the zip again.")
    if left_out:
        notes.append(f"{place} is too large to unpack. Left out: {first_few(left_out)}.")
    return room


def _is_wanted(member: zipfile.ZipInfo) -> bool:
    member.filename = member.filename.replace("\\", "/")  # as some Windows programs write it
    names = [name for name in member.filename.split("/") if name not in (".", "..")]
    return not member.filename.endswith("/") and not any(map(NOT_WORK.fullmatch, names))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
