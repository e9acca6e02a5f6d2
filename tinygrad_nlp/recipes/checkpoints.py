"""Checkpoints: saving the state of a training run, and resuming from it."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tinygrad_nlp.api.serialization import flatten, unflatten
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.model_file import (
    FORMAT_VERSION,
    kind_of,
    read_model_file,
    reporting_damage,
    write_model_file,
)
from tinygrad_nlp.recipes.outputs import check_output
from tinygrad_nlp.recipes.settings import BaseSettings, flag
from tinygrad_nlp.support.files import (
    PathLike,
    check_room,
    check_writable,
)

log = logging.getLogger(__name__)


def check_run_output(out: PathLike | None, resume: bool, **inputs: object) -> None:
    """`check_output` for a training run, which also writes a checkpoint and then deletes it."""
    if out is None:
        if resume:
            raise InputError("--resume needs the --out of the run that it should continue")
        return
    check_output(out, **inputs)
    checkpoint = checkpoint_path(out)
    if os.path.lexists(checkpoint) and kind_of(checkpoint) != "checkpoint":
        raise InputError(
            f"{checkpoint}: training keeps its checkpoint under this name, and this file is not "
            "one, or is damaged. Move it away, or choose another --out."
        )


def checkpoint_path(out: PathLike) -> Path:
    return Path(f"{os.fspath(out)}.checkpoint")


def header_to_resume(out: PathLike | None, resume: bool) -> dict[str, Any]:
    """The header of the run's checkpoint, or else of its model file. Empty for a new run."""
    files = [checkpoint_path(out), Path(out)] if out and resume else []
    return next((read_model_file(file, None)[1] for file in files if file.exists()), {})


def version_to_resume(out: PathLike | None, resume: bool) -> int:
    """The format version whose defaults to use. A resumed run keeps those that it began with."""
    header = header_to_resume(out, resume)
    version: int = header.get("begun_in", header.get("format_version", FORMAT_VERSION))
    return min(version, FORMAT_VERSION)  # version 3 has the same defaults


class Output:
    """The model file and the checkpoint of a run.

    The model file is only written when the run ends, so an older one survives until then.
    """

    def __init__(self, path: PathLike, settings: BaseSettings, data: str, resume: bool) -> None:
        self.path = Path(path)
        self.checkpoint_path = checkpoint_path(path)
        self.identity: dict[str, Any] = {"settings": settings._to_save(), "data_fingerprint": data}
        if (version := version_to_resume(path, resume)) != FORMAT_VERSION:
            self.identity["begun_in"] = version
        self.resume = resume
        check_writable(self.checkpoint_path)

    def check_room(self, size: int) -> None:
        check_room(self.path, size)

    def checkpoint(self, parts: Mapping[str, Any], run: Mapping[str, Any]) -> None:
        states = {name: part.state_dict() for name, part in parts.items()}
        tensors, layout = flatten({**states, "run": dict(run)})
        write_model_file(
            self.checkpoint_path, "checkpoint", tensors, layout=layout, **self.identity
        )

    def restore(self, parts: Mapping[str, Any]) -> dict[str, Any]:
        """If the run is to be resumed, load each part's state and return the run's own."""
        if not self.resume:
            if self.checkpoint_path.exists():
                log.warning(
                    f"{self.checkpoint_path} is from an unfinished run, and will be replaced after "
                    "a while. To continue that run instead, press Ctrl-C and add --resume."
                )
            return {}
        if not self.checkpoint_path.exists():
            if self.path.exists():
                self._check_same_run(self.path, read_model_file(self.path, None)[1])
            log.warning(f"There is no {self.checkpoint_path}, so training starts from epoch 1.")
            return {}
        tensors, header = read_model_file(self.checkpoint_path, "checkpoint")
        self._check_same_run(self.checkpoint_path, header)
        with reporting_damage(self.checkpoint_path):
            saved = unflatten(tensors, header["layout"])
            for name, part in parts.items():
                part.load_state_dict(saved[name])
            epochs, steps = len(saved["run"]["history"]), len(saved["run"].get("losses", ()))
            place = f"step {steps:,} of epoch {epochs + 1}" if steps else f"epoch {epochs}"
            log.info(f"Resuming after {place}.")
            return dict(saved["run"])

    def discard_checkpoint(self) -> None:
        if kind_of(self.checkpoint_path) == "checkpoint":
            self.checkpoint_path.unlink()

    def _check_same_run(self, path: Path, header: Mapping[str, Any]) -> None:
        before, now = header["settings"], self.identity["settings"]
        # A setting that the file does not know came in a later release.
        changes = [
            f"{flag(k)} was {v}, now {now.get(k)}" for k, v in before.items() if v != now.get(k)
        ]
        if header.get("data_fingerprint") != self.identity["data_fingerprint"]:
            changes.append("the data has changed")
        if changes:
            raise InputError(
                f"{path}: cannot resume, since {'; '.join(changes[:3])}. "
                "Use the same data and settings as before, or drop --resume to start again."
            )
