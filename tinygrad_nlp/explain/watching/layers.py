"""The report's rows on how much each layer's weights changed. Deep models are grouped."""

import math
from collections import defaultdict
from collections.abc import Iterator

from tinygrad_nlp.explain.labels import norm
from tinygrad_nlp.explain.watching.owners import Owners
from tinygrad_nlp.explain.watching.weights import History, Movement, sample
from tinygrad_nlp.nn import Parameter
from tinygrad_nlp.support.printing import first_few

MOST_GROUPS = 16  # a few lines of text, with room for each block of a 12-block transformer
FEWEST_GROUPS = 6  # fewer would hide how the change depends on the depth


def describe_layers(movement: Movement, owners: Owners) -> Iterator[tuple[str, str]]:
    """Rows of the report. A layer that did not change is never grouped with layers that did."""
    histories = {history.weight: history for history in movement.histories.values()}
    loose = [
        weight
        for weight, history in histories.items()
        if weight not in owners.paths
        if isinstance(weight, Parameter) or not owners.paths or history.has_moved  # not an input
    ]
    moved: dict[str, list[History]] = defaultdict(list)
    others: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for weight in [*owners.paths, *loose]:
        name = layer = owners.name(weight)
        if weight in owners.paths:
            if name[0].isdigit():  # a bare number would look like a measurement
                name = owners.full_paths[weight]
            layer = name.rpartition(".")[0] or name
        if weight in histories and histories[weight].has_moved:
            moved[layer].append(histories[weight])
        elif not weight.requires_grad:
            others["Frozen"].append((layer, name))
        else:
            others["Unmoved" if weight in histories else "Unused"].append((layer, name))
    distances = {layer: _distance(parts) for layer, parts in moved.items()}
    groups = [f"{name} {_span(values)}" for name, values in _grouped(distances)]
    yield (
        "Moved",
        f"{', '.join(groups)} (change relative to the initial weights)" if groups else "nothing",
    )
    for state, pairs in others.items():
        names = list(dict.fromkeys(name if layer in moved else layer for layer, name in pairs))
        remark = " (in no inspected computation graph)" if state == "Unused" else ""
        yield state, first_few(names) + remark


def _distance(parts: list[History]) -> float | None:
    """norm(change) / norm(initial weights) of a layer, or None if its weights started at zero."""
    change = size = 0.0
    for history in parts:
        now = sample(history.weight.array)
        if now.size and now.shape == history.first.shape:
            stands_for = math.sqrt(history.weight.array.size / now.size)
            change = math.hypot(change, stands_for * norm(now - history.first))
            size = math.hypot(size, stands_for * norm(history.first))
    return change / size if size else None


def _grouped(distances: dict[str, float | None]) -> Iterator[tuple[str, list[float | None]]]:
    """Fold layers into their parent modules, and then join neighbours, until few are left."""
    groups = {layer: [distance] for layer, distance in distances.items()}
    depth = max((layer.count(".") for layer in groups), default=0)
    while len(groups) > MOST_GROUPS and depth:
        parents: dict[str, list[float | None]] = defaultdict(list)
        for name, values in groups.items():
            parents[".".join(name.split(".")[:depth])] += values
        if len(parents) < FEWEST_GROUPS:
            break
        groups = parents
        depth -= 1
    names = list(groups)
    width = max(1, math.ceil(len(names) / MOST_GROUPS))
    for start in range(0, len(names), width):
        members = names[start : start + width]
        title = members[0] if len(members) == 1 else f"{members[0]}..{members[-1]}"
        yield title, [value for name in members for value in groups[name]]


def _span(distances: list[float | None]) -> str:
    known = sorted(distance for distance in distances if distance is not None)
    if not known:
        return "from zero"
    if not all(map(math.isfinite, known)):
        return "to NaN or infinity"
    return " to ".join(dict.fromkeys([_percent(known[0]), _percent(known[-1])]))


def _percent(share: float) -> str:
    if not share:
        return "a little"  # its checksum has changed, but none of the numbers in the sample
    return f"{float(f'{100 * share:.2g}'):,g}%"
