"""A record as the JSON that the page reads. Large tensors are cut, so that all of them fit."""

import base64
import bisect
import itertools
import json
import math
from collections import Counter
from typing import Any

import numpy as np

from tinygrad_nlp.engine.gradients import Gradient
from tinygrad_nlp.explain.calls import outermost_first, path_of
from tinygrad_nlp.explain.dimensions import Dimensions
from tinygrad_nlp.explain.labels import norm, summary
from tinygrad_nlp.explain.origins import Call
from tinygrad_nlp.explain.pictures import has_a_box, nearest_the_loss
from tinygrad_nlp.explain.record import Item, Record, Share, dense
from tinygrad_nlp.explain.steps import argument_names, formula_of, source_of, title_of
from tinygrad_nlp.explain.summary.gradients import Gradients, total_gradient
from tinygrad_nlp.explain.tokens import Tokens
from tinygrad_nlp.ops import Array
from tinygrad_nlp.support.printing import printable

MOST_NUMBERS = 1_200_000  # in all, which makes 6.4 MB
MOST_OF_ONE = 4096
ATTENTION_BONUS = 8  # a map from tokens to tokens is small, and is what people come to see

Json = dict[str, Any]


def packed(record: Record, tokens: Any, max_nodes: int) -> Json:
    boxed, notices = nearest_the_loss([x for x in record.items if has_a_box(x)], max_nodes)
    wanted = {*boxed, *(input for item in boxed for input in item.inputs if not input.op)}
    packer = _Packer(
        [item for item in record.items if item in wanted], Tokens(record.items, tokens)
    )
    dimensions = Dimensions(record.items)
    items = [packer.item(item) | {"dimensions": dimensions.of(item)} for item in packer.items]
    if cut := sum(bool(item["isCut"]) for item in items):
        notices.append(f"To keep this file small, {cut:,} large tensors show only a corner.")
    notices += record.notices()
    if any(item.call for item in boxed) and not any(item.line for item in boxed):
        notices.append(
            "Modules are inferred from their weights. For exact ones, with your lines and names, "
            "run the forward pass under explain.recording()."
        )
    return {
        "items": items,
        "calls": packer.calls(Gradients(record)),
        "rules": list(packer.rules.values()),
        "words": {
            id: printable(word) if word.strip(" ") else "\u2423"
            for id, word in packer.tokens.words.items()
        },
        "notices": notices,
    }


class _Packer:
    def __init__(self, items: list[Item], tokens: Tokens) -> None:
        self.items, self.tokens = items, tokens
        self.numbers = {item: number for number, item in enumerate(items)}
        every_call = (call for item in items for call in outermost_first(item.call))
        self.call_numbers = {call: n for n, call in enumerate(dict.fromkeys(every_call))}
        self.rules: dict[type, Json] = {}
        self.used_rows = tokens.used_rows
        too_many = range(MOST_OF_ONE)
        self.most = max(bisect.bisect(too_many, MOST_NUMBERS, key=self._numbers_in_all), 4)

    def item(self, item: Item) -> Json:
        shape, shares = item.shape or (), item.shares
        corner = _corner(self._shown_shape(item), self.most * self._bonus(item))
        rows = self.used_rows[item][: corner[0]] if item in self.used_rows else None
        part: Any = tuple(map(slice, corner)) if rows is None else (rows, *map(slice, corner[1:]))
        ids = [x[part] for x in self.tokens.ids.get(item, [])]
        if rows is not None and item in self.tokens.tables:
            ids = [np.array(rows)[:, None]]
        described = {
            "name": item.name,
            "kind": item.kind if has_a_box(item) else "number",
            "shape": shape,
            "isCut": corner != self._shown_shape(item),
            "rows": rows,
            "columns": None,  # the indices of the columns that are kept, unless they are the first
            "tokens": [{"shape": x.shape, "ids": x.ravel().tolist()} for x in ids],
            "value": _array(item.value, part),
            "grad": _array(total_gradient(item), part),
            "shares": [self._share(share, part, len(shares) > 1) for share in shares],
        }
        return described | self._op(item)

    def calls(self, gradients: Gradients) -> list[Json]:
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
                    self.numbers[x] for x in gradients.parameters(call.module) if x in self.numbers
                ],
                # Of its parameters, or null. If "of" is above 1, it is this call's share alone.
                "gradNorm": _number(gradients.of_call(call)),
            }

        return list(map(described, self.call_numbers))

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
    """The longest dimensions give way first, so that short ones, like the tokens, stay whole."""

    def within(length: int) -> tuple[int, ...]:
        return tuple(min(size, length) for size in shape)

    lengths = range(max(shape, default=0) + 1)
    return within(max(bisect.bisect(lengths, most, key=lambda n: math.prod(within(n))) - 1, 1))


def _array(array: Gradient | None, part: tuple[Any, ...]) -> Json | None:
    if array is None:
        return None
    whole: Array = dense(array)
    with np.errstate(over="ignore"):
        kept = np.asarray(whole[part], "<f4")
    return {
        "shape": kept.shape,
        "whole": whole.shape,
        "summary": summary(whole, most=6),
        "norm": _number(norm(whole)),  # of the whole array, even where it is cut
        "bytes": base64.b64encode(kept.tobytes()).decode(),
    }


def _number(value: float | None) -> float | str | None:
    """JSON has no NaN and no infinity, so these go as the text that JavaScript reads as them."""
    return value if value is None or math.isfinite(value) else json.dumps(value)
