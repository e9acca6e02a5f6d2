"""Corpora: unlabelled text for word vectors and language models, read only when needed."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from tinygrad_nlp.data.columns import TEXT_ALONE
from tinygrad_nlp.data.entries import Entry, locate
from tinygrad_nlp.data.frames import is_frame
from tinygrad_nlp.data.lines import read_lines
from tinygrad_nlp.data.loading import Data, Source, find_sources, name_of
from tinygrad_nlp.data.readers import find_reader, read_rows
from tinygrad_nlp.data.rows import Need, ReadOptions, Row
from tinygrad_nlp.data.sources import text_files
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.printing import counted

log = logging.getLogger(__name__)

BUILT_IN = "Python's manual (pydoc_data.topics)"
AS_WRITTEN = "a line of plain text"
MAX_LINE = 2**30  # some corpora are a single line


@dataclass(frozen=True)
class Corpus:
    """Unlabelled text, which is read from its source again on each pass. See `load_corpus`.

    `splits` always has "train". It also has "validation" and "test" if the source has them.
    """

    name: str
    splits: dict[str, Callable[[], Iterator[str]]]

    def documents(self, split: str = "train") -> Iterator[str]:
        """Iterate over the documents of a split.

        In plain text, a document is one line, unchanged. In a table, it is one row's text, with a
        line end added.
        """
        return self.splits[split]()

    def __repr__(self) -> str:
        return f"Corpus({self.name!r}, splits={list(self.splits)})"


def load_corpus(data: Data = None, options: ReadOptions | None = None) -> Corpus:
    """Find unlabelled text for word vectors or a language model.

    `data` is a file, a folder, a Hub id or a data frame, as for `load_dataset`. It may also be
    plain text, or a folder of text files. None gives the manual that comes with Python.
    """
    if data is None:
        return Corpus(BUILT_IN, {"train": _python_manual})
    name, options = name_of(data), options or ReadOptions()
    if options.pair_column:
        raise InputError("a corpus has no pairs. To join two columns, give both as text_column.")
    is_path = name and not is_frame(data)
    if is_path and not options.config and (files := text_files(locate(name))):
        listed = ", ".join(file.name for file in files[:5]) + ", ..." * (len(files) > 5)
        log.info(f"Reading {counted(len(files), 'text file')} in {name}: {listed}")
        rows = partial(_read_files, files)
        return Corpus(name, {"train": partial(_texts, Source(name, rows), options)})
    sources = find_sources(data, options, _read_documents)
    if len(sources) == 1:
        sources = {"train": sources.popitem()[1]}
    if "train" not in sources:
        raise InputError(f"{name}: has {' and '.join(sources)} but no train split. Add one.")
    return Corpus(
        name, {split: partial(_texts, source, options) for split, source in sources.items()}
    )


def _python_manual() -> Iterator[str]:
    """Paragraphs, each once: many occur under several topics."""
    from pydoc_data.topics import topics

    parts = (part.strip("\n") for name in sorted(topics) for part in topics[name].split("\n\n"))
    return (f"{part}\n\n" for part in dict.fromkeys(parts) if part)


def _read_files(paths: list[Entry], options: ReadOptions, need: Need) -> Iterator[Row]:
    for path in paths:
        for row in _read_documents(path, options, need):
            yield row._replace(place=path.name)  # so that a file's last line gets its end


def _read_documents(path: Entry, options: ReadOptions, need: Need) -> Iterator[Row]:
    if options.text_column or options.no_header or find_reader(path, options, may_be_prose=True):
        return read_rows(path, options, need)
    lines = read_lines(path, options.encoding, MAX_LINE)
    return (Row(AS_WRITTEN, line, "", TEXT_ALONE, ()) for line in lines)


def _texts(source: Source, options: ReadOptions) -> Iterator[str]:
    empty = 0
    for row in source.rows(options, Need.TEXTS):
        assert isinstance(row.text, str)
        if not row.text:
            empty += 1
        else:
            yield row.text if row.place == AS_WRITTEN else row.text.removesuffix("\n") + "\n"
    if empty:
        log.warning(f"{source.name}: skipped rows with no text: {empty:,}.")
