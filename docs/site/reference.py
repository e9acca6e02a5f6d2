"""Writes the pages of the API reference from the docstrings.

It imports the package and asks Python, as `help` does. A tool that only reads the source would
find no docstring for a function such as `torch.tanh`, which is made from a method of Tensor.
"""

import functools
import inspect
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
INDEX = "docs/reference.md"
ROW = re.compile(r"^\| \[`([\w.]+)`\]\([^)]+\)", re.MULTILINE)  # | [`module`](its source)
CODE_OR_SPECIAL = re.compile(r"(`[^`]+`)|[\\*_\[\]#]|(<)")
LINE_LENGTH = 72  # a longer signature gets a line for each argument


def documented() -> list[str]:
    """The modules and classes that have a page: those in the tables of docs/reference.md."""
    return ROW.findall((ROOT / INDEX).read_text("utf-8"))


def index() -> str:
    """docs/reference.md, with links to the generated pages in place of links to the source."""
    return ROW.sub(r"| [`\1`](reference/\1.md)", (ROOT / INDEX).read_text("utf-8"))


def page(path: str) -> str:
    """The Markdown for a module, such as "tinygrad_nlp.nn", or for a class with its own page."""
    owner = pkgutil.resolve_name(path)
    parts = [f"# `{path}`", "Part of the [API reference](../reference.md).", prose(owner)]
    if inspect.isclass(owner):
        parts += members(owner, owner.__name__, "##")
    for name in sorted(getattr(owner, "__all__", ()), key=str.lower):
        parts.append(f"## `{name}`")
        parts += entry(path, name, getattr(owner, name))
    return "\n\n".join(parts)


def entry(path: str, name: str, value: Any) -> Iterator[str]:
    """The paragraphs about one name of the module `path`."""
    own_page = value.__name__ if inspect.ismodule(value) else f"{path}.{name}"
    if own_page in documented():
        yield f"See [`{own_page}`]({own_page}.md)."
    elif inspect.ismodule(value):
        yield prose(value)
    elif inspect.isclass(value) and is_ours(value):
        yield from class_entry(name, value)
    elif inspect.isfunction(value):
        yield from (signature(name, value), prose(value), source_link(value))
    elif len(repr(value)) <= LINE_LENGTH:
        yield f"Its value is `{value!r}`."
    else:
        yield "A constant."


def class_entry(name: str, cls: type) -> Iterator[str]:
    """How to make an object, the docstring, and each public method and property."""
    if not issubclass(cls, Exception):
        yield signature(name, cls)
    yield prose(cls)
    if bases := [base for base in cls.__mro__[1:] if base in public_classes()]:
        yield f"It also has the methods of `{bases[0].__name__}`."
    yield source_link(cls)
    yield from members(cls, name, "###")


def members(cls: type, class_name: str, heading: str) -> Iterator[str]:
    """Those that it inherits from a public class are described there, and not again."""
    described = {
        each for base in cls.__mro__[1:] if base in public_classes() for each in base.mro()
    }
    own = [base for base in cls.__mro__ if is_ours(base) and base not in described]
    names = {name for base in own for name in vars(base) if not name.startswith("_")}
    for name in sorted(names, key=str.lower):
        value = inspect.getattr_static(cls, name)
        if isinstance(value, property | functools.cached_property):
            yield from (f"{heading} `{class_name}.{name}`", prose(value))
        elif inspect.isfunction(value) or isinstance(value, classmethod | staticmethod):
            call = signature(name, getattr(cls, name), skip_self=inspect.isfunction(value))
            yield from (f"{heading} `{class_name}.{name}`", call, prose(value))


@functools.cache
def public_classes() -> set[type]:
    """Our classes that have an entry in the reference."""
    modules = map(pkgutil.resolve_name, documented())
    found = [getattr(each, name) for each in modules for name in getattr(each, "__all__", ())]
    return {value for value in found if inspect.isclass(value) and is_ours(value)}


def is_ours(value: Any) -> bool:
    """Whether this package defines it, and not NumPy or Python."""
    return bool(value.__module__.startswith("tinygrad_nlp"))


def signature(name: str, function: Any, skip_self: bool = False) -> str:
    """The arguments with their defaults. Their types are left to the source."""
    if inspect.isclass(function) and inspect.isfunction(function.__init__):
        function, skip_self = function.__init__, True  # Module.__new__ would hide the arguments
    found = list(inspect.signature(function).parameters.values())
    plain = [without_type(each) for each in found[skip_self:]]
    text = f"{name}{inspect.Signature(plain)}"
    if len(text) > LINE_LENGTH:
        text = name + re.sub(r"(^\(|, )(?=[\w*/]+[=,)])", r"\1\n    ", text[len(name) : -1]) + "\n)"
    return f"```python\n{text}\n```"


def without_type(argument: inspect.Parameter) -> inspect.Parameter:
    """As a function, a method of Tensor calls its first argument `input`."""
    name = "input" if argument.name == "self" else argument.name
    return argument.replace(name=name, annotation=argument.empty)


def source_link(value: Any) -> str:
    """A link to the file that defines it."""
    file = Path(inspect.getfile(inspect.unwrap(value))).relative_to(ROOT).as_posix()
    return f"Source: [{file.removeprefix('tinygrad_nlp/')}](../../{file})"


def prose(value: Any) -> str:
    """The docstring as Markdown. A formula such as `a*b*c` must not turn into italics."""
    paragraphs = []
    for text in (inspect.getdoc(value) or "").split("\n\n"):
        if text.startswith(">>>"):
            paragraphs.append(f"```pycon\n{text}\n```")
        elif text.startswith("    "):
            paragraphs.append(text)
        else:
            paragraphs.append(CODE_OR_SPECIAL.sub(escaped, text))
    return "\n\n".join(paragraphs)


def escaped(found: re.Match[str]) -> str:
    """Text between backticks stays as it is."""
    if found[1]:
        return found[1]
    return "&lt;" if found[2] else f"\\{found[0]}"
