"""`Sample`: the arguments of one call, as arrays. This package or PyTorch makes them tensors."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from tinygrad_nlp.support.dtypes import Array

# A function of tensors, and the tensors to call it with.
Call: TypeAlias = tuple[Callable[..., Any], list[Any]]


class Constant:
    """Marks a float array for which no gradient is wanted, such as class weights."""

    def __init__(self, array: Array) -> None:
        self.array = array


class Sample:
    """The arguments of one call in the gradient check. Each NumPy array becomes a tensor."""

    edits_first_argument = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.args = args
        self.kwargs = kwargs

    def bind(self, function: Callable[..., Any], library: ModuleType, dtype: Any) -> Call:
        """Return `function` with only the float arrays left as arguments, and those as tensors."""
        inputs: list[Any] = []

        def collect(array: Array) -> None:
            inputs.append(library.tensor(array.astype(dtype), requires_grad=True))

        def fill(value: Any, differentiable: Callable[[Array], Any]) -> Any:
            """The value with its arrays replaced: float ones by `differentiable(array)`."""
            if isinstance(value, Constant):
                return library.tensor(value.array.astype(dtype))
            if isinstance(value, np.ndarray):
                return differentiable(value) if value.dtype.kind == "f" else library.tensor(value)
            if isinstance(value, dict):
                return {name: fill(item, differentiable) for name, item in value.items()}
            if isinstance(value, list | tuple):
                return type(value)(fill(item, differentiable) for item in value)
            return value

        def call(*tensors: Any) -> Any:
            remaining = iter(tensors)
            args, kwargs = fill((self.args, self.kwargs), lambda _: next(remaining))
            if not self.edits_first_argument:
                return function(*args, **kwargs)
            edited = args[0].clone()
            function(edited, *args[1:], **kwargs)
            return edited

        fill((self.args, self.kwargs), collect)
        return call, inputs


class Program(Sample):
    """A few lines of code and their arguments, for a rule that no single call reaches."""

    def __init__(self, code: Callable[..., Any], *args: Any) -> None:
        super().__init__(*args)
        self.code = code

    def bind(self, function: Callable[..., Any], library: ModuleType, dtype: Any) -> Call:
        """The code takes the place of `function`, which it calls itself."""
        return super().bind(self.code, library, dtype)
