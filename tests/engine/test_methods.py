"""An editor's go-to-definition reaches the code of each method of Tensor, and a pickle finds it."""

import ast
import inspect
import pickle

import pytest

import tinygrad_nlp as torch

CLASSES = torch.Tensor.__mro__[:-1]  # without `object`


def methods_of(cls):
    return {name: value for name, value in vars(cls).items() if inspect.isfunction(value)}


def defs_and_their_aliases(cls):
    """The name of the def behind each name that is a def, or an alias right under one."""
    found = {}
    latest_def = None
    for statement in ast.parse(inspect.getsource(cls)).body[0].body:
        match statement:
            case ast.FunctionDef(name=name):
                found[name] = latest_def = name
            case ast.Assign(targets=aliases, value=ast.Name(id=name)) if name == latest_def:
                found.update({alias.id: name for alias in aliases})
    return found


@pytest.mark.parametrize("cls", CLASSES)
def test_each_method_is_a_def_or_an_alias_under_its_def(cls):
    written = defs_and_their_aliases(cls)
    for name, method in methods_of(cls).items():
        is_operator_of_tensor = cls is torch.Tensor and name.startswith("__")
        assert method.__qualname__ == f"{cls.__name__}.{method.__name__}"
        assert written.get(name) == method.__name__ or is_operator_of_tensor, name


def test_no_family_hides_a_method_of_another():
    names = [name for cls in CLASSES for name in methods_of(cls)]
    assert len(names) == len(set(names))


def test_every_method_and_function_can_be_pickled():
    methods = [method for cls in CLASSES for method in methods_of(cls).values()]
    functions = [getattr(torch, name) for name in torch.__all__]
    for function in filter(inspect.isfunction, methods + functions):
        assert pickle.loads(pickle.dumps(function)) is function


def test_pickles_that_name_tensor_as_the_class_still_open():
    assert pickle.loads(b"\x80\x04ctinygrad_nlp.engine.tensor\nTensor.tanh\n.") is torch.Tensor.tanh
    assert pickle.loads(b"\x80\x04ctinygrad_nlp\nsquare\n.") is torch.square
