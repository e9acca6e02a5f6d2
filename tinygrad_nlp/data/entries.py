"""Opening files and listing folders, on disk or inside a .zip archive."""

import gzip
import posixpath
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.files import PathLike, user_path

Entry: TypeAlias = Path | zipfile.Path

NOT_DATA = ("readme", "license", "licence")

# The first bytes of formats that people mistake for data files or word vector files.
_FOREIGN = {
    rb"BZh[1-9]1AY&SY": "a bzip2 archive. Unpack it, or use .gz or .zip",
    rb"\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": "an xz, 7z, rar or zstd archive. Unpack it",
    rb".{257}ustar(\x0000|  \x00)": "a tar archive. Unpack it",
    rb"\x1f\x8b": "gzipped. Rename it to end in .gz",
    rb"PK\x03\x04": "a zip archive or a workbook. Rename it to end in .zip or .xlsx",
    rb"PAR1\x15": "a Parquet file. Rename it to end in .parquet",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as .xlsx or CSV",
    rb"%PDF-": "a PDF. Save its text as a plain file",
    rb"\xba\x16\x4f\x2f": "a fastText model. For its vectors, use the .vec file",
    rb"\x80[\x02-\x05](?!\0{6})": (  # with those zeros, it is the length of a safetensors header
        "a pickle, such as gensim's .kv or .model, and those are never loaded. "
        "Export it, in gensim with save_word2vec_format"
    ),
    rb"\x93NUMPY": "a NumPy array, which holds no words. Export it as text",
    rb'.{4}\0{4}\{"': "a model (safetensors), not a file of texts or word vectors",
}

# For each open archive, the members of each of its folders.
_LISTINGS: WeakKeyDictionary[zipfile.ZipFile, dict[str, list[str]]] = WeakKeyDictionary()


def locate(path: PathLike) -> Entry:
    """The file or folder at `path`. `data.zip/train.csv` names a file inside an archive."""
    given = user_path(path)
    archive = next((p for p in [given, *given.parents] if _is_archive(p)), None)
    if archive is None:
        return given
    with _reporting_faults(archive):
        entry: Entry = zipfile.Path(archive)
    if given != archive:
        return entry / given.relative_to(archive).as_posix()
    while entry.is_dir() and len(inside := visible(entry)) == 1:
        entry = inside[0]
    return entry


def locate_file(path: PathLike) -> Entry:
    if isinstance(entry := locate(path), zipfile.Path) and not entry.is_file():
        members = visible(entry) if entry.is_dir() else []
        if len(rest := [m for m in members if not m.name.lower().startswith(NOT_DATA)]) == 1:
            return rest[0]
        raise ask_for_member(entry if entry.is_dir() else zipfile.Path(entry.root))
    return entry


def format_suffix(path: Entry) -> str:
    """ ".csv" for both reviews.csv and REVIEWS.CSV.GZ."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def visible(folder: Entry) -> list[Entry]:
    """A folder's entries, sorted, without the hidden files of operating systems and editors."""
    litter = (".", "~$", "__macosx", "__pycache__", "thumbs.db", "desktop.ini")
    with _reporting_faults(folder):
        entries = _members(folder) if isinstance(folder, zipfile.Path) else list(folder.iterdir())
    return sorted((e for e in entries if not e.name.lower().startswith(litter)), key=_name)


def stored_size(file: Entry) -> int:
    """The bytes that a file takes on disk, before anything is unpacked."""
    if isinstance(file, zipfile.Path):
        return file.root.getinfo(file.at).compress_size
    return file.stat().st_size


def ask_for_member(folder: Entry) -> InputError:
    if not (members := visible(folder)):
        return InputError(f"{folder}: it is empty. Check the path.")
    listed = ", ".join(map(_name, members[:20])) + ", ..." * (len(members) > 20)
    return InputError(f"{folder}: it holds {listed}. Name one, as in {members[0]}")


@contextmanager
def open_bytes(path: Entry) -> Iterator[Any]:
    with _reporting_faults(path):
        try:
            raw = path.open("rb")
        except RuntimeError as error:  # zipfile raises this for a password or an unknown method
            raise InputError(f"{path}: {error}. Unpack the archive first.") from error
        is_packed = path.name.lower().endswith(".gz")
        with raw, gzip.open(raw) if is_packed else nullcontext(raw) as file:
            yield file


def refuse_foreign(file: Any, path: Entry) -> None:
    """Raise an error that names a known binary format. "Not UTF-8" would mislead the user."""
    start = file.peek(512)[:512]
    for pattern, what in _FOREIGN.items():
        if re.match(pattern, start, re.DOTALL):
            raise InputError(f"{path}: this is {what}.")


@contextmanager
def _reporting_faults(path: Entry) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error) as error:
        kind = "gzip" if path.name.lower().endswith(".gz") else "zip"
        raise InputError(
            f"{path}: not a complete {kind} file. Copy or download it again."
        ) from error
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror or 'cannot read it'}. Check the path."
        ) from error


def _members(folder: zipfile.Path) -> list[Entry]:
    """Like `iterdir`, which would go through the whole archive again for each folder."""
    if folder.root not in _LISTINGS:
        listing = defaultdict(list)
        for name in folder.root.namelist():
            listing[posixpath.dirname(name.rstrip("/"))].append(name)
        _LISTINGS[folder.root] = listing
    names = _LISTINGS[folder.root].get(folder.at.rstrip("/"), [])
    return [zipfile.Path(folder.root, name) for name in names]


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _name(entry: Entry) -> str:
    return entry.name
