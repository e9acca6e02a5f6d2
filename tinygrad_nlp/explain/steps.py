"""The stepper: `backward_steps` runs the backward pass one backward rule at a time."""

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
    """One step of the backward pass: one op's backward rule, with its inputs and results.

    Print it to see the formula, the code and the numbers. `upstream` is the gradient of the loss
    with respect to the op's `output`. `grads` has the gradient for each of the op's `inputs`, or
    None for an input that needs none. All values are NumPy arrays. A value is None if an earlier
    backward pass has freed it, or an in-place edit has overwritten it.
    """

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
    line: str = ""  # the user's source line, if the forward pass ran under `recording`
    left_out: str = ""  # what `upstream` lacks, for the states of a fused op

    @property
    def source(self) -> str:
        """The source code of the op's backward rule."""
        return source_of(self.node.op)

    @property
    def title(self) -> str:
        """The op as one line, with the names of its output and its inputs."""
        return title_of(self.name, self.node.op, self.input_names)

    def given(self) -> list[tuple[str, str, str]]:
        """For each argument of the backward rule: its name, its meaning and its values, as text."""
        gradient = "part of the gradient" if self.left_out else "gradient"
        roles = [f"{gradient} of {self.name}", self.name, *self.input_names]
        arrays = [self.upstream, self.output, *self.inputs[:MAX_LISTED_INPUTS]]
        return list(zip(argument_names(self.node.op), roles, map(_numbers, arrays)))

    def sent(self) -> list[tuple[str, str]]:
        """For each input that gets a gradient: its name and the gradient's values, as text."""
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
                lines += [
                    f"{name} was broadcast, so its gradient is summed from",
                    f"    {_numbers(raw)}",
                ]
        lines += ["sends", *(f"    {numbers} to {name}" for name, numbers in self.sent())]
        body = textwrap.indent("\n".join(filter(None, lines)), "  ")
        return f"Step {self.number}: {self.title}\n{body}"

    __repr__ = __str__


def backward_steps(
    loss: Tensor, gradient: Tensor | None = None, retain_graph: bool = False
) -> Iterator[Step]:
    """Run the backward pass of `loss`, and yield a `Step` after each op's backward rule.

    The arguments are those of `Tensor.backward`. If you iterate to the end, it sets the same
    `.grad` values and frees the graph, as `loss.backward()` does.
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
