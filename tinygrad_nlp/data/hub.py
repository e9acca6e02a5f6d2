"""Downloading data sets from the Hugging Face Hub, and explaining the Hub's errors."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tinygrad_nlp.data.entries import format_suffix
from tinygrad_nlp.data.readers import SPREADSHEETS, SUFFIXES
from tinygrad_nlp.data.rows import ReadOptions
from tinygrad_nlp.data.sources import SPLIT_NAMES, place_eval_split
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.browser import importing_for

log = logging.getLogger(__name__)

OFFLINE = "To work offline, download its files and give the path of their folder."
SIGN_IN = "sign in with `hf auth login` or set HF_TOKEN"


def is_hub_id(data: str) -> bool:
    """Whether `data` has the form `owner/name`, and does not look like a local path."""
    namespace, _, _ = data.partition("/")
    files = (*SUFFIXES, *SPREADSHEETS, ".zip", ".bin", ".vec", ".safetensors")
    return (
        re.fullmatch(r"[A-Za-z0-9][\w.-]*/[\w.-]+", data, re.ASCII) is not None
        and format_suffix(Path(data)) not in files
        and not Path(namespace).exists()
    )


def hub_splits(name: str, options: ReadOptions) -> dict[str, Any]:
    """Each split as an Arrow table. A plain name wins over one such as validation_matched."""
    with importing_for(f"downloading {name}"):
        import datasets

    try:
        loaded = datasets.load_dataset(name, options.config)
    except Exception as error:  # the library raises many kinds, from several HTTP clients
        raise hub_error(name, error) from error
    found: dict[str, str] = {}
    for split in sorted(
        loaded, key=lambda s: (s not in SPLIT_NAMES.values(), s not in SPLIT_NAMES)
    ):
        roles = {SPLIT_NAMES[word] for word in split.lower().split("_") if word in SPLIT_NAMES}
        if len(roles) == 1:
            found.setdefault(roles.pop(), split)
    place_eval_split(found, {split: split for split in loaded})
    if not found:
        raise InputError(
            f"{name}: none of its splits is called train, validation or test. Its splits are "
            f"{', '.join(loaded)}. Save one as a file instead."
        )
    if set(loaded) != set(found):
        uses = [f"{split} is the {role} split" for role, split in found.items() if split != role]
        unused = [f"{split} is not read" for split in loaded if split not in found.values()]
        log.warning(f"{name}: {', '.join(uses + unused)}.")
    return {role: loaded[split].data for role, split in found.items()}


def hub_error(name: str, error: BaseException, file: str | None = None) -> InputError:
    """Turn an error of a Hub client into a message with the cause and what to do.

    `file` names a missing file, for a repository that has been downloaded only in part.
    """
    said = " ".join(str(error).split()) or type(error).__name__
    kinds = {kind.__name__ for each in _causes(error) for kind in type(each).__mro__}
    status = _status(error)
    if configs := re.search(r"(?:available configs|Available): (\[.*?\])", said):
        cause, remedy = f"its configurations are {configs[1]}", "Choose one with --config."
    elif "GatedRepoError" in kinds or "is a gated" in said:
        cause, remedy = "it is gated", f"Accept its terms on its page, then {SIGN_IN}."
    elif status == 429:
        cause = "the Hub answered 429, too many requests"
        remedy = f"Wait a few minutes, or for a higher limit {SIGN_IN}."
    elif status >= 500:
        cause, remedy = f"the Hub answered {status}, a server error", f"Try again later. {OFFLINE}"
    elif "scripts are no longer supported" in said:
        cause = "it is built by a script, and those are never run"
        remedy = "Use a copy of it that is stored as Parquet or CSV."
    elif "RemoteEntryNotFoundError" in kinds and "config.json" in said:
        cause, remedy = "it has no config.json", "Use a copy of it that transformers has saved."
    elif kinds & {"RepositoryNotFoundError", "DatasetNotFoundError"} or status in (403, 404):
        cause = "no such file here, and it was not found on the Hugging Face Hub"
        remedy = f"Check the id. If it is private, {SIGN_IN}. {OFFLINE}"
    elif file:
        cause = f"the Hub cannot be reached: {said.rstrip('.')}"
        remedy = f"Run this once with a connection. {OFFLINE}"
    else:
        cause = f"no such file here, and the Hugging Face Hub request failed: {said.rstrip('.')}"
        remedy = f"Check the connection and the id. {OFFLINE}"
    if file:
        cause = f"{file} has not been downloaded, and {cause}"
    return InputError(f"{name}: {cause}.\n{remedy}")


def is_unreachable(error: BaseException) -> bool:
    """Whether the Hub is offline or busy. False if it answered that the request is wrong."""
    return not 400 <= _status(error) < 429


def _status(error: BaseException) -> int:
    responses = (getattr(each, "response", None) for each in _causes(error))
    return next((response.status_code for response in responses if response is not None), 0)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
