"""The page for the first backward pass of a program that knows nothing of it."""

import inspect
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import mode
from tinygrad_nlp.engine.gradients import Gradient, Sent
from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.engine.observer import Observer
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.explain.html import page_of
from tinygrad_nlp.explain.origins import Recorder
from tinygrad_nlp.explain.record import Record
from tinygrad_nlp.explain.tokens import looked_up
from tinygrad_nlp.explain.users_code import is_users_file, program_frames
from tinygrad_nlp.ops import Op
from tinygrad_nlp.support.files import PathLike, check_writable, real_path

log = logging.getLogger(__name__)


@contextmanager
def saving_first_pass(path: PathLike, script: Path) -> Iterator[None]:
    check_writable(path)
    previous = mode.observer
    mode.observer = observer = _FirstPass(previous, real_path(path), script)
    try:
        yield
    finally:
        mode.observer = previous
        if not observer.is_done:
            log.warning(f"No backward pass ran to its end, so {path} was not written.")


class _FirstPass(Recorder):
    """It only watches the program's own pass, so no rule of a user's and no hook runs twice."""

    def __init__(self, previous: Observer | None, path: PathLike, script: Path) -> None:
        super().__init__(previous, str(script.resolve()))
        self.path = path
        self.title = f"The first backward pass of {script.name}"
        self.is_done = False
        self.record: Record | None = None
        self.waiting: set[Node] = set()

    def is_recording(self) -> bool:
        return not self.is_done or Observer.is_recording(self)

    def part_began(self, name: str) -> None:
        if not self.is_done:
            super().part_began(name)
        elif self.previous:
            self.previous.part_began(name)

    def op_ran(self, op: Op, inputs: Sequence[Tensor], output: Tensor) -> None:
        if not self.is_done:
            super().op_ran(op, inputs, output)
        elif self.previous:
            self.previous.op_ran(op, inputs, output)

    def backward_began(self, root: Vertex) -> None:
        super().backward_began(root)
        if isinstance(root, Node) and not self.is_done:
            self.read_variables()
            self.record = Record(root)
            self.waiting = {root}

    def rule_ran(self, node: Node, upstream: Gradient, sent: Sent) -> None:
        super().rule_ran(node, upstream, sent)
        if self.record is None or node not in self.waiting:
            return
        self.record.note(node, upstream, sent)
        self.waiting.remove(node)
        self.waiting |= {
            p for p, g in zip(node.parents, sent) if isinstance(p, Node) and g is not None
        }
        if not self.waiting:
            self._save(self.record)
            self.record, self.stack, self.is_done = None, [], True

    def _save(self, record: Record) -> None:
        tables = (item.inputs[0] for item in record.items if looked_up(item) is not None)
        size = max(((table.shape or (0,))[0] for table in tables), default=0)
        try:
            page_of(record, self.title, _vocabulary(size, self.program)).save(self.path)
        except InputError as error:  # the program's own work matters more
            log.warning(str(error))
        else:
            log.info(f"Saved the page of the first backward pass to {self.path}")


def _vocabulary(size: int, program: str) -> Any:
    """A variable of the program that names each row of its token table, if just one does."""
    frames = [f for f in program_frames() if is_users_file(f.f_code.co_filename, program)]
    values = [v for frame in frames[:3] for v in (frame.f_globals | frame.f_locals).values()]
    by_ids, lists = set(), set()
    for value in values + [each for v in values for each in _attributes(v)]:
        if type(value) in (list, tuple) and len(value) == size:
            lists.add(tuple(value) if all(isinstance(word, str) for word in value) else ())
        elif isinstance(value, dict) and len(value) == size:
            pairs = [pair if isinstance(pair[0], int) else pair[::-1] for pair in value.items()]
            if all(isinstance(id, int) and isinstance(word, str) for id, word in pairs):
                is_whole = {id for id, _ in pairs} == set(range(size))
                by_ids.add(tuple(word for _, word in sorted(pairs)) if is_whole else ())
    found = by_ids - {()} or lists - {()}  # a dict says outright which id a word has
    return dict(enumerate(found.pop())) if len(found) == 1 else None


def _attributes(value: Any) -> list[Any]:
    """Such as `vocab.itos`."""
    is_plain = not (inspect.ismodule(value) or inspect.isclass(value) or callable(value))
    fields = inspect.getattr_static(value, "__dict__", None) and getattr(value, "__dict__", None)
    return list(fields.values()) if is_plain and isinstance(fields, Mapping) else []
