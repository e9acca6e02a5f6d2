"""Groups attention maps into layers: heads that ran one by one, and a decoder's time steps."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tinygrad_nlp.explain.calls import path_of
from tinygrad_nlp.explain.record import Item, dense
from tinygrad_nlp.explain.summary.attention import Attention
from tinygrad_nlp.ops import Array

HEADS, QUERIES = 1, 2  # dimensions of (sentences, heads, queries, keys)


@dataclass(eq=False)
class AttentionLayer:
    parts: list[Attention]
    dim: int | None = None  # along which the parts are joined
    name: str = ""

    @property
    def shape(self) -> tuple[int, ...]:
        sizes = enumerate(self.parts[0].places.shape)
        return tuple(len(self.parts) if dim == self.dim else size for dim, size in sizes)

    @property
    def queries(self) -> Array:
        steps = self.parts if self.dim == QUERIES else self.parts[:1]
        return np.concatenate([step.queries for step in steps], 1)

    def weights_and_gradient(self, sentences: int) -> tuple[Array, Array]:
        """Of the first sentences."""
        weights, gradients = [], []
        for part in self.parts:
            assert part.item.value is not None
            assert part.item.grad is not None
            weights.append(part.item.value.take(part.places[:sentences]))
            gradients.append(dense(part.item.grad).take(part.places[:sentences]))
        return np.concatenate(weights, self.dim or 0), np.concatenate(gradients, self.dim or 0)


def layers_of(found: Sequence[Attention], items: Sequence[Item]) -> list[AttentionLayer]:
    numbers = {each.item: number for number, each in enumerate(found)}
    needs: dict[Item, int] = {}  # the latest attention that each tensor is computed from
    for item in items:
        needs[item] = max((numbers.get(x, needs[x]) for x in item.inputs), default=-1)
    layers: list[AttentionLayer] = []
    for each in found:
        if steps := next((layer for layer in layers if _is_next_step(layer, each)), None):
            steps.parts.append(each)
            steps.dim = QUERIES
        elif (
            layers
            and needs[each.item] < numbers[layers[-1].parts[0].item]
            and _is_another_head(layers[-1], each)
        ):
            layers[-1].parts.append(each)
            layers[-1].dim = HEADS
        else:
            layers.append(AttentionLayer([each]))
    uses = Counter[str]()
    for layer in layers:
        name = _name(layer)
        uses[name] += 1
        layer.name = name if uses[name] == 1 else f"{name} #{uses[name]}"
    return layers


def _is_next_step(layer: AttentionLayer, new: Attention) -> bool:
    """Whether the same line of the same module attends to the same keys with one more query."""
    first = layer.parts[0]
    modules = [each.item.call and each.item.call.module for each in (first, new)]
    is_same_code = modules[0] is modules[1] and first.item.line == new.item.line
    has_room = layer.dim != HEADS and new.places.shape[QUERIES] == 1
    return is_same_code and has_room and _has_same_keys(first, new)


def _is_another_head(layer: AttentionLayer, new: Attention) -> bool:
    first = layer.parts[0]
    holders = [each.item.call and each.item.call.parent for each in (first, new)]
    has_room = layer.dim != QUERIES and new.places.shape[HEADS] == 1
    is_alike = _has_same_keys(first, new) and np.array_equal(first.queries, new.queries)
    old, call = first.item.call, new.item.call
    is_called_again = old and call and old is not call and old.module is call.module
    return holders[0] is holders[1] and has_room and is_alike and not is_called_again


def _has_same_keys(a: Attention, b: Attention) -> bool:
    return a.places.shape == b.places.shape and np.array_equal(a.keys, b.keys)


def _name(layer: AttentionLayer) -> str:
    """Its module's path, or what the paths of its heads have in common."""
    paths = [path_of(x.item.call).split(".") for x in layer.parts if x.item.call]
    common = itertools.takewhile(lambda names: len(set(names)) == 1, zip(*paths))
    return ".".join(names[0] for names in common) or layer.parts[0].item.name
