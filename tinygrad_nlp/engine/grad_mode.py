"""`no_grad` and similar tools, which switch the recording of the graph off or on in one thread."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from tinygrad_nlp.engine.observer import Observer

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Mode(threading.local):
    grad_enabled = True
    observer: Observer | None = None


mode = _Mode()


def is_grad_enabled() -> bool:
    """Whether ops are being recorded. It is False inside `no_grad`."""
    return mode.grad_enabled


class _GradMode:
    """A `with` block or a decorator."""

    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._previous: list[bool] = []

    def __enter__(self) -> None:
        self._previous.append(mode.grad_enabled)
        mode.grad_enabled = self._enabled

    def __exit__(self, *exception: object) -> None:
        mode.grad_enabled = self._previous.pop()

    def __call__(self, function: _Function) -> _Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            with _GradMode(self._enabled):
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Iterator[Any]:
            # The mode must not leak to the caller while the generator is paused.
            generator = function(*args, **kwargs)
            sent = None
            while True:
                try:
                    with _GradMode(self._enabled):
                        item = generator.send(sent)
                except StopIteration:
                    return
                sent = yield item

        wrapper = generate if inspect.isgeneratorfunction(function) else call
        return cast(_Function, functools.wraps(function)(wrapper))


class no_grad(_GradMode):
    """A `with` block or a decorator in which no graph is recorded, which saves time and memory.

    Use it for evaluation, and for updating weights by hand. It does not switch dropout off:
    `model.eval()` does that.

    >>> w = torch.ones(2, requires_grad=True)
    >>> with torch.no_grad():
    ...     y = w * 2
    >>> y.requires_grad
    False
    """

    def __new__(cls, function: Callable[..., Any] | None = None) -> Any:
        # `@no_grad` without parentheses passes the function here.
        return super().__new__(cls) if function is None else cls()(function)

    def __init__(self) -> None:
        super().__init__(False)


class inference_mode(_GradMode):
    """A `with` block or a decorator that is the same as `no_grad`, if `mode` is true.

    In PyTorch it is a little faster than `no_grad`. Here there is no difference.
    """

    def __new__(cls, mode: Any = True) -> Any:
        return no_grad()(mode) if callable(mode) else super().__new__(cls)

    def __init__(self, mode: bool = True) -> None:
        super().__init__(not mode)


class enable_grad(_GradMode):
    """A `with` block or a decorator in which the graph is recorded, even inside `no_grad`."""

    def __init__(self) -> None:
        super().__init__(True)


class set_grad_enabled(_GradMode):
    """Switch the recording of the graph on or off. A `with` block switches it back at its end."""

    def __init__(self, mode: bool) -> None:
        super().__init__(mode)
        super().__enter__()

    def __enter__(self) -> None:
        pass

    def __call__(self, function: _Function) -> _Function:
        self.__exit__()
        return super().__call__(function)
