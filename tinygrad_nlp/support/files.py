"""Writing files atomically, so that a crash or a full disk leaves the previous version intact."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias

from tinygrad_nlp.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def user_path(path: PathLike) -> Path:
    """Expand ~ to the home folder. Unlike `Path.expanduser`, it accepts a name like ~$a.csv."""
    return Path(os.path.expanduser(path))


def real_path(path: PathLike) -> Path:
    return Path(os.path.realpath(path))


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` in one step, once it is complete."""
    check_writable(path)
    target = real_path(path)  # through a link, replace what it points at
    draft = _draft_beside(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"{path}: cannot write: {error.strerror}. Any earlier version is unchanged; "
            "free some space or choose another path."
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: PathLike) -> None:
    """Raise an InputError if `path` cannot be written. Call this before long work."""
    target = Path(path)
    if os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"{path}: cannot write: that names a folder. Add the name of a file.")
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise InputError(f"{path}: cannot write: it is a folder or read-only. Name a file.")
        (probe := _draft_beside(real_path(target))).touch()
        probe.unlink()
    except OSError as error:
        raise InputError(
            f"{path}: cannot write: {error.strerror}. Choose a file in a folder that exists "
            "and that you can write to."
        ) from error


def check_room(path: PathLike, size: int) -> None:
    if size > (free := shutil.disk_usage(real_path(path).parent).free):
        raise InputError(
            f"{path}: cannot write: this needs {size / 2**20:,.0f} MB, and the disk has "
            f"{free / 2**20:,.0f} MB free. Free some space or choose another path."
        )


def _draft_beside(target: Path) -> Path:
    return target.with_name(f".{os.urandom(6).hex()}.partial")
