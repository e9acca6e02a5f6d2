"""Python source as text: splitting a file into statements, and replacing solutions with blanks."""

import ast
import codecs
import dis
import re
import sysconfig
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import NamedTuple

from tinygrad_nlp.support.frames import PACKAGE

LIBRARIES = PACKAGE, sysconfig.get_path("stdlib")
BLANK = "raise NotImplementedError"
DEFINITION = re.compile(r"(def|class)\s")
NAMED = re.compile(r"^(?:def\s+|class\s+|(?=\w+\s*=))(\w+)", re.MULTILINE)
BEGINS_A_STATEMENT = re.compile(r"(?!else\b|elif\b|except\b|finally\b)[^\s#)\]}]")


class Statement(NamedTuple):
    """One statement at a file's top level. If it has a syntax error, that is its `code`."""

    line: int
    code: CodeType | SyntaxError
    defines: frozenset[str]
    uses: frozenset[str] = frozenset()


def read(path: Path) -> str:
    """Read a source file. Windows may save one as UTF-16, with a byte order mark."""
    with path.open("rb") as file:
        is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return path.read_text("utf-16" if is_utf16 else "utf-8-sig", errors="replace")


def is_students(file: str, folder: Path) -> bool:
    """A student's folder may also hold libraries, in a virtual environment."""
    is_library = file.startswith(LIBRARIES) or re.search("(site|dist)-packages", file)
    return not is_library and Path(file).is_relative_to(folder)


def students_statements(path: Path | None) -> list[Statement]:
    return statements(read(path), str(path)) if path and path.is_file() else []


@lru_cache(maxsize=64)
def statements(text: str, file: str) -> list[Statement]:
    """Each is compiled alone, so that a syntax error in one leaves the others usable."""
    lines = text.split("\n")
    cuts = [
        at
        for at, line in enumerate(lines)
        if BEGINS_A_STATEMENT.match(line) and not lines[at - 1].startswith("@")
    ] + [len(lines)]
    found = []
    while len(cuts) > 1:
        start, tries = cuts.pop(0), []
        for end in cuts:  # a string or a bracket may go on past a cut, but not into the next task
            tries.append(_compiled(lines, start, end, file))
            is_whole = isinstance(tries[-1].code, CodeType)
            if is_whole or end == len(lines) or DEFINITION.match(lines[end]):
                break
        found.append(tries[-1] if is_whole else tries[0])
        del cuts[: len(tries) - 1 if is_whole else 0]
    return found


def needed_for(name: str, file: list[Statement], known: Collection[str]) -> list[Statement]:
    """The statements that define `name` and its helpers. Experiments beside them are left out."""
    needed, names = [], [name, "*"]
    for wanted in names:
        for statement in file:
            if wanted in statement.defines and statement not in needed:
                needed.append(statement)
                names += statement.uses.difference(names, known)
    return sorted(needed, key=lambda statement: statement.line)


def with_blanks(solved: str, tasks: Collection[str]) -> str:
    """A task keeps its docstrings, its signatures and its `__init__`."""
    functions: list[ast.stmt] = []
    for node in ast.parse(solved).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name in tasks:
            functions += node.body if isinstance(node, ast.ClassDef) else [node]
    lines = solved.split("\n")
    for function in reversed(functions):
        if isinstance(function, ast.FunctionDef) and function.name != "__init__":
            first = function.body[0]
            start = first.end_lineno if ast.get_docstring(function) else first.lineno - 1
            while start and lines[start - 1].lstrip().startswith("#"):  # part of the answer
                start -= 1
            head = lines[first.lineno - 1][: first.col_offset]  # `def f(x): ` if all is one line
            lines[start : function.end_lineno] = [head + BLANK]
    return "\n".join(lines)


def _compiled(lines: list[str], start: int, end: int, file: str) -> Statement:
    try:
        code = compile("\n" * start + "\n".join(lines[start:end]), file, "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:  # a null byte; nesting
        named = re.search(NAMED, "\n".join(lines[start:end]))
        broken = error if isinstance(error, SyntaxError) else SyntaxError(str(error))
        return Statement(start + 1, broken, frozenset([named[1]] if named else []))
    defines = {step.argval for step in dis.get_instructions(code) if step.opname == "STORE_NAME"}
    if re.match(r"from .* import \*", lines[start]):
        defines = {"*"}
    return Statement(start + 1, code, frozenset(defines), frozenset(_globals_read(code)))


def _globals_read(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _globals_read(step.argval)
