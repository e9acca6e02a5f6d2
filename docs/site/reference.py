"""Writes the pages of the API reference from the docstrings.

It imports the package and asks Python, as `help` does. A tool that only reads the source would
find no docstring for a function such as `torch.tanh`, which is made from a method of Tensor.
"""

import dataclasses
import functools
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
INDEX = "docs/reference.md"
ROW = re.compile(r"^\| \[`([\w.]+)`\]\([^)]+\)", re.MULTILINE)  # | [`module`](its source)
CODE_OR_SPECIAL = re.compile(r"`[^`]+`|[\\*_\[\]#<]")
OBJECT = re.compile(r"<(?:function|class|module) '?([\w.]+)[^>]*>")  # <function relu at 0x7f>
LINE_LENGTH = 72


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
    for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
        if "help" in field.metadata:  # a setting, with the text that --help shows for it
            yield f"- `{field.name}`: {as_text(field.metadata['help'])}"
    if bases := public_bases(cls):
        base = bases[0].__name__
        yield f"It also has the methods of [`{base}`]({public_classes()[bases[0]]})."
    yield source_link(cls)
    yield from members(cls, name, "###")


def members(cls: type, class_name: str, heading: str) -> Iterator[str]:
    """Those that it inherits from a public class are described there, and not again."""
    described = {each for base in public_bases(cls) for each in base.__mro__}
    own = [base for base in cls.__mro__ if is_ours(base) and base not in described]
    names = {name for base in own for name in vars(base) if not name.startswith("_")}
    for name in sorted(names, key=str.lower):
        title = f"{heading} `{class_name}.{name}`"
        value = getattr(cls, name)
        if isinstance(value, property | functools.cached_property):
            yield from (title, prose(value))
        elif inspect.isfunction(value) or inspect.ismethod(value):
            has_self = inspect.isfunction(inspect.getattr_static(cls, name))
            yield from (title, signature(name, value, skip_self=has_self), prose(value))
        elif isinstance(value, bool | str | None) and not dataclasses.is_dataclass(cls):
            yield from (title, f"An attribute, `{value!r}` by default.")


def public_bases(cls: type) -> list[type]:
    """Its base classes that have an entry in the reference, the nearest first."""
    return [base for base in cls.__mro__[1:] if base in public_classes()]


@functools.cache
def public_classes() -> dict[type, str]:
    """Our classes that have an entry in the reference, and the link to each entry."""
    links: dict[type, str] = {}
    for path in documented():
        module = pkgutil.resolve_name(path)
        for name in getattr(module, "__all__", ()):
            value = getattr(module, name)
            if inspect.isclass(value) and is_ours(value):
                links.setdefault(value, f"{path}.md#{name.lower()}")
    return links


def is_ours(value: Any) -> bool:
    """Whether this package defines it, and not NumPy or Python."""
    return bool(value.__module__.startswith("tinygrad_nlp"))


def signature(name: str, function: Any, skip_self: bool = False) -> str:
    """The arguments with their defaults. Their types are left to the source."""
    if inspect.isclass(function) and inspect.isfunction(function.__init__):
        function = function.__init__  # Module.__new__ would hide the arguments
        skip_self = True
    arguments = list(inspect.signature(function).parameters.values())
    plain = inspect.Signature([plain_argument(each) for each in arguments[skip_self:]])
    text = OBJECT.sub(r"\1", f"{name}{plain}")
    return f"```python\n{textwrap.fill(text, LINE_LENGTH, subsequent_indent='    ')}\n```"


def plain_argument(argument: inspect.Parameter) -> inspect.Parameter:
    """It has no type. In a function that was made from a method, `self` is called `input`."""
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
            paragraphs.append(as_text(text))
    return "\n\n".join(paragraphs)


def as_text(text: str) -> str:
    """Markdown that shows each character as it is. Only backticks keep their meaning."""

    def escaped(found: re.Match[str]) -> str:
        if found[0].startswith("`"):
            return found[0]
        return "&lt;" if found[0] == "<" else f"\\{found[0]}"

    return CODE_OR_SPECIAL.sub(escaped, text)
