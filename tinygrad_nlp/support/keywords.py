"""A decorator that lets a function accept a keyword argument under PyTorch's name too."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def also_taking(**own_names: str) -> Callable[[Function], Function]:
    """After `also_taking(value="source")`, a call with `value=1` means `source=1`."""

    def decorate(plain: Function) -> Function:
        @functools.wraps(plain)
        def function(*args: Any, **options: Any) -> Any:
            renamed = {own: options.pop(name) for name, own in own_names.items() if name in options}
            return plain(*args, **options, **renamed)

        vars(function)["other_keywords"] = (*own_names, *getattr(plain, "other_keywords", ()))
        return cast(Function, function)

    return decorate
