"""Converts a recorded pass to the HTML page's JSON. Large tensors are truncated to fit."""

import bisect
import itertools
import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from tinygrad_nlp.engine.gradients import Gradient
from tinygrad_nlp.explain.calls import outermost_first, path_of
from tinygrad_nlp.explain.dimensions import Dimensions
from tinygrad_nlp.explain.encoding import Json, as_bytes, as_number, as_word
from tinygrad_nlp.explain.labels import norm, summary
from tinygrad_nlp.explain.origins import Call
from tinygrad_nlp.explain.pictures import has_a_box, nearest_the_loss
from tinygrad_nlp.explain.record import Item, Record, Share, dense
from tinygrad_nlp.explain.steps import argument_names, formula_of, source_of, title_of
from tinygrad_nlp.explain.summary.classes import classes_of
from tinygrad_nlp.explain.summary.gradients import Gradients, total_gradient
from tinygrad_nlp.explain.summary.packing import Summary
from tinygrad_nlp.explain.summary.predictions import predictions_in
from tinygrad_nlp.explain.tokens import IGNORED, Tokens
from tinygrad_nlp.explain.vocabularies import Vocabularies
from tinygrad_nlp.ops import Array
from tinygrad_nlp.support.printing import printable

MOST_NUMBERS = 1_200_000  # in the whole page, which makes 6.4 MB
MOST_OF_ONE = 4096
ATTENTION_BONUS = 8  # an attention map may keep this many times more numbers than other tensors


@np.errstate(all="ignore")  # a pass that went wrong is worth a page too
def packed(record: Record, tokens: Any, labels: Any, max_nodes: int) -> Json:
    boxed, notices = nearest_the_loss([x for x in record.items if has_a_box(x)], max_nodes)
    wanted = {*boxed, *(input for item in boxed for input in item.inputs if not input.op)}
    vocabularies = Vocabularies(record.items, predictions_in(record.items), tokens, labels)
    notices += vocabularies.notices
    packer = _Packer(
        [item for item in record.items if item in wanted],
        Tokens(record.items, vocabularies),
        Gradients(record),
    )
    items = [packer.item(item) for item in packer.items]
    if cut := sum(bool(item["isCut"]) for item in items):
        notices.append(f"To keep this file small, {cut:,} large tensors are shown only in part.")
    notices += record.notices()
    if any(item.call for item in boxed) and not any(item.line for item in boxed):
        notices.append(
            "Modules are inferred from their weights. To see the exact modules, with your source "
            "lines and variable names, run the forward pass under explain.recording()."
        )
    return {
        "items": items,
        "calls": packer.calls(),
        "rules": list(packer.rules.values()),
        "overview": packer.summary.packed(),
        "words": {id: as_word(packer.tokens.words[id]) for id in sorted(packer.tokens.shown)},
        "notices": notices,
    }


class _Packer:
    def __init__(self, items: list[Item], tokens: Tokens, gradients: Gradients) -> None:
        self.items = items
        self.tokens = tokens
        self.gradients = gradients
        self.numbers = {item: number for number, item in enumerate(items)}
        every_call = (call for item in items for call in outermost_first(item.call))
        self.call_numbers = {call: n for n, call in enumerate(dict.fromkeys(every_call))}
        self.rules: dict[type, Json] = {}
        self.dimensions = Dimensions(gradients.record.items)
        self.summary = Summary(tokens, self.dimensions, gradients, self.numbers | self.call_numbers)
        vocabularies = tokens.vocabularies
        tables = dict.fromkeys(lookup.inputs[0] for lookup in vocabularies.lookups)
        read = {table: list(dict.fromkeys(vocabularies.ids_read(table))) for table in tables}
        self.used_rows = {table: rows for table, rows in read.items() if rows}
        self.classes = classes_of(vocabularies.predictions)
        self.targets = {x.targets_item: x for x in vocabularies.predictions if x.targets_item}
        room = MOST_NUMBERS - self.summary.size
        self.most = max(bisect.bisect(range(MOST_OF_ONE), room, key=self._numbers_in_all), 4)

    def item(self, item: Item) -> Json:
        shape, shares = item.shape or (), item.shares
        corner = _corner(self._shown_shape(item), self.most * self._bonus(item))
        rows = self.used_rows[item][: corner[0]] if item in self.used_rows else None
        part: Any = tuple(map(slice, corner)) if rows is None else (rows, *map(slice, corner[1:]))
        ids = [x[part] for x in self.tokens.ids.get(item, [])]
        if rows is not None and item in self.tokens.vocabularies.tables:
            ids = [self.tokens.of_rows(item, np.array(rows))[:, None]]
        columns = self._columns(item, corner)
        if item in self.classes and all(x.shape[self.classes[item].dim] == 1 for x in ids):
            ids.append(self._class_names(item, columns or range(corner[self.classes[item].dim])))
        part = (*part[:-1], columns) if columns else part
        described = {
            "name": item.name,
            "kind": item.kind if has_a_box(item) else "number",
            "shape": shape,
            "dimensions": self.dimensions.of(item),
            "isCut": corner != self._shown_shape(item),
            "rows": rows,
            "columns": columns,  # the indices of those that are kept, unless they are the first
            "tokens": [{"shape": x.shape, "ids": self.tokens.show(x.ravel())} for x in ids],
            "value": self._value(item, part),
            "grad": _array(total_gradient(item), part),
            "shares": [self._share(share, part, len(shares) > 1) for share in shares],
        }
        return described | self._op(item)

    def calls(self) -> list[Json]:
        counts, seen = Counter(id(call.module) for call in self.call_numbers), Counter[int]()

        def described(call: Call) -> Json:
            seen[id(call.module)] += 1
            return {
                "path": printable(path_of(call)),
                "kind": type(call.module).__name__,
                "parent": call.parent and self.call_numbers[call.parent],
                "number": seen[id(call.module)],
                "of": counts[id(call.module)],
                "line": printable(call.line),
                "weights": [
                    self.numbers[x]
                    for x in self.gradients.parameters(call.module)
                    if x in self.numbers
                ],
                # Of its parameters, or null. If "of" is above 1, it is this call's share alone.
                "gradNorm": as_number(self.gradients.of_call(call)),
            }

        return list(map(described, self.call_numbers))

    def _columns(self, item: Item, corner: tuple[int, ...]) -> list[int] | None:
        """The class columns to keep, if the logits have more classes than there is room for."""
        classes, shape = self.classes.get(item), item.shape or ()
        if classes is None or classes.dim != len(shape) - 1 or corner[-1] == shape[-1]:
            return None
        return classes.that_matter(corner[-1]) or None

    def _class_names(self, item: Item, kept: Iterable[int]) -> Array:
        classes = self.classes[item]
        names = (self.tokens.vocabularies.label(classes.predictions[0], 0, id) for id in kept)
        sizes = [-1 if dim == classes.dim else 1 for dim in range(len(item.shape or ()))]
        return self.tokens.of_words(names).reshape(sizes)

    def _value(self, item: Item, part: tuple[Any, ...]) -> Json | None:
        """`texts` are shown in place of numbers: a target's word, or that it is ignored."""
        packed = _array(item.value, part)
        if packed is None or item.value is None:
            return None
        if item in self.targets:
            words = np.array(self.tokens.targets(self.targets[item]), object)
            texts = map(as_word, words.reshape(item.value.shape)[part].ravel())
            listed = ", ".join(as_word(word).strip() for word in words[:6])
            listed += ", ..." * (len(words) > 6)
            return packed | {"texts": list(texts), "summary": listed, "norm": None}
        if (ignored := self.tokens.ignored_in(item)).any():
            counted = item.value[~ignored]
            note = f"{summary(counted, most=6)}, and " * bool(counted.size)
            return (_array(np.where(ignored, 0, item.value), part) or {}) | {
                "texts": [IGNORED if each else None for each in np.ravel(ignored[part])],
                "summary": f"{note}{np.count_nonzero(ignored):,} ignored",
            }
        return packed

    def _op(self, item: Item) -> Json:
        if (op := item.op) is None:
            return {}
        if type(op) not in self.rules:
            rule = {"formula": formula_of(op), "source": source_of(op)}
            self.rules[type(op)] = {"name": type(op).__name__, **rule}
        return {
            "title": title_of(item.name, op, [input.name for input in item.inputs]),
            "rule": list(self.rules).index(type(op)),
            "arguments": list(itertools.islice(argument_names(op), 2 + len(item.inputs))),
            "inputs": [self.numbers.get(input) for input in item.inputs],
            "call": item.call and self.call_numbers[item.call],
            "line": printable(item.line),
            "gradLacks": item.left_out,
        }

    def _share(self, share: Share, part: tuple[Any, ...], is_one_of_many: bool) -> Json:
        raw = share.unsummed
        return {
            "from": self.numbers.get(share.user),
            "gradient": _array(share.gradient, part) if is_one_of_many else None,
            "unsummed": None
            if raw is None
            else _array(raw, tuple(map(slice, _corner(raw.shape, self.most)))),
        }

    def _shown_shape(self, item: Item) -> tuple[int, ...]:
        shape = item.shape or ()
        return (len(self.used_rows[item]), *shape[1:]) if item in self.used_rows else shape

    def _bonus(self, item: Item) -> int:
        return ATTENTION_BONUS if len(self.tokens.ids.get(item, [])) > 1 else 1

    def _numbers_in_all(self, most: int) -> int:
        total = 0
        for item in self.items:
            arrays = 2 + len(item.shares) * (len(item.shares) > 1)
            total += arrays * min(math.prod(self._shown_shape(item)), most * self._bonus(item))
            total += sum(min(s.unsummed.size, most) for s in item.shares if s.unsummed is not None)
        return total


def _corner(shape: tuple[int, ...], most: int) -> tuple[int, ...]:
    """The shape to keep. Long dimensions are cut first, so that short ones (tokens) stay whole."""

    def within(length: int) -> tuple[int, ...]:
        return tuple(min(size, length) for size in shape)

    lengths = range(max(shape, default=0) + 1)
    return within(max(bisect.bisect(lengths, most, key=lambda n: math.prod(within(n))) - 1, 1))


def _array(array: Gradient | None, part: tuple[Any, ...]) -> Json | None:
    if array is None:
        return None
    whole: Array = dense(array)
    kept = np.asarray(whole[part])
    return {
        "shape": kept.shape,
        "whole": whole.shape,
        "summary": summary(whole, most=6),
        "norm": as_number(norm(whole)),  # of the whole array, even where it is cut
        "bytes": as_bytes(kept),
    }
