"""A repository's files. Only JSON, text and safetensors are read, so none of its code can run."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from tinygrad_nlp.data.hub import hub_error, is_hub_id, is_unreachable
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.files import PathLike, user_path

CONFIG = "config.json"


def names_repository(source: PathLike) -> bool:
    """A folder or a Hub id, as opposed to one of our own files."""
    return user_path(source).is_dir() or is_hub_id(os.fspath(source))


class Repository:
    """A Hub id or a folder. Each file is downloaded when it is first asked for."""

    def __init__(self, source: PathLike) -> None:
        self.name = os.fspath(source)
        self._is_local = not is_hub_id(self.name)
        self._folder = user_path(source) if self._is_local else self._download(CONFIG).parent
        if not self.find(CONFIG):
            raise InputError(
                f"{self.name}: no {CONFIG} here. Name a model's Hub id, or the folder of its files."
            )
        self.config = self.json(CONFIG)

    def find(self, name: str) -> Path | None:
        if (path := self._folder / name).is_file():
            return path
        return self._download(name) if name in self._on_the_hub else None

    def json(self, name: str) -> dict[str, Any]:
        """Empty if there is no such file."""
        if not (path := self.find(name)):
            return {}
        with self.reading(name):
            return {**json.loads(path.read_bytes())}

    @contextmanager
    def reading(self, part: str) -> Iterator[None]:
        """For code that takes the files at their word."""
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:  # tokenizers and safetensors raise nothing narrower
            raise InputError(
                f"{self.name}: cannot read {part} ({error!r:.150}). Download the model again."
            ) from error

    @cached_property
    def _on_the_hub(self) -> list[str]:
        if self._is_local:
            return []
        from huggingface_hub import HfApi

        try:
            return [file.rfilename for file in HfApi().model_info(self.name).siblings or []]
        except Exception as error:  # the library raises many kinds, from its HTTP client too
            if is_unreachable(error):
                return []  # what was downloaded before is all that there is
            raise hub_error(self.name, error) from error

    def _download(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.name, name))
        except Exception as error:
            raise hub_error(self.name, error) from error
