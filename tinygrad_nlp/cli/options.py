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
        metavar="[CORPUS]", help="A file, a folder or a Hub id. By default, Python's manual."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON value.")]
ModelFile = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="Made by train --out, or a classifier's Hub id or folder."
    ),
]
Out = Annotated[Path | None, new_file("Save the model here.")]
Plot = Annotated[Path | None, new_file("Draw learning curves (PNG, SVG).")]
Resume = Annotated[bool, typer.Option("--resume", help="Continue the stopped run for --out.")]

READ_OPTIONS: dict[str, tuple[Any, str]] = {
    "text_column": (list[str], "By default: text, sentence or review. Repeat it to join several."),
    "pair_column": (str, "The second text of each pair, for a pretrained model."),
    "label_column": (
        list[str],
        "By default: label, sentiment, class, labels or category. Repeat it for 0/1 columns.",
    ),
    "multi_label": (bool, "A label cell such as a;b holds several labels."),
    "no_header": (bool, "The first row is data, and the columns are called 1, 2, ..."),
    "sheet": (str, "The sheet of a workbook."),
    "encoding": (str, "The encoding of the files, if it is not UTF-8."),
    "config": (str, "The configuration of a Hub data set."),
}


def with_settings(
    settings: type[BaseSettings], without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Add an option for each setting. The command gets them in `**options`, None if not given."""
    parameters = []
    for each in fields(settings):
        choices = each.metadata["choices"]
        special = [
            f"{model}: {d[each.name]}"
            for model, d in settings.MODEL_DEFAULTS.items()
            if each.name in d
        ]
        default = (
            ""
            if each.default is None
            else f" [default: {'; '.join([str(each.default), *special])}]"
        )
        option = typer.Option(
            help=each.metadata["help"] + default, metavar=choices and "|".join(choices)
        )
        if each.name not in without:
            parameters.append(_parameter(each.name, plain_type(each.type), option))
    return lambda command: _extended(command, parameters)


def with_read_options(*without: str, pairs: bool = False) -> Callable[[Command], Command]:
    options = [
        _parameter(name, kind, typer.Option(flag(name), help=help))
        for name, (kind, help) in READ_OPTIONS.items()
        if name not in without and (pairs or name != "pair_column")
    ]
    return lambda command: _extended(command, options)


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
        raise InputError(f"{option} needs {expected} between commas, got {text!r}") from error


def parse_variations(requests: list[str], settings: type[BaseSettings]) -> dict[str, list[Any]]:
    """["lr=0.1,0.01"] as {"lr": [0.1, 0.01]}."""
    kinds = {each.name: plain_type(each.type) for each in fields(settings)}
    varied = {}
    for request in requests:
        name, _, values = request.partition("=")
        name = name.strip(" -").replace("-", "_")
        if name not in kinds or name in varied:
            raise InputError("--vary needs a setting, once, and its values, such as lr=0.01,0.001")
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
