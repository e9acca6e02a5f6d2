"""The backward pass, one rule at a time."""

import copy
import inspect
import itertools
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tinygrad_nlp.engine import Tensor, edits
from tinygrad_nlp.engine.gradients import Gradient, Sent
from tinygrad_nlp.engine.graph import Node, Vertex, walk
from tinygrad_nlp.engine.scattered import as_dense
from tinygrad_nlp.explain.labels import Labels, summary, value_seen
from tinygrad_nlp.ops import Array, Op
from tinygrad_nlp.support.printing import printable

MAX_LISTED_INPUTS = 8
MAX_LISTED_NUMBERS = 12


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """One node's turn. The numbers are NumPy arrays, or None where an in-place edit lost them."""

    number: int
    op: str  # such as "Mul"
    name: str  # of the op's output
    output: Array | None
    upstream: Array  # the gradient of the loss with respect to that output
    input_names: list[str]
    inputs: list[Array | None]
    grads: list[Array | None]  # sent to each input, and None for one that needs none
    node: Node

    @property
    def source(self) -> str:
        """The code of the rule."""
        try:
            return textwrap.dedent(inspect.getsource(_author(self.node.op).backward)).rstrip()
        except (OSError, TypeError):
            return "# Python does not keep the source of a rule that was typed at its prompt."

    @property
    def title(self) -> str:
        arguments = [*listed(self.input_names), *_settings(self.node.op)]
        return f"{self.name} = {self.op}({', '.join(arguments)})"

    def given(self) -> list[tuple[str, str, str]]:
        """Each argument of the rule: its name there, what it is, and its numbers."""
        roles = [f"gradient of {self.name}", self.name, *self.input_names]
        arrays = [self.upstream, self.output, *self.inputs[:MAX_LISTED_INPUTS]]
        return list(zip(_argument_names(self.node.op), roles, map(_numbers, arrays)))

    def sent(self) -> list[tuple[str, str]]:
        """Each input that gets a gradient, and that gradient's numbers."""
        pairs = zip(self.input_names, self.grads[:MAX_LISTED_INPUTS])
        return [(name, _numbers(grad)) for name, grad in pairs if grad is not None]

    @property
    def formula(self) -> str:
        return inspect.cleandoc(_author(self.node.op).__doc__ or "").split("\n\n")[0]

    def __str__(self) -> str:
        lines = [self.formula, textwrap.indent(self.source, "    "), "given"]
        for argument, role, numbers in self.given():
            lines.append(
                f"    {argument} = {numbers}" + f"  ({role})" * (role not in (argument, numbers))
            )
        lines += ["sends", *(f"    {numbers} to {name}" for name, numbers in self.sent())]
        body = textwrap.indent("\n".join(filter(None, lines)), "  ")
        return f"Step {self.number}: {self.title}\n{body}"

    __repr__ = __str__


def backward_steps(
    loss: Tensor, gradient: Tensor | None = None, retain_graph: bool = False
) -> Iterator[Step]:
    """`loss.backward(gradient, retain_graph)`, pausing after each rule.

    Run to its end, it leaves the same `.grad` and frees the same graph.
    """
    root, seed = loss._start_of_walk(gradient)
    labels, numbers = Labels(root), itertools.count(1)
    for visit in quiet_walk(root, seed, retain_graph):
        if visit.vertex.keeps_grad and (tensor := visit.vertex.tensor()) is not None:
            tensor._add_to_grad(visit.upstream)
        if isinstance(visit.vertex, Node):
            yield as_step(visit, next(numbers), labels)


class Visit(NamedTuple):
    vertex: Vertex
    upstream: Gradient
    sent: Sent


def quiet_walk(root: Vertex, seed: Array, retain_graph: bool) -> Iterator[Visit]:
    """The walk with NumPy's warnings off, as in `backward()`, but on again while it is paused."""
    visits = walk(root, seed, retain_graph)
    while True:
        with np.errstate(all="ignore"):
            visit = next(visits, None)
        if visit is None:
            return
        yield Visit(*visit)


def as_step(visit: Visit, number: int, labels: Labels) -> Step:
    node = visit.vertex
    assert isinstance(node, Node)
    positions = range(len(node.parents) + 1)
    output, *inputs = (value_seen(node, at) if node.saved else None for at in positions)
    return Step(
        number=number,
        op=type(node.op).__name__,
        name=labels.of(node),
        output=output,
        upstream=np.asarray(as_dense(visit.upstream)),
        input_names=[labels.of_input(node, at) for at in range(len(inputs))],
        inputs=inputs,
        grads=[None if g is None else np.asarray(as_dense(g)) for g in visit.sent],
        node=copy.copy(node),  # as it is now, before the walk frees it
    )


def is_intact(vertices: list[Vertex]) -> bool:
    """Whether the rules can still run: no backward pass has freed, and no edit has spoiled them."""
    try:
        return all(edits.checked(node) is node.saved for node in vertices if isinstance(node, Node))
    except RuntimeError:
        return False


def require_intact(vertices: list[Vertex], user: str) -> None:
    if not is_intact(vertices):
        raise RuntimeError(
            f"{user} needs the arrays that the forward pass saved, and they are freed or edited. "
            "Call it before backward() and optimizer.step(), or pass retain_graph=True to backward."
        )


def listed(names: list[str]) -> list[str]:
    left_out = len(names) - MAX_LISTED_INPUTS
    return names[:MAX_LISTED_INPUTS] + [f"and {left_out:,} more"] * (left_out > 0)


def _author(op: Op) -> Any:
    """The class that holds the rule as its author wrote it."""
    return getattr(op, "function", type(op))


def _argument_names(op: Op) -> Iterator[str]:
    for parameter in inspect.signature(op.backward).parameters.values():
        if parameter.kind == parameter.VAR_POSITIONAL:
            yield from (f"{parameter.name}[{at}]" for at in itertools.count())
        yield parameter.name


def _settings(op: Op) -> list[str]:
    """Fields such as `dim`, where they are short enough to be of help."""
    values = {name: getattr(op, name) for name in getattr(op, "__dataclass_fields__", ())}
    texts = [f"{k}={v}" for k, v in values.items() if v is not None and v is not False]
    return [printable(text) for text in texts if len(text) <= 30]


def _numbers(array: Array | None) -> str:
    is_cut = array is not None and array.size > MAX_LISTED_NUMBERS
    return f"shape {getattr(array, 'shape', ())}: " * is_cut + summary(
        array, MAX_LISTED_NUMBERS, detailed=True
    )
