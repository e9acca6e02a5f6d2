"""Saves the HTML page for the first backward pass of an unchanged script (`run --html`)."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.grad_mode import mode
from tinygrad_nlp.engine.gradients import Gradient, Sent
from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.engine.observer import Observer
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.explain.html import page_of
from tinygrad_nlp.explain.origins import Recorder
from tinygrad_nlp.explain.record import Record
from tinygrad_nlp.explain.script_words import tokens_and_labels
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
            log.warning(f"No backward pass was completed, so {path} was not written.")


class _FirstPass(Recorder):
    """Observes the script's own backward pass, so that no backward rule or hook runs twice."""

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
        tokens, labels = tokens_and_labels(record, self.program)
        try:
            page_of(record, self.title, tokens, labels).save(self.path)
        except InputError as error:  # the program's own work matters more
            log.warning(str(error))
        else:
            log.info(f"Saved the page of the first backward pass to {self.path}")
