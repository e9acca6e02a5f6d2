"""Options that several commands share, and one option for each field of a Settings class."""

import inspect
import os
from collections.abc import Callable, Collection
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from tinygrad_nlp.data import ReadOptions
from tinygrad_nlp.data.lines import as_utf8
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.recipes.settings import BaseSettings, flag, plain_type

Command = TypeVar("Command", bound=Callable[..., None])


def new_file(help: str) -> Any:
    """An option that names a file to write. It is checked as typed: Path("new/") is "new"."""

    def checked(name: str) -> Path:
        if name.endswith(("/", os.sep)):
            raise typer.BadParameter(f"cannot write {name}, a folder. Add the name of a file.")
        return Path(name)

    return typer.Option(metavar="FILE", help=help, parser=checked)


CorpusName = Annotated[
    str | None,
    typer.Argument(
        metavar="CORPUS", help="A file, a folder or a Hub id. By default, Python's manual."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON value.")]
ModelFile = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="A model file from train --out, or a classifier's Hub id or folder."
    ),
]
Out = Annotated[Path | None, new_file("Save the trained model here. By default, it is not saved.")]
Plot = Annotated[Path | None, new_file("Draw the learning curves in this PNG, SVG or PDF file.")]
Resume = Annotated[
    bool,
    typer.Option("--resume", help="Resume an interrupted run from its checkpoint. Needs --out."),
]

READ_OPTIONS: dict[str, tuple[Any, str]] = {
    "text_column": (
        list[str],
        "The column with the texts. By default text, sentence or review. Repeat the option to "
        "join several columns.",
    ),
    "pair_column": (str, "The column with the second text of each pair. Needs a pretrained model."),
    "label_column": (
        list[str],
        "The column with the labels. By default label, sentiment, class, labels or category. "
        "Repeat the option if each label has its own column of 0s and 1s.",
    ),
    "multi_label": (bool, "A text can have several labels, in one cell such as a;b."),
    "no_header": (bool, "The table has no header row. Its columns are called 1, 2 and so on."),
    "sheet": (str, "The sheet to read from an Excel workbook."),
    "encoding": (str, "The text encoding of the files, such as cp1252. By default UTF-8."),
    "config": (str, "The configuration (subset) to read from a Hub data set."),
}


def with_settings(
    settings: type[BaseSettings], without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Add an option for each setting. The command gets them in `**options`, None if not given."""
    parameters = []
    for each in fields(settings):
        if each.name in without:
            continue
        choices = each.metadata["choices"]
        help = each.metadata["help"] + _describe_default(settings, each.name, each.default)
        option = typer.Option(help=help, metavar=choices and "|".join(choices))
        parameters.append(_parameter(each.name, plain_type(each.type), option))
    return lambda command: _extended(command, parameters)


def _describe_default(settings: type[BaseSettings], name: str, usual: Any) -> str:
    """Such as " [default: 0.5 for lstm; otherwise 0.2]"."""
    if usual is None:
        return ""
    models_by_value: dict[Any, list[str]] = {}
    for label, defaults in settings.MODEL_DEFAULTS.items():
        if name in defaults:
            clearer = label.replace("either", "a pretrained model")  # the key itself is public
            models_by_value.setdefault(defaults[name], []).append(clearer)
    special = [f"{value} for {_one_of(labels)}" for value, labels in models_by_value.items()]
    if not special:
        return f" [default: {usual}]"
    return f" [default: {'; '.join(special)}; otherwise {usual}]"


def _one_of(words: list[str]) -> str:
    """Such as "a, b or c"."""
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


def with_read_options(
    *without: str, pairs: bool = False, hidden: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Add the options for reading data. A hidden one is accepted, but `--help` does not list it."""
    parameters = []
    for name, (kind, help) in READ_OPTIONS.items():
        if name in without or (name == "pair_column" and not pairs):
            continue
        metavar = None if kind is bool else "NAME"
        option = typer.Option(flag(name), help=help, metavar=metavar, hidden=name in hidden)
        parameters.append(_parameter(name, kind, option))
    return lambda command: _extended(command, parameters)


def with_corpus_options(command: Command) -> Command:
    """A corpus has no labels. `--label-column` does nothing, but older scripts may pass it."""
    return with_read_options("multi_label", hidden=["label_column"])(command)


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The settings that the user gave, and any options for reading as `read`."""
    chosen = {name: value for name, value in options.items() if value is not None}
    read = {name: _decoded(chosen.pop(name)) for name in READ_OPTIONS if name in chosen}
    return {**chosen, "read": ReadOptions(**read)} if "encoding" in options else chosen


def _decoded(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(as_utf8, value)) or None
    return as_utf8(value) if isinstance(value, str) else value


def parse_list(text: str, kind: type, option: str) -> list[Any]:
    convert: Any = {"true": True, "false": False}.__getitem__ if kind is bool else kind
    try:
        return [convert(item.strip()) for item in text.split(",") if item.strip()]
    except (ValueError, KeyError) as error:
        expected = {int: "whole numbers", float: "numbers", bool: "true or false"}[kind]
        raise InputError(f"{option} needs {expected} separated by commas, got {text!r}") from error


def parse_variations(requests: list[str], settings: type[BaseSettings]) -> dict[str, list[Any]]:
    """["lr=0.1,0.01"] as {"lr": [0.1, 0.01]}."""
    kinds = {each.name: plain_type(each.type) for each in fields(settings)}
    varied = {}
    for request in requests:
        name, _, values = request.partition("=")
        name = name.strip(" -").replace("-", "_")
        if name not in kinds:
            raise InputError(
                "--vary needs a setting and its values, such as lr=0.01,0.001. "
                f"There is no setting {name!r:.60}: see --help."
            )
        if name in varied:
            raise InputError(f"--vary has {name} twice. List all its values in one --vary.")
        varied[name] = parse_list(values, kinds[name], f"--vary {flag(name)[2:]}")
    return varied


def _parameter(name: str, kind: Any, option: Any) -> inspect.Parameter:
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _extended(command: Command, parameters: list[inspect.Parameter]) -> Command:
    """Typer reads a command's options from its signature."""
    own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
    vars(command)["__signature__"] = inspect.Signature(own + parameters)
    return command
