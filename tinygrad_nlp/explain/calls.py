"""Finds the module call that each op belongs to, and the paths of those modules."""

from collections.abc import Sequence

from tinygrad_nlp.engine.graph import Node, Vertex
from tinygrad_nlp.explain.origins import Call, origins
from tinygrad_nlp.nn.module import Module, living_modules

Chain = list[Module]  # from a top-level module down to one of its submodules


def calls_of(nodes: Sequence[Node]) -> dict[Node, Call | None]:
    """The module call that ran each node. The nodes must be in the order of the forward pass."""
    if any(node in origins for node in nodes):
        return {node: origins[node].call if node in origins else None for node in nodes}
    return _inferred(nodes)


def outermost_first(call: Call | None) -> list[Call]:
    return [] if call is None else [*outermost_first(call.parent), call]


def only_results(calls: dict[Node, Call | None]) -> dict[Call, Node]:
    """Each call's last op, for calls with one output. An LSTM, for example, has several."""
    last = {call: node for node, inner in calls.items() for call in outermost_first(inner)}
    has_several = set()
    for user, users_call in calls.items():
        for parent in user.parents:
            if isinstance(parent, Node):
                left = set(outermost_first(calls[parent])) - set(outermost_first(users_call))
                has_several |= {call for call in left if last[call] is not parent}
    return {call: node for call, node in last.items() if call not in has_several}


def path_of(call: Call) -> str:
    """The module's path, such as "blocks.0.attention". A top-level module gets its class name."""
    for outer in outermost_first(call.parent):
        for path, module in outer.module.named_modules():
            if module is call.module and path:
                return path
    return type(call.module).__name__


def _inferred(nodes: Sequence[Node]) -> dict[Node, Call | None]:
    """With no recording, an op that uses a weight belongs to that weight's module.

    Any other op belongs to the innermost call that contains both its neighbours: the nearest
    earlier op with a weight, and the nearest later one.
    """
    owners, stack = _owners(), list[tuple[Call, set[Vertex]]]()
    placed: dict[Node, list[Call]] = {}
    for node in nodes:
        if (weight := next((p for p in node.parents if p and p in owners), None)) is None:
            continue
        chain, depth = owners[weight], 0
        for module, (call, used) in zip(chain, stack):
            # A weight that is used again means that its module was called again.
            if call.module is not module or (weight in used and (depth or len(chain) == 1)):
                break
            depth += 1
        del stack[depth:]
        for module in chain[depth:]:
            stack.append((Call(module, stack[-1][0] if stack else None), set()))
        for _, used in stack:
            used.add(weight)
        placed[node] = [call for call, _ in stack]

    def latest(order: Sequence[Node]) -> list[list[Call]]:
        last: list[Call] = []
        return [last := placed.get(node, last) for node in order]

    found: dict[Node, Call | None] = {}
    for node, before, after in zip(nodes, latest(nodes), latest(nodes[::-1])[::-1]):
        found[node] = [None, *(a for a, b in zip(before, after) if a is b)][-1]
    return found


def _owners() -> dict[Vertex, Chain]:
    """For each weight, the longest chain of living modules that leads to it."""
    owners: dict[Vertex, Chain] = {}

    def visit(chain: Chain) -> None:
        for weight in chain[-1].parameters(recurse=False):
            called = [module for module in chain if type(module).forward is not Module.forward]
            if weight._vertex and len(called) > len(owners.get(weight._vertex, ())):
                owners[weight._vertex] = called
        for child in chain[-1].children():
            visit([*chain, child])

    for module in list(living_modules.values()):
        visit([module])
    return owners
