"""Every public name has a docstring of its own, and the examples in docstrings run."""

import doctest
import importlib
import inspect
import pkgutil

import pytest

import tinygrad_nlp

FOUND = pkgutil.walk_packages(tinygrad_nlp.__path__, "tinygrad_nlp.")
MODULES = [
    "tinygrad_nlp",
    *(each.name for each in FOUND if each.name != "tinygrad_nlp.__main__"),
]

# An example may use these without importing them, as PyTorch's do.
USUAL_NAMES = {"torch": tinygrad_nlp, "nn": tinygrad_nlp.nn, "F": tinygrad_nlp.nn.functional}


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("tinygrad_nlp")


def public_objects(module):
    """The functions and classes in `__all__`, and those classes' methods and properties."""
    for name in getattr(module, "__all__", ()):
        value = getattr(module, name)
        if is_ours(value) and inspect.isfunction(value):
            yield name, value
        elif is_ours(value) and inspect.isclass(value):
            yield name, value
            for base in filter(is_ours, value.__mro__):
                for member, found in vars(base).items():
                    found = getattr(found, "__func__", found)
                    is_code = inspect.isfunction(found) or isinstance(found, property)
                    if is_code and not member.startswith("_"):
                        yield f"{base.__name__}.{member}", found


def has_docstring(value):
    """A dataclass or a named tuple gets its signature as a docstring, which does not count."""
    text = value.__doc__ or ""
    return bool(text.strip()) and not text.startswith(f"{getattr(value, '__name__', '')}(")


@pytest.mark.parametrize("path", MODULES)
def test_every_public_name_has_a_docstring(path):
    module = importlib.import_module(path)
    missing = {name for name, value in public_objects(module) if not has_docstring(value)}
    assert module.__doc__
    assert not missing, " ".join(sorted(missing))


def examples_in(path):
    """Those of the course are about the student's code, and the grader's tests run them."""
    if path.startswith("tinygrad_nlp.exercises.course"):
        return []
    found = doctest.DocTestFinder().find(importlib.import_module(path), globs=USUAL_NAMES)
    return [test for test in found if test.examples]


@pytest.mark.parametrize("path", [path for path in MODULES if examples_in(path)])
def test_the_examples_print_what_they_say(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    report = []
    for test in examples_in(path):
        tinygrad_nlp.manual_seed(0)
        runner.run(test, out=report.append)
    assert not report, "".join(report)
