"""Splitting a learning platform's export, a folder or a zip, into one hand-in for each student."""

import logging
import re
import shutil
import tempfile
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.exercises.hand_ins import MOST_UNPACKED, NOT_WORK
from tinygrad_nlp.support.files import PathLike, user_path

log = logging.getLogger(__name__)

PLATFORMS_FILES = "submission_metadata.yml", "index.html", "desktop.ini", "Thumbs.db"
# Canvas puts the student's name and id, and a number for the file, before a file's name.
CANVAS = re.compile(r"(?P<student>.+?_\d+)_\d{4,}_(?P<file>.+\.py)")
NAMES_ARE_UTF8 = 0x800  # a flag of a zip's member


@contextmanager
def hand_ins_in(export: PathLike, course_files: Collection[str]) -> Iterator[dict[str, Path]]:
    """Each hand-in's folder or file, by its name. They may be copies that last for the block."""
    root = user_path(export)
    if not root.exists():
        raise InputError(f"{export}: there is no such folder or zip.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if not root.is_dir():
            root = _unpacked(root, Path(scratch, "export"))
        entries = _entries(root)
        while len(entries) == 1 and _holds_a_class(entries[0], course_files):
            entries = _entries(entries[0])
        if not entries:
            raise InputError(f"{export}: there are no hand-ins in it.")
        if all(entry.name in course_files for entry in entries):
            raise InputError(
                f"{export}: this is one hand-in. Give the folder that holds all the hand-ins, "
                "or use: tinygrad-nlp exercises grade DIR"
            )
        found = {entry.name: entry for entry in entries}
        for student, files in _loose_files(entries, course_files).items():
            if student not in found:
                with suppress(OSError):  # then each file stays a hand-in, and gets the reason
                    found[student] = _gathered(files, Path(tempfile.mkdtemp(dir=scratch)))
                    for path in files.values():
                        del found[path.name]
        yield {name: found[name] for name in sorted(found, key=str.casefold)}


def _entries(folder: Path) -> list[Path]:
    return [
        entry
        for entry in sorted(folder.iterdir())
        if not NOT_WORK.fullmatch(entry.name) and entry.name not in PLATFORMS_FILES
    ]


def _holds_a_class(entry: Path, course_files: Collection[str]) -> bool:
    """An export often has one more folder around the hand-ins."""
    inside = _entries(entry) if entry.is_dir() else []
    return len(inside) > 1 and not any(each.name in course_files for each in inside)


def _loose_files(entries: list[Path], course_files: Collection[str]) -> dict[str, dict[str, Path]]:
    """For each student, the files such as anna_part1_rules.py, by their names without "anna_"."""
    stems = "|".join(re.escape(Path(file).stem) for file in course_files)
    prefixed = re.compile(rf"(?P<student>.+?)[-_ ]+(?P<file>({stems}).*\.py)")
    files = [entry for entry in entries if entry.is_file()]
    for patterns in [CANVAS, prefixed], [prefixed]:
        students: dict[str, dict[str, Path]] = {}
        is_taken = False
        for path in files:
            if match := next(filter(None, (each.fullmatch(path.name) for each in patterns)), None):
                own = students.setdefault(match["student"], {})
                is_taken |= match["file"] in own
                own.setdefault(match["file"], path)
        if not is_taken:  # or else the numbers were not Canvas's, and belong to the names
            break
    return students


def _gathered(files: dict[str, Path], folder: Path) -> Path:
    for name, path in files.items():
        shutil.copyfile(path, folder / name)
    return folder


def _unpacked(archive: Path, folder: Path) -> Path:
    try:
        zipped = zipfile.ZipFile(archive)
    except zipfile.BadZipFile as error:
        raise InputError(f"{archive}: this is not a folder or a valid zip file.") from error
    folder.mkdir()
    with zipped:
        for member in zipped.infolist():
            member.filename = _name_of(member)
            if member.file_size > MOST_UNPACKED:
                _leave_empty(member, folder, "it is too large")
                continue
            try:
                zipped.extract(member, folder)  # it drops ".." and a drive from the name
            except Exception as error:  # each kind of compression has errors of its own
                why = "it has a password" if member.flag_bits & 1 else type(error).__name__
                _leave_empty(member, folder, why)
    return folder


def _name_of(member: zipfile.ZipInfo) -> str:
    """Some programs write UTF-8 without saying so, and some put a backslash after a folder."""
    name = member.filename
    if not member.flag_bits & NAMES_ARE_UTF8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _leave_empty(member: zipfile.ZipInfo, folder: Path, why: str) -> None:
    """With an empty file in its place, the student still gets a row."""
    log.warning(f"{member.filename} cannot be unpacked, and is graded as an empty file: {why}.")
    path = folder.joinpath(*(name for name in member.filename.split("/") if name != ".."))
    if path.is_relative_to(folder):
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(b"")
