"""Support for users' subclasses of layers, whose methods may differ from PyTorch's."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

from tinygrad_nlp.random import drawing_from, stream


def overrides(module: object, base: type, name: str) -> bool:
    """Whether the module overrides the method `name` of the class `base`."""
    return getattr(getattr(module, name), "__func__", None) is not getattr(base, name)


def accepts(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> bool:
    """Whether the function can be called with these arguments."""
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    except ValueError:  # a built-in function may not say what it takes
        return True
    return True


def init_mixin(init: Callable[..., None], args: Any, kwargs: Any) -> None:
    """Call the next `__init__` after Module's, such as Mixin's in `class A(Module, Mixin)`.

    If that method needs arguments and none were given, it is skipped. The subclass then calls it
    itself, as it must in PyTorch.
    """
    is_objects = getattr(init, "__objclass__", None) is object
    if not is_objects and (args or kwargs or accepts(init)):
        init(*args, **kwargs)


def class_of_slice(row: object, plain: type) -> Any:
    """The class for a slice of a container: its own if that takes modules, and else `plain`."""
    init = type(row).__init__
    _, *arguments = inspect.signature(init).parameters.values()
    takes_modules = any(a.name == "modules" or a.kind == a.VAR_POSITIONAL for a in arguments[:1])
    return type(row) if takes_modules and accepts(init, row, []) else plain


def reset_in_turn(child: Any, reset_parent: Callable[[], None]) -> None:
    """Initialize a child layer and then its parent, which may overwrite the child's weights.

    With PyTorch's random numbers, the child draws first. With this package's own, the parent must
    draw first. So the child is first filled from a spare generator. After the parent's turn, the
    child draws again, for the weights that the parent did not change.
    """
    if stream().is_pytorchs:
        child.reset_parameters()
        reset_parent()
        return
    spare_seed = int(copy.deepcopy(stream().rng).integers(2**63))
    with drawing_from(type(stream())(spare_seed)):
        child.reset_parameters()
    before = [(weight, weight.detach().clone()) for weight in child.parameters()]
    reset_parent()
    changed = [(weight, weight.detach().clone()) for weight, old in before if not weight.equal(old)]
    child.reset_parameters()
    for weight, value in changed:
        weight.detach().copy_(value)
