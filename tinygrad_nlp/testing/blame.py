"""Finding the backward rule that made a gradient check fail.

One check runs several backward rules, and one wrong rule makes many checks fail. So each op in the
graph of a failed check is checked again alone, on the inputs that it had in that graph.
"""

import copy
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinygrad_nlp.autograd.checking import float_outputs, gradient_function
from tinygrad_nlp.autograd.differentiate import Seed
from tinygrad_nlp.engine import Tensor, apply, forgetting, wrap
from tinygrad_nlp.engine.grad_mode import enable_grad
from tinygrad_nlp.engine.gradients import Gradient
from tinygrad_nlp.engine.graph import Node, newest_first
from tinygrad_nlp.engine.scattered import Scattered, TakesScattered, as_dense
from tinygrad_nlp.nn import hooks
from tinygrad_nlp.ops import Array, Op, Piece
from tinygrad_nlp.ops.catalog import ops_in
from tinygrad_nlp.testing.comparing import compare, first_fault
from tinygrad_nlp.testing.samplers.sample import Call
from tinygrad_nlp.testing.twin_table import is_twin, name_of


@dataclass(frozen=True)
class Culprit:
    """A backward rule that disagrees with its own forward pass."""

    rule: str  # such as "Mul.backward"
    file: str
    line: int
    example: str  # both numbers, or the error that the rule raised


def find_culprits(call: Call, second_order: bool) -> tuple[Culprit, ...]:
    """The wrong rules among those that the call runs. There may be none."""
    # Every comparison starts with Seed's rule. If that is wrong, all the others would seem so.
    if fault := _fault_in(lambda x: x, [wrap(np.ones(3)).requires_grad_()]):
        return (_rule_of(Seed, fault),)
    nodes = _nodes_of(*call)
    if not second_order:
        return _wrong_among(nodes, second_order=False)
    # A rule's second derivative runs other rules, so it is judged only if they are all right.
    nodes_of_gradient = _nodes_of(*gradient_function(*call)) if nodes else []
    culprits = _wrong_among(nodes + nodes_of_gradient, second_order=False)
    return culprits or _wrong_among(nodes, second_order=True)


def _nodes_of(function: Callable[..., Any], inputs: Sequence[Tensor]) -> list[Node]:
    try:
        with enable_grad():
            outputs = float_outputs(function, inputs)
    except Exception:  # the check has reported this error, and there is no graph to look at
        return []
    roots = [y.grad_fn for y in outputs if y.grad_fn]
    vertices = [vertex for root in roots for vertex in forgetting.recalled(newest_first(root))]
    return [vertex for vertex in dict.fromkeys(vertices) if isinstance(vertex, Node)]


def _wrong_among(nodes: list[Node], second_order: bool) -> tuple[Culprit, ...]:
    culprits: dict[str, Culprit] = {}
    for node in filter(_can_run_alone, nodes):
        if fault := _fault_alone(node.op, node, second_order):
            culprit = _culprit(node, fault, second_order)
            culprits.setdefault(culprit.rule, culprit)
    return tuple(culprits.values())


def _can_run_alone(node: Node) -> bool:
    """A hook's two ops work only as a pair. A cast to float32 would round `eps` away."""
    is_hook = type(node.op) in ops_in(hooks)
    return not is_hook and getattr(node.op, "dtype", None) != np.float32


def _fault_alone(op: Op, node: Node, second_order: bool) -> str | None:
    """What goes wrong when the op runs alone on the node's inputs."""

    def alone(*inputs: Tensor) -> Tensor:
        return apply(copy.copy(op), *inputs)  # a copy, since an op may keep things from forward

    def alone_with_pieces(*inputs: Tensor) -> Tensor:
        output = alone(*inputs)
        if output.grad_fn:
            output.grad_fn.hooks = [_in_pieces]
        return output

    inputs = [
        wrap(_finite_copy(array)).requires_grad_(parent is not None)
        for array, parent in zip(node.saved[1:], node.parents)
    ]
    if second_order:
        return _fault_in(*gradient_function(alone, inputs))
    if isinstance(op, TakesScattered):  # its rule has a branch for each form of gradient
        return _fault_in(alone, inputs) or _fault_in(alone_with_pieces, inputs)
    return _fault_in(alone, inputs)


def _finite_copy(array: Array) -> Array:
    """A mask puts -inf among the logits, and finite differences cannot change an infinity."""
    return np.asarray(np.nan_to_num(array, posinf=10, neginf=-10), order="C")


def _in_pieces(grad: Gradient) -> Gradient:
    values = as_dense(grad)
    return Scattered.of([Piece((...,), values)], like=values)


def _fault_in(function: Callable[..., Any], inputs: Sequence[Tensor]) -> str | None:
    try:
        findings = compare(function, inputs)
    except Exception as error:
        return f"raised {type(error).__name__}: {error}"
    return first_fault(findings)


def _culprit(node: Node, fault: str, second_order: bool) -> Culprit:
    """A rule may be inherited, so the culprit is the class in which it is written."""
    kind = type(node.op)
    owner = next(base for base in kind.__mro__ if "backward" in vars(base))
    if is_twin(kind) and not is_twin(owner):
        textbook = copy.copy(node.op)
        textbook.__class__ = owner
        if not _fault_alone(textbook, node, second_order):  # then the twin's own code is wrong
            return Culprit(name_of(kind), inspect.getfile(kind), _line_of(kind), fault)
    return _rule_of(owner, fault)


def _rule_of(op: type[Op], fault: str) -> Culprit:
    code = op.backward.__code__
    return Culprit(f"{name_of(op)}.backward", code.co_filename, code.co_firstlineno, fault)


def _line_of(op: type[Op]) -> int:
    _, line = inspect.getsourcelines(op)
    return line
