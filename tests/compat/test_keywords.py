"""Whatever we offer takes its arguments under PyTorch's names.

Most of PyTorch's functions are compiled, so their signatures are read from its stub files.
"""

import ast
import inspect
from collections import defaultdict
from pathlib import Path

import pytest

import tinygrad_nlp
from tests.compat.test_idioms import NAMESPACES, public_names, resolve

STUBS = {
    "": "_C/_VariableFunctions.pyi",
    "Tensor": "_C/__init__.pyi",
    "nn.functional": "nn/functional.pyi",
}
# Where a stub is wrong, or the argument is one that no script names.
LEFT_OUT = {"copy_", "from_numpy", "new", "requires_grad_", "uniform_", "UninitializedParameter"}


def stub_signatures(pytorch, namespace):
    """For each name its overloads, and for each of those its positional names and the required."""
    found = defaultdict(list)
    body = []
    if namespace in STUBS:
        body = ast.parse((Path(pytorch.__file__).parent / STUBS[namespace]).read_text()).body
    if namespace == "Tensor":
        body = next(node for node in body if getattr(node, "name", "") == "TensorBase").body
    for node in body:
        if isinstance(node, ast.FunctionDef) and not node.args.vararg:
            names = [argument.arg for argument in node.args.args]
            required = names[: len(names) - len(node.args.defaults)]
            found[node.name].append((names, required))
    return found


def operator_signatures(pytorch, name):
    """`linalg` has no stubs. Its operators list their arguments, and call the first `self`."""
    for schema in getattr(pytorch.ops.aten, f"linalg_{name}")._schemas.values():
        yield [argument.name for argument in schema.arguments if not argument.kwarg_only], []


def python_signature(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    if any(p.kind == p.VAR_POSITIONAL for p in parameters):
        return []
    named = [p for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
    return [([p.name for p in named], [p.name for p in named if p.default is p.empty])]


def refused(function, names, required):
    """Those of PyTorch's names for the arguments that we have, which `function` does not take."""
    parameters = inspect.signature(function).parameters.values()
    if any(p.kind == p.VAR_KEYWORD for p in parameters):
        required = []  # it passes them on
    function = function.__init__ if inspect.isclass(function) else function
    places = sum(p.kind == p.POSITIONAL_OR_KEYWORD for p in parameters)
    taken = {p.name for p in parameters if p.kind != p.VAR_POSITIONAL}
    taken |= {"self", *getattr(function, "other_keywords", ())}
    return [name for name in names[: max(places, len(required))] if name not in taken]


@pytest.mark.filterwarnings("ignore:.*is deprecated")
@pytest.mark.parametrize("namespace", NAMESPACES)
def test_every_argument_can_be_given_by_pytorchs_keyword(pytorch, namespace):
    stubs = stub_signatures(pytorch, namespace)
    faults = {}
    compared = 0
    for name in sorted(public_names(namespace) - LEFT_OUT):
        ours, theirs = (
            getattr(resolve(lib, namespace), name, None) for lib in (tinygrad_nlp, pytorch)
        )
        overloads = python_signature(theirs) or stubs[name]
        if namespace == "linalg":
            overloads = list(operator_signatures(pytorch, name))
        if overloads and callable(ours):
            compared += 1
            faults[name] = min((refused(ours, *overload) for overload in overloads), key=len)
    assert {name: names for name, names in faults.items() if names} == {}
    assert compared
