"""Parsing a list of labels in one cell, written as JSON, by Python, by NumPy or by hand."""

import ast
import csv
import io
import json
import re
import tokenize
import warnings

_BRACKETED = re.compile(r"\[.*\]|\{.*\}|\([^(),]*,[^()]*\)", re.DOTALL)
_TAGS = re.compile(r"\[[^\[\]'\"]*\].*\]", re.DOTALL)  # as in [a];[b], which is no list
_OPENED = re.compile(r"""\[\s*['"]|\[[^\]]*\Z""")
_DICTIONARY = re.compile(r"""\{\s*(['"]).*?\1\s*:""")
_PYTHON_ONLY = re.compile(r"\(|(array|set|frozenset)\(")
_NUMBER = re.compile(r"[-+]?[0-9.]+(e[-+]?[0-9]+)?|True|False|nan")
_MISSING = ("None", "nan")
_QUOTES = ("''", "‘’", "“”")


class BrokenList(ValueError):
    """A cell looks like a list, but it cannot be parsed."""


def listed_labels(cell: str) -> list[str] | None:
    """The items of the list that a cell holds, or None if it holds no list."""
    is_bracketed = _BRACKETED.fullmatch(cell) and not _TAGS.fullmatch(cell)
    if not (is_bracketed or _OPENED.match(cell) or _PYTHON_ONLY.match(cell)):
        return None
    for parse in _from_json, _from_python:
        try:
            return parse(cell)
        except (ValueError, SyntaxError, tokenize.TokenError, RecursionError, MemoryError):
            continue
    if is_bracketed:
        return _from_bare_words(cell)
    if _OPENED.match(cell):
        raise BrokenList(cell)
    return None


def _from_json(cell: str) -> list[str]:
    items = json.loads(cell, parse_int=str, parse_float=str, parse_constant=lambda name: None)
    if not isinstance(items, list) or any(isinstance(item, list | dict) for item in items):
        raise ValueError("not a flat list")
    return [json.dumps(x) if isinstance(x, bool) else x for x in items if x is not None]


def _from_python(cell: str) -> list[str]:
    has_quotes = "'" in cell or '"' in cell
    if not (has_quotes or "(" in cell):
        raise ValueError("bare words and numbers keep their spelling")
    with warnings.catch_warnings(action="ignore"):  # of a backslash that starts no escape
        node = ast.parse(_with_commas(cell), mode="eval").body
    if cell == "set()":
        return []
    if isinstance(node, ast.Call) and node.args:  # array(['a'], dtype=object)
        node = node.args[0]
    if isinstance(node, ast.Constant) and isinstance(node.value, str):  # ('a')
        return [node.value]
    if not isinstance(node, ast.List | ast.Tuple | ast.Set):
        raise ValueError("not a list")
    labels = []
    for item in node.elts:
        if isinstance(item, ast.Call) and ast.unparse(item.func).startswith(("np.", "numpy.")):
            (item,) = item.args  # np.str_('a')
        if isinstance(item, ast.Constant) and isinstance(item.value, str):
            labels.append(item.value)
        elif (written := ast.unparse(item)) in _MISSING:
            continue
        elif _NUMBER.fullmatch(written) or (isinstance(item, ast.Name) and has_quotes):
            labels.append(written)
        else:
            raise ValueError("not a label")
    return labels


def _with_commas(cell: str) -> str:
    """NumPy prints ['a' 'b'], which Python would read as ['ab']."""
    parts, follows_item = [], False
    for token in tokenize.generate_tokens(io.StringIO(cell).readline):
        if token.type == tokenize.COMMENT:
            raise ValueError("a # outside quotes is part of a label")
        if token.string.strip():
            is_item = token.type == tokenize.STRING or token.string in _MISSING
            parts.append("," * (is_item and follows_item) + token.string)
            follows_item = is_item
    return " ".join(parts)


def _from_bare_words(cell: str) -> list[str]:
    """[credit card, loan] as people type it, or [1 2] as NumPy prints numbers."""
    inside = cell[1:-1].strip()
    words = inside.split()
    if "..." in words or "...," in words or _DICTIONARY.match(cell):
        raise BrokenList(cell)
    if all(map(_NUMBER.fullmatch, words)):
        return [word for word in words if word not in _MISSING]
    separator = next((each for each in ",;|" if each in inside), ",")
    try:
        (parts,) = csv.reader(
            [inside.replace("\n", " ")], delimiter=separator, skipinitialspace=True, strict=True
        )
    except csv.Error as error:
        raise BrokenList(cell) from error
    labels = []
    for part in map(str.strip, parts):
        if len(part) > 1 and part[0] + part[-1] in _QUOTES and "' '" not in part:
            part = part[1:-1]
        elif part.startswith(("'", "[", "{")):
            raise BrokenList(cell)
        labels.append(part)
    return [label for label in labels if label != "nan"]
