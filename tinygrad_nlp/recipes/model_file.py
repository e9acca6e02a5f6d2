"""Reading and writing model files: safetensors, with weights, a vocabulary and a JSON header."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from tinygrad_nlp.api.serialization import from_json, read_safetensors, to_json, write_safetensors
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.support.files import PathLike

FORMAT_VERSION = 2
# Only for a file that an earlier release would misread. That release then raises an error.
NEWEST_FORMAT_VERSION = 3
METADATA_KEY = "tinygrad_nlp"
# The vocabulary is a tensor, since the metadata is limited to 100 MB. Version 1 has it as metadata.
VOCABULARY = "vocabulary"


def write_model_file(
    path: PathLike,
    kind: str,
    tensors: Mapping[str, Tensor],
    format_version: int = FORMAT_VERSION,
    **header: Any,
) -> None:
    if VOCABULARY in header:
        tensors = {**tensors, VOCABULARY: to_json(header.pop(VOCABULARY))}
    described = {"format_version": format_version, "kind": kind, **header}
    write_safetensors(path, tensors, {METADATA_KEY: json.dumps(described)})


def read_model_file(path: PathLike, kind: str | None) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and the header of a file of this `kind`, or of any kind for None."""
    tensors, metadata = read_safetensors(path)
    if METADATA_KEY not in metadata:
        raise InputError(
            f"{path}: a safetensors file, but not a tinygrad-nlp model. Make one with train --out."
        )
    with reporting_damage(path):
        header = json.loads(metadata[METADATA_KEY])
        version, found = header["format_version"], header["kind"]
        is_newer = version > NEWEST_FORMAT_VERSION
        if not is_newer and not (version >= 1 and isinstance(header["settings"], dict)):
            raise ValueError(f"format version {version}")
        if not is_newer and VOCABULARY in tensors:
            header[VOCABULARY] = from_json(tensors.pop(VOCABULARY))
    if is_newer:
        raise InputError(
            f"{path}: has format version {version}, which is newer than this release reads "
            f"({NEWEST_FORMAT_VERSION}). Upgrade tinygrad-nlp."
        )
    if kind is not None and found != kind:
        raise InputError(f"{path}: holds a {found}, not a {kind}. Give the file of a {kind}.")
    for name, tensor in tensors.items():
        # A checkpoint also has the optimizer's sums of squares, which may overflow harmlessly.
        if found != "checkpoint" and not np.isfinite(tensor.array).all():
            raise InputError(
                f"{path}: damaged: {name} has a NaN or infinity. Copy it again, or train again."
            )
    return tensors, header


def kind_of(path: PathLike) -> str | None:
    """The kind of model file, such as "checkpoint", or None. It reads only the header."""
    try:
        _, metadata = read_safetensors(path, only=())
        return str(json.loads(metadata[METADATA_KEY])["kind"])
    except (LookupError, TypeError, ValueError):
        return None


def began_on_the_hub(path: PathLike) -> bool:
    """Whether the file holds a GPT-2 or a Llama, and not a language model trained from scratch.

    The vocabulary of such a file is a dict that describes its tokenizer, not a list of tokens.
    """
    if kind_of(path) != "language model":
        return False
    tensors, _ = read_safetensors(path, only=[VOCABULARY])
    with reporting_damage(path):
        return VOCABULARY in tensors and isinstance(from_json(tensors[VOCABULARY]), dict)


@contextmanager
def reporting_damage(path: PathLike) -> Iterator[None]:
    """Report an error in the block as a damaged file. The block can then trust the header."""
    try:
        yield
    except (LookupError, TypeError, ValueError, RuntimeError, AttributeError) as error:
        raise InputError(
            f"{path}: damaged, or from a newer release ({error!s:.150}). "
            "Copy it again, or upgrade tinygrad-nlp."
        ) from error


def strings(values: Any) -> list[str]:
    """Check that a value from a header, such as the labels, is a list of strings."""
    if not (isinstance(values, list) and all(isinstance(value, str) for value in values)):
        raise TypeError("expected a list of strings")
    return values
