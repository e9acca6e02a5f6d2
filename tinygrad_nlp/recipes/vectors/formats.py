"""Reading and writing word vector files: word2vec text, word2vec binary and GloVe.

A text file has a word and its numbers on each line. An optional header line comes first, with the
number of words and the number of dimensions.
"""

import gzip
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from tinygrad_nlp.data.entries import Entry, format_suffix, locate_file, open_bytes, refuse_foreign
from tinygrad_nlp.data.lines import read_lines
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.dtypes import Array
from tinygrad_nlp.support.files import PathLike, replacing
from tinygrad_nlp.support.printing import counted

log = logging.getLogger(__name__)

_HEADER = re.compile(r"\s*([0-9]{1,12})[ \t]+([0-9]{1,9})\s*")
_UNWRITABLE = re.compile("[ \t\n\r\v\f\0\ud800-\udfff]")
MAX_WORD_BYTES = 10_000
MAX_WIDTH = 2**20


def read_vectors(path: PathLike, encoding: str = "utf-8") -> tuple[list[str], Array]:
    file = locate_file(path)
    entries = (
        _binary_entries(file) if format_suffix(file) == ".bin" else _text_entries(file, encoding)
    )
    found: dict[str, None] = {}
    numbers, repeats = bytearray(), 0
    for place, word, vector in entries:
        if not np.isfinite(vector).all():
            raise InputError(f"{file}, {place}: {word!r} has a NaN or infinity. Remove that word.")
        if word in found:
            repeats += 1
        else:
            found[word] = None
            numbers += vector.tobytes()
    if not found:
        raise InputError(f"{file}: the file has no vectors. Make one with: vectors train --out")
    if repeats:
        skipped = counted(repeats, "repeated word")
        log.warning(f"{file}: skipped {skipped}. The first vector of each word is used.")
    return list(found), np.frombuffer(numbers, "<f4").reshape(len(found), -1)


def write_vectors(path: PathLike, words: Sequence[str], table: Array) -> None:
    for word in words:
        if not word or _UNWRITABLE.search(word):
            raise InputError(
                f"{path}: cannot write the word {word!r}: in a word2vec file a word ends at the "
                "first space. Replace its spaces, as in new_york."
            )
    is_binary, is_packed = format_suffix(Path(path)) == ".bin", Path(path).suffix.lower() == ".gz"
    line = " ".join(["%.9g"] * table.shape[1])  # nine digits store any float32 exactly
    with replacing(path) as raw, gzip.open(raw, "wb") if is_packed else nullcontext(raw) as file:
        file.write(b"%d %d\n" % table.shape)
        for word, vector in zip(words, table.astype("<f4", copy=False)):
            numbers = vector.tobytes() if is_binary else (line % tuple(vector.tolist())).encode()
            file.write(b"%s %s\n" % (word.encode(), numbers))


def _text_entries(path: Entry, encoding: str) -> Iterator[tuple[str, str, Array]]:
    promised, width, count = None, None, 0
    before: list[str] = []
    for number, line in enumerate(read_lines(path, encoding), start=1):
        # Not split(), since a word may hold a no-break space.
        parts = list(filter(None, line.rstrip("\n").replace("\t", " ").split(" ")))
        if not parts:
            continue
        if width is None:
            header = _HEADER.fullmatch(line)
            promised, width = map(int, header.groups()) if header else (None, len(parts) - 1)
            if header:
                continue
        place, count = f"line {number}", count + 1
        # GloVe's largest file has words with spaces in them, such as ". . ."
        word_parts = parts[: len(parts) - width]
        if not width or len(parts) <= width or (word_parts[1:] and _is_number(word_parts[-1])):
            raise InputError(
                f"{path}, {place}: expected a word and {width or 'its'} numbers, found "
                f"{len(parts) - 1}. Fix or remove that line."
            )
        try:
            with np.errstate(over="ignore"):
                vector = np.array(parts[-width:], "<f4")
        except ValueError as error:
            raise InputError(
                f"{path}, {place}: expected numbers after the word, but {error!s:.80}. Fix that "
                "line. A binary file's name must end in .bin."
            ) from error
        if not line.endswith("\n") and _ends_short([*before, *parts[-width:]]):
            raise InputError(
                f"{path}, {place}: the file seems to be cut inside its last number. Copy it again. "
                "If it is complete, end its last line with a line break."
            )
        before = parts[-width:]
        yield place, " ".join(word_parts), vector
    if promised not in (None, count):
        raise InputError(
            f"{path}, line 1: the header promises {promised:,} words, but there are {count:,}. "
            "Copy the file again, or fix the header."
        )


def _binary_entries(path: Entry) -> Iterator[tuple[str, str, Array]]:
    advice = "Copy the file again. Only word2vec's binary format may be named .bin."
    with open_bytes(path) as file:
        refuse_foreign(file, path)
        header = _HEADER.fullmatch(file.readline(100).decode("latin-1"))
        if not header or not 0 < int(header[2]) <= MAX_WIDTH:
            raise InputError(
                f"{path}, line 1: expected the number of words and of dimensions. {advice}"
            )
        count, size = int(header[1]), 4 * int(header[2])
        for number in range(1, count + 1):
            word, numbers = _read_word(file), file.read(size)
            if not word or len(numbers) < size:
                raise InputError(
                    f"{path}, word {number:,} of {count:,}: the file ends here. {advice}"
                )
            yield f"word {number:,}", word, np.frombuffer(numbers, "<f4")
        if file.read(100).strip():
            raise InputError(f"{path}: there is extra data after its {count:,} words. {advice}")


def _read_word(file: Any) -> str:
    word = bytearray()
    while (byte := file.read(1)) not in (b" ", b""):
        word += byte
        if len(word) > MAX_WORD_BYTES:
            return ""
    # The original tool cuts long words short, even in the middle of a character.
    return word.lstrip(b"\n").decode(errors="replace")


def _ends_short(numbers: list[str]) -> bool:
    """Whether the last number seems to be cut off.

    Programs write a fixed number of decimals, or of significant digits. A number that is cut off
    has fewer of both than the numbers before it.
    """
    digits = [len(number.replace(".", "").lstrip("-0")) for number in numbers]
    decimals = [len(number.partition(".")[2]) for number in numbers]
    if len(numbers) < 2 or np.median(decimals[:-1]) < 3:  # typed by hand
        return False
    return bool(digits[-1] < np.median(digits[:-1]) and decimals[-1] < np.median(decimals[:-1]))


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
