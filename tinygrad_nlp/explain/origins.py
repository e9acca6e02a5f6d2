"""Where each op came from: the user's line, the variable that took its result, and its modules.

The engine keeps none of this, which would slow every op. `recording` reads it off the stack.
"""

import inspect
import linecache
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from weakref import WeakKeyDictionary

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import mode
from tinygrad_nlp.engine.graph import Vertex
from tinygrad_nlp.engine.observer import Observer
from tinygrad_nlp.nn import Module, attention, cells
from tinygrad_nlp.ops import Op
from tinygrad_nlp.support.frames import PACKAGE

# Their variables say something, such as "scores" or "forget_gate".
LAYERS_WITH_NAMES = (attention.__file__, cells.__file__)


@dataclass(eq=False)
class Call:
    """One call of a module. `line` is the one that made it."""

    module: Module
    parent: "Call | None"
    line: str = ""


@dataclass
class Origin:
    line: str
    call: Call | None
    constants: dict[int, str]  # the variables that hold its constant inputs, by position


origins: WeakKeyDictionary[Vertex, Origin] = WeakKeyDictionary()
variables: WeakKeyDictionary[Vertex, str] = WeakKeyDictionary()
layer_variables: WeakKeyDictionary[Vertex, str] = WeakKeyDictionary()


@contextmanager
def recording() -> Iterator[None]:
    """Run the forward pass in this block, and `explain` will know its lines, names and modules."""
    previous = mode.observer
    mode.observer = recorder = Recorder(previous)
    try:
        yield
    finally:
        mode.observer = previous
        recorder.read_variables()


@dataclass(eq=False)
class _Scope:
    """A frame that was on the stack during an op. Held, it keeps its variables after it returns."""

    frame: FrameType
    began_at: int
    call: Call | None
    line: str = ""
    is_users: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_users = is_users_file(self.frame.f_code.co_filename)

    def tensors(self) -> Iterator[tuple[str, Tensor]]:
        named = list(self.frame.f_locals.items())
        return ((n, v) for n, v in named if isinstance(v, Tensor) and n.strip("_"))


class Recorder(Observer):
    def __init__(self, previous: Observer | None) -> None:
        super().__init__(previous)
        self.stack: list[_Scope] = []  # as it was at the last op, the outermost first

    def op_ran(self, op: Op, inputs: Sequence[Tensor], output: Tensor) -> None:
        if (node := output.grad_fn) is not None:
            self.read_variables()  # the last op's result has been assigned by now
            self._follow_stack(node.made_at)
            held = {id(v): n for s in self.stack[::-1] if s.is_users for n, v in s.tensors()}
            constants = {at: held[id(x)] for at, x in enumerate(inputs) if id(x) in held}
            origins[node] = Origin(self.stack[-1].line, self.stack[-1].call, constants)
        super().op_ran(op, inputs, output)

    def read_variables(self) -> None:
        """A result is named by the innermost function that made it, and a leaf by the outermost."""
        for scope in self.stack:
            for name, tensor in scope.tensors() if scope.is_users else ():
                if tensor._vertex is not None and tensor.is_leaf:
                    variables.setdefault(tensor._vertex, name)
        for scope in reversed(self.stack):
            names = variables if scope.is_users else layer_variables
            if scope.is_users or scope.frame.f_code.co_filename in LAYERS_WITH_NAMES:
                for name, tensor in scope.tensors():
                    if (node := tensor.grad_fn) and node.made_at >= scope.began_at:
                        names.setdefault(node, name)

    def _follow_stack(self, now: int) -> None:
        frames, frame = [], inspect.currentframe()
        while frame := frame and frame.f_back:
            frames.append(frame)
        known, self.stack = {id(scope.frame): scope for scope in self.stack}, []
        call, line = None, ""
        for frame in reversed(frames[1:]):
            if (scope := known.get(id(frame))) is None:
                module = module_called_in(frame)
                scope = _Scope(frame, now, call if module is None else Call(module, call, line))
            if scope.is_users:
                file, number = frame.f_code.co_filename, frame.f_lineno
                line = f"{Path(file).name}:{number}: {linecache.getline(file, number).strip()}"
            call, scope.line = scope.call, line
            self.stack.append(scope)


def module_called_in(frame: FrameType) -> Module | None:
    """If the frame is that of `module(...)`, the module: the call's first argument."""
    if frame.f_code is not Module.__call__.__code__:
        return None
    arguments = inspect.getargvalues(frame)
    module: Module = arguments.locals[arguments.args[0]]
    return module


def is_users_file(file: str) -> bool:
    """Our models count, since they are written as a user's would be."""
    return not file.startswith(PACKAGE) or file.startswith(f"{PACKAGE}models")
