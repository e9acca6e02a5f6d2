"""The backward pass, one rule at a time."""

import copy
import inspect
import itertools
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.engine.graph import Node
from tinygrad_nlp.explain.labels import summary
from tinygrad_nlp.explain.record import Item, Record, dense, quiet_walk
from tinygrad_nlp.ops import Array, Op, tuned
from tinygrad_nlp.support.printing import printable

MAX_LISTED_INPUTS = 8
MAX_LISTED_NUMBERS = 12
NOTE_WIDTH = 90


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
    unsummed: Sequence[Array | None] = ()  # what the rule returned for an input that was broadcast
    line: str = ""  # the user's, if the forward pass was recorded
    left_out: str = ""  # what `upstream` lacks, for the states of a fused op

    @property
    def source(self) -> str:
        """The code of the rule."""
        return source_of(self.node.op)

    @property
    def title(self) -> str:
        """The op as one line, with the names of its output and its inputs."""
        return title_of(self.name, self.node.op, self.input_names)

    def given(self) -> list[tuple[str, str, str]]:
        """Each argument of the rule: its name there, what it is, and its numbers."""
        gradient = "part of the gradient" if self.left_out else "gradient"
        roles = [f"{gradient} of {self.name}", self.name, *self.input_names]
        arrays = [self.upstream, self.output, *self.inputs[:MAX_LISTED_INPUTS]]
        return list(zip(argument_names(self.node.op), roles, map(_numbers, arrays)))

    def sent(self) -> list[tuple[str, str]]:
        """Each input that gets a gradient, and that gradient's numbers."""
        pairs = zip(self.input_names, self.grads[:MAX_LISTED_INPUTS])
        return [(name, _numbers(grad)) for name, grad in pairs if grad is not None]

    @property
    def formula(self) -> str:
        """The op's formula and derivative: the first paragraph of its docstring."""
        return formula_of(self.node.op)

    def __str__(self) -> str:
        lines = [printable(self.line), self.formula, textwrap.indent(self.source, "    "), "given"]
        for argument, role, numbers in self.given():
            lines.append(
                f"    {argument} = {numbers}" + f"  ({role})" * (role not in (argument, numbers))
            )
        lines.append(textwrap.fill(self.left_out, NOTE_WIDTH))
        for name, raw in zip(self.input_names, self.unsummed):
            if raw is not None:
                lines += [f"sums over the broadcast of {name}", f"    {_numbers(raw)}"]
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
    record, numbers = Record(root), itertools.count(1)
    for vertex, upstream, sent in quiet_walk(root, seed, retain_graph):
        if vertex.keeps_grad and (tensor := vertex.tensor()) is not None:
            tensor._add_to_grad(upstream)
        if isinstance(vertex, Node):
            # A copy of the node as it is now, before the walk frees it.
            yield _as_step(record.note(vertex, upstream, sent), next(numbers), copy.copy(vertex))


def _as_step(item: Item, number: int, node: Node) -> Step:
    assert item.grad is not None
    return Step(
        number=number,
        op=type(item.op).__name__,
        name=item.name,
        output=item.value,
        upstream=dense(item.grad),
        input_names=[input.name for input in item.inputs],
        inputs=[input.value for input in item.inputs],
        grads=[share and dense(share.gradient) for share in item.sent],
        node=node,
        unsummed=[share and share.unsummed for share in item.sent],
        line=item.line,
        left_out=item.left_out,
    )


def title_of(name: str, op: Op, input_names: list[str]) -> str:
    return f"{name} = {type(op).__name__}({', '.join([*listed(input_names), *_settings(op)])})"


def formula_of(op: Op) -> str:
    return inspect.cleandoc(_author(op).__doc__ or "").split("\n\n")[0]


def source_of(op: Op) -> str:
    try:
        return textwrap.dedent(inspect.getsource(_author(op).backward)).rstrip()
    except (OSError, TypeError):
        return "# Python does not keep the source of a rule that was typed at its prompt."


def listed(names: list[str]) -> list[str]:
    left_out = len(names) - MAX_LISTED_INPUTS
    return names[:MAX_LISTED_INPUTS] + [f"and {left_out:,} more"] * (left_out > 0)


def _author(op: Op) -> Any:
    """The class that holds the rule as its author wrote it."""
    return getattr(op, "function", type(op))


def argument_names(op: Op) -> Iterator[str]:
    for parameter in inspect.signature(op.backward).parameters.values():
        if parameter.kind == parameter.VAR_POSITIONAL:
            yield from (f"{parameter.name}[{at}]" for at in itertools.count())
        yield parameter.name


def _settings(op: Op) -> list[str]:
    """Fields such as `dim`, where they are short enough to be of help."""
    values = {name: getattr(op, name) for name in getattr(op, "__dataclass_fields__", ())}
    if isinstance(op, tuned.CrossEntropy) and op.smoothing:  # the textbook op never smooths
        values["smoothing"] = op.smoothing
    texts = [f"{k}={v}" for k, v in values.items() if v is not None and v is not False]
    return [printable(text) for text in texts if len(text) <= 30]


def _numbers(array: Array | None) -> str:
    is_cut = array is not None and array.size > MAX_LISTED_NUMBERS
    return f"shape {getattr(array, 'shape', ())}: " * is_cut + summary(
        array, MAX_LISTED_NUMBERS, detailed=True
    )
