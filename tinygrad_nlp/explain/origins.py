"""`recording`, which records each op's source line, variable name and module.

The engine does not store these, because that would slow every op. `recording` reads them from
Python's call stack.
"""

import inspect
import linecache
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from weakref import WeakKeyDictionary

from tinygrad_nlp.engine import Tensor, edits
from tinygrad_nlp.engine.grad_mode import mode
from tinygrad_nlp.engine.graph import Vertex
from tinygrad_nlp.engine.observer import Observer
from tinygrad_nlp.explain.users_code import is_users_file, program_frames
from tinygrad_nlp.nn import Module, attention, cells, class_losses, losses, recurrent
from tinygrad_nlp.ops import Op

# These files have variable names that are worth showing, such as "scores" or "forget_gate".
LAYERS_WITH_NAMES = {each.__file__ for each in (attention, cells, class_losses, losses, recurrent)}


@dataclass(eq=False)
class Call:
    """One call of a module. `line` is the one that made it."""

    module: Module
    parent: "Call | None"
    line: str = ""


@dataclass
class LayerVariable:
    """A variable inside one of our layers. It is shown after its module, unlike a user's."""

    name: str
    file: str


@dataclass
class Origin:
    line: str
    call: Call | None
    parts: list[str]  # of that call, such as "reverse" and "step3"
    constants: dict[int, str | LayerVariable]  # what holds its constant inputs, by position


origins: WeakKeyDictionary[Vertex, Origin] = WeakKeyDictionary()
variables: WeakKeyDictionary[Vertex, str] = WeakKeyDictionary()
layer_variables: WeakKeyDictionary[Vertex, LayerVariable] = WeakKeyDictionary()


def recording() -> AbstractContextManager[None]:
    """Record source lines, variable names and modules for the forward pass in this `with` block.

    `backward_steps`, `graph` and `page` then use them. An `nn.LSTM` runs one time step at a time
    inside the block, so that you can see each of its gates and states.
    """
    return _recording(program=sys._getframe(1).f_code.co_filename)


@contextmanager
def _recording(program: str) -> Iterator[None]:
    previous = mode.observer
    mode.observer = recorder = Recorder(previous, program)
    try:
        yield
    finally:
        mode.observer = previous
        recorder.read_variables()


@dataclass(eq=False)
class _Scope:
    """A frame that was on the stack during an op. Keeping it keeps its variables readable."""

    frame: FrameType
    began_at: int
    call: Call | None
    is_users: bool
    is_a_layers: bool
    line: str = ""
    part: str = ""

    def tensors(self) -> Iterator[tuple[str, Tensor]]:
        named = list(self.frame.f_locals.items())
        return ((n, v) for n, v in named if isinstance(v, Tensor) and n.strip("_"))

    def layer_variable(self, name: str) -> LayerVariable:
        return LayerVariable(name, self.frame.f_code.co_filename)


class Recorder(Observer):
    """`program` is the file that asked for the recording."""

    def __init__(self, previous: Observer | None, program: str) -> None:
        super().__init__(previous)
        self.program = program
        self.stack: list[_Scope] = []  # as it was at the last op, the outermost first

    def is_recording(self) -> bool:
        return True

    def op_ran(self, op: Op, inputs: Sequence[Tensor], output: Tensor) -> None:
        if (node := output.grad_fn) is not None:
            self.read_variables()  # the last op's result has been assigned by now
            self._follow_stack(node.made_at)
            constants = {
                at: holder
                for at, input in enumerate(inputs)
                if not input.requires_grad and (holder := self._holder_of(input))
            }
            parts = [scope.part for scope in self.stack if scope.part]
            origins[node] = Origin(self.stack[-1].line, self.stack[-1].call, parts, constants)
        super().op_ran(op, inputs, output)

    def part_began(self, name: str) -> None:
        self.read_variables()
        self._follow_stack(next(edits.clock))
        next(scope for scope in reversed(self.stack) if scope.is_a_layers).part = name
        super().part_began(name)

    def read_variables(self) -> None:
        """A result is named by the innermost function that made it, and a leaf by the outermost."""
        for scope in self.stack:
            for name, tensor in scope.tensors() if scope.is_users else ():
                if tensor._vertex is not None and tensor.is_leaf:
                    variables.setdefault(tensor._vertex, name)
        for scope in reversed(self.stack):
            for name, tensor in scope.tensors() if scope.is_users or scope.is_a_layers else ():
                if (node := tensor.grad_fn) is None or node.made_at < scope.began_at:
                    continue
                if scope.is_users:
                    variables.setdefault(node, name)
                else:
                    layer_variables.setdefault(node, scope.layer_variable(name))

    def _holder_of(self, constant: Tensor) -> str | LayerVariable | None:
        """The user's outermost variable for it, or else a layer's innermost."""
        users = [scope for scope in self.stack if scope.is_users]
        layers = [scope for scope in reversed(self.stack) if scope.is_a_layers]
        for scope in users + layers:
            for name, tensor in scope.tensors():
                if tensor is constant:
                    return name if scope.is_users else scope.layer_variable(name)
        return None

    def _follow_stack(self, now: int) -> None:
        known = {id(scope.frame): scope for scope in self.stack}
        self.stack = []
        call, line = None, ""
        # Holding a frame of the recorder's own would make a reference cycle.
        for frame in reversed([f for f in program_frames() if f.f_code.co_filename != __file__]):
            file = frame.f_code.co_filename
            if (scope := known.get(id(frame))) is None:
                if (module := module_called_in(frame)) is not None:
                    call = Call(module, call, line)
                is_users = is_users_file(file, self.program)
                scope = _Scope(frame, now, call, is_users, file in LAYERS_WITH_NAMES)
            if scope.is_users:
                number = frame.f_lineno
                line = f"{Path(file).name}:{number}: {linecache.getline(file, number).strip()}"
            call = scope.call
            scope.line = line
            self.stack.append(scope)


def module_called_in(frame: FrameType) -> Module | None:
    """If the frame is that of `module(...)`, the module: the call's first argument."""
    if frame.f_code is not Module.__call__.__code__:
        return None
    arguments = inspect.getargvalues(frame)
    module: Module = arguments.locals[arguments.args[0]]
    return module
