"""Finding and downloading the files of a model's repository.

Only JSON, text and safetensors files are read, so none of the repository's code can run.
"""

import json
import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from tinygrad_nlp.data.hub import hub_error, is_hub_id, is_unreachable
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.hub.values import Kind, check_values
from tinygrad_nlp.support.browser import importing_for
from tinygrad_nlp.support.files import PathLike, user_path

log = logging.getLogger(__name__)

CONFIG = "config.json"
SECONDS_TO_WAIT = 10

# The Hub's first models have ids with no owner. Any other single word is a mistyped file or model.
NO_OWNER = re.compile(
    r"(distil)?gpt2(-medium|-large|-xl)?|(distil|xlm-)?(ro)?berta?-(base|large)(-[a-z0-9]+)*"
)


def names_repository(source: PathLike) -> bool:
    """A folder or a Hub id, as opposed to one of our own files."""
    return user_path(source).is_dir() or _is_model_id(os.fspath(source))


def _is_model_id(name: str) -> bool:
    return is_hub_id(name) or (NO_OWNER.fullmatch(name) is not None and not os.path.lexists(name))


class Repository:
    """A Hub id or a folder. Each file is downloaded when it is first asked for."""

    _silence: Exception | None = None  # why the Hub did not list the files
    _is_listed = True  # whether we know which files there are

    def __init__(self, source: PathLike) -> None:
        self.name = os.fspath(source)
        self._is_local = not _is_model_id(self.name)
        self._folder = user_path(source) if self._is_local else self._download(CONFIG).parent
        if not self.find(CONFIG):
            raise InputError(
                f"{self.name}: no {CONFIG} here. "
                "Name a model's Hub id, as owner/name, or the folder of its files."
            )
        self.config = self.json(CONFIG)

    def find(self, name: str) -> Path | None:
        """None if there is no such file, or if that cannot be known: see `check_absent`."""
        if (path := self._folder / name).is_file():
            return path
        if name not in self._on_the_hub:
            return None
        if self._silence:
            raise self._not_downloaded(name)
        return self._download(name)

    def check_absent(self, name: str) -> None:
        """Raises if the Hub may have this file, and cannot be asked."""
        if self._is_in_doubt(name):
            raise self._not_downloaded(name)

    def text(self, name: str) -> str | None:
        """The content of a file that a repository may lack."""
        if path := self.find(name):
            with self.reading(name):
                return path.read_text("utf-8-sig")
        if self._is_in_doubt(name):
            _warn_once(
                f"{self.name}: the Hub cannot be asked whether it has a {name}, which could change "
                "the results. Run this once with a connection."
            )
        return None

    def json(self, name: str, kinds: Mapping[str, Kind] | None = None) -> dict[str, Any]:
        """Empty if there is no such file. `kinds` says what its settings may be."""
        text = self.text(name)
        with self.reading(name):
            settings = {} if text is None else {**json.loads(text)}
        check_values(settings, kinds or {}, f"{self.name}, {name}")
        return settings

    @contextmanager
    def reading(self, part: str) -> Iterator[None]:
        """Turn any error from reading or using a damaged file into an `InputError`."""
        try:
            yield
        except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in tokenizers' Rust is not even an Exception
            raise InputError(
                f"{self.name}: cannot read {part} ({error!r:.150}). Download the model again."
            ) from error

    @cached_property
    def _on_the_hub(self) -> list[str]:
        """The Hub's list of files. It is cached, to know offline which files do not exist."""
        if self._is_local:
            return []
        from huggingface_hub import HfApi

        try:
            files = HfApi().model_info(self.name, timeout=SECONDS_TO_WAIT).siblings or []
        except Exception as error:  # the library raises many kinds, from its HTTP client too
            if not is_unreachable(error):
                raise hub_error(self.name, error) from error
            self._silence = error
            with suppress(OSError, ValueError):
                return list(json.loads(self._kept_list().read_bytes()))
            self._is_listed = False
            return []
        names = [file.rfilename for file in files]
        with suppress(OSError):  # a cache may be read-only
            self._kept_list().write_text(json.dumps(names))
        return names

    def _kept_list(self) -> Path:
        from huggingface_hub import cached_assets_path

        commit = self._folder.name
        return cached_assets_path("tinygrad_nlp", self.name, "files") / f"{commit}.json"

    def _is_in_doubt(self, name: str) -> bool:
        if self.find(name) or self._is_listed:
            return False
        from huggingface_hub import try_to_load_from_cache

        return try_to_load_from_cache(self.name, name) is None  # it also knows of absent files

    def _not_downloaded(self, name: str) -> InputError:
        assert self._silence
        return hub_error(self.name, self._silence, name)

    def _download(self, name: str) -> Path:
        with importing_for(f"downloading {self.name}"):
            from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.name, name))
        except Exception as error:
            raise hub_error(self.name, error) from error


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
