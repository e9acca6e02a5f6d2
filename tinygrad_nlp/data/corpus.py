"""Unlabelled text, for word vectors and language models. It is read only as it is needed."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tinygrad_nlp.data.lines import read_lines
from tinygrad_nlp.data.loading import Source, find_sources
from tinygrad_nlp.data.readers import find_reader, read_rows
from tinygrad_nlp.data.rows import ReadOptions, Row
from tinygrad_nlp.data.sources import text_files
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.files import PathLike, user_path
from tinygrad_nlp.support.printing import counted

log = logging.getLogger(__name__)

BUILT_IN = "Python's manual (pydoc_data.topics)"
AS_WRITTEN = "a line of plain text"
MAX_LINE = 2**30  # some corpora are a single line


@dataclass(frozen=True)
class Corpus:
    """`splits` holds "train", and any of "validation" and "test" that the source has."""

    name: str
    splits: dict[str, Callable[[], Iterator[str]]]

    def documents(self, split: str = "train") -> Iterator[str]:
        """Each line of plain text as it is, or each row's text with a line end added."""
        return self.splits[split]()


def load_corpus(data: PathLike | None = None, options: ReadOptions | None = None) -> Corpus:
    """`data` is as for `load_dataset`, or a folder of text files. None is Python's own manual."""
    if data is None:
        return Corpus(BUILT_IN, {"train": _python_manual})
    name, options = os.fspath(data), options or ReadOptions()
    if name and not options.config and (files := text_files(user_path(name))):
        listed = ", ".join(file.name for file in files[:5]) + ", ..." * (len(files) > 5)
        log.info(f"Reading {counted(len(files), 'text file')} in {name}: {listed}")
        rows = partial(_read_files, files, options)
        return Corpus(name, {"train": partial(_texts, Source(name, rows))})
    sources = find_sources(name, options, _read_documents)
    if len(sources) == 1:
        sources = {"train": sources.popitem()[1]}
    if "train" not in sources:
        raise InputError(f"{name}: has {' and '.join(sources)} but no train split. Add one.")
    return Corpus(name, {split: partial(_texts, source) for split, source in sources.items()})


def _python_manual() -> Iterator[str]:
    """Paragraphs, each once: many occur under several topics."""
    from pydoc_data.topics import topics

    parts = (part.strip("\n") for name in sorted(topics) for part in topics[name].split("\n\n"))
    return (f"{part}\n\n" for part in dict.fromkeys(parts) if part)


def _read_files(paths: list[Path], options: ReadOptions, needs_labels: bool) -> Iterator[Row]:
    for path in paths:
        for row in _read_documents(path, options, needs_labels):
            yield row._replace(place=path.name)  # so that a file's last line gets its end


def _read_documents(path: Path, options: ReadOptions, needs_labels: bool) -> Iterator[Row]:
    if options.text_column or find_reader(path, options, may_be_prose=True):
        return read_rows(path, options, needs_labels)
    return (Row(AS_WRITTEN, line, "") for line in read_lines(path, options.encoding, MAX_LINE))


def _texts(source: Source) -> Iterator[str]:
    empty = 0
    for row in source.rows(False):
        if not row.text:
            empty += 1
        else:
            yield row.text if row.place == AS_WRITTEN else row.text.removesuffix("\n") + "\n"
    if empty:
        log.warning(f"{source.name}: skipped rows with no text: {empty:,}.")
