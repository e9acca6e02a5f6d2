"""Decoding a file into lines of text. Every reader of a text format uses this module."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO, TextIO

from tinygrad_nlp.data.entries import Entry, open_bytes, refuse_foreign
from tinygrad_nlp.data.rows import MAX_RECORD, too_long
from tinygrad_nlp.errors import InputError

# Bytes that do not decode come through as these, so that the error can name their line.
_UNDECODED = re.compile("[\udc80-\udcff]")


def read_lines(
    path: Entry, encoding: str, limit: int = MAX_RECORD, keep_ends: bool = False
) -> Iterator[str]:
    """The file's lines. Whatever ended them in the file, they end in "\\n", unless `keep_ends`."""
    with open_bytes(path) as file:
        refuse_foreign(file, path)
        yield from decode_lines(file, str(path), encoding, limit, keep_ends)


def decode_lines(
    file: IO[bytes], source: str, encoding: str, limit: int = MAX_RECORD, keep_ends: bool = False
) -> Iterator[str]:
    number = 1
    try:
        with _as_text(file, encoding, "" if keep_ends else None) as text:
            while line := text.readline(limit + 1):
                if len(line) > limit:
                    raise too_long(source, f"line {number}")
                # UTF-16 read as UTF-8 decodes without complaint, with a NUL after every letter.
                if (not line.isascii() and _UNDECODED.search(line)) or (
                    number == 1 and "\0" in line
                ):
                    raise UnicodeError
                yield line
                number += 1
    except UnicodeError as error:
        raise InputError(
            f"{source}, line {number}: not {encoding.upper()} text. Save it as UTF-8, or name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error


def _as_text(file: IO[bytes], encoding: str, newline: str | None) -> TextIO:
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        return io.TextIOWrapper(file, codec, errors="surrogateescape", newline=newline)
    except LookupError as error:
        raise InputError(f"unknown --encoding {encoding!r}: try utf-8, cp1252 or utf-16") from error


def as_utf8(name: str) -> str:
    """Decode a file name or an argument as UTF-8, which an ASCII locale fails to do."""
    return name.encode(errors="surrogateescape").decode(errors="replace")
