"""Converts the summary to JSON. Long lists are cut, but means and norms use the whole arrays."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from tinygrad_nlp.explain.dimensions import Dimensions
from tinygrad_nlp.explain.encoding import Json, as_bytes, as_number, as_word
from tinygrad_nlp.explain.origins import Call
from tinygrad_nlp.explain.record import Item
from tinygrad_nlp.explain.summary.attention import attention_in
from tinygrad_nlp.explain.summary.attention_layers import HEADS, QUERIES, AttentionLayer, layers_of
from tinygrad_nlp.explain.summary.classes import LIKELIEST, MOST_ROWS
from tinygrad_nlp.explain.summary.gradients import Gradients, Layer
from tinygrad_nlp.explain.summary.predictions import Prediction
from tinygrad_nlp.explain.tokens import NONE, Tokens
from tinygrad_nlp.support.printing import printable

MOST_ATTENTION = 400_000  # numbers, of weights and their gradients
MOST_SENTENCES = 8
MOST_TOKENS = 64  # along each side of an attention map
MOST_PARTS = 100  # of one module
LONGEST_TEXT = 40  # tokens of an example


class Summary:
    """`numbers` has the place on the page of each tensor and call, for links."""

    def __init__(
        self,
        tokens: Tokens,
        dimensions: Dimensions,
        gradients: Gradients,
        numbers: Mapping[Item | Call, int],
    ) -> None:
        self.tokens = tokens
        self.dimensions = dimensions
        self.gradients = gradients
        self.numbers = numbers
        items = gradients.record.items
        owned = {
            x for first, *_ in gradients.calls.values() for x in gradients.parameters(first.module)
        }
        found = attention_in(items, tokens, owned | set(tokens.vocabularies.tables))
        self.layers = layers_of([each for each in found if each.item in numbers], items)
        self.maps_left_out = sum(each.item not in numbers for each in found)
        self.sentences, self.length = self._room_for_attention()
        self.size = self._attention_size(self.sentences, self.length)

    def packed(self) -> Json | None:
        """None for a graph that has no predictions, no attention and no modules."""
        layers = self.gradients.layers()
        predictions = self.tokens.vocabularies.predictions
        if not (predictions or self.layers or any(isinstance(x.place, Call) for x in layers)):
            return None
        return {
            "predictions": self._predictions(predictions) if predictions else None,
            "attention": [self._attention(layer) for layer in self.layers],
            "mapsLeftOut": self.maps_left_out,
            "gradients": self._gradients(layers),
        }

    def _predictions(self, predictions: Sequence[Prediction]) -> Json:
        rows = [(each, row) for each in predictions for row in range(len(each.counts))]
        counted = [(each, row) for each, row in rows if each.counts[row]]
        shown = rows if len(rows) <= MOST_ROWS else counted[:MOST_ROWS]
        losses = np.concatenate([each.losses[each.counts] for each in predictions])
        texts = self._texts(predictions[0]) if len(predictions) == 1 else None
        return {
            "count": len(rows),
            "counted": len(counted),
            "meanLoss": as_number(float(losses.mean(dtype=np.float64))) if counted else None,
            "rows": [self._prediction(each, row, texts) for each, row in shown],
        }

    def _prediction(self, prediction: Prediction, row: int, texts: Sequence[str] | None) -> Json:
        probabilities = prediction.probabilities(row)
        target = int(prediction.target_ids[row])
        token = self.tokens.inputs[prediction][row]
        word = None if token == NONE else as_word(self.tokens.words[token])

        def described(id: int) -> Json:
            label = self.tokens.vocabularies.label(prediction, row, id)
            return {"id": id, "word": as_word(label), "p": as_number(float(probabilities[id]))}

        likeliest = [] if np.isnan(probabilities).any() else prediction.likeliest(row, LIKELIEST)
        found: Json = {
            "item": self.numbers.get(prediction.item),
            "place": [int(x) for x in np.unravel_index(row, prediction.item.shape or (1,))],
            "input": texts[row * len(texts) // len(prediction.counts)] if texts else word,
            "likeliest": [described(id) for id in likeliest],
        }
        if prediction.counts[row]:
            share = 1.0 if prediction.targets.ndim == 1 else float(prediction.targets[row, target])
            found["target"] = described(target) | {"share": as_number(share)}
            found["loss"] = as_number(float(prediction.losses[row]))
        return found

    def _texts(self, prediction: Prediction) -> list[str] | None:
        """The whole text of each example, if there is one prediction to a text."""
        vocabularies = self.tokens.vocabularies
        lookups = [x for x in vocabularies.lookups if x.inputs[0] in vocabularies.tables]
        count = (prediction.item.shape or (1,))[0]
        inputs = self.tokens.inputs[prediction].reshape(count, -1)
        if len(lookups) != 1 or (inputs != inputs[:, :1]).any():
            return None
        table = lookups[0].inputs[0]
        if (inputs != NONE).any() and prediction.classes == (table.shape or (0,))[0]:
            return None  # a language model, which predicts at one word
        ids = vocabularies.lookups[lookups[0]]
        if pool := vocabularies.pools.get(lookups[0]):
            texts = np.split(ids[pool.rows], pool.bounds[1:-1])
        elif along := self.dimensions.of(lookups[0]).get("sentence"):
            texts = list(np.moveaxis(ids, along["dim"], 0))
        elif ids.ndim == 2 and ids.shape.count(count) == 1:
            texts = list(ids if len(ids) == count else ids.T)
        else:
            texts = [ids.ravel()]
        if len(texts) != count:
            return None
        for token, text in zip(inputs[:, 0], texts):
            if token != NONE and token not in self.tokens.of_rows(table, text):
                return None  # as many predictions as texts, but only by chance
        kept = (text[: LONGEST_TEXT + 1].tolist() for text in texts)
        words = ([vocabularies.word(table, id) for id in text] for text in kept)
        return [_joined(each, is_bag=pool is not None) for each in words]

    def _room_for_attention(self) -> tuple[int, int]:
        """How many sentences fit, and how many tokens of each. Sentences are dropped first."""
        choices = [(count, MOST_TOKENS) for count in range(MOST_SENTENCES, 0, -1)]
        choices += [(1, length) for length in range(MOST_TOKENS, 0, -1)]
        return next((x for x in choices if self._attention_size(*x) <= MOST_ATTENTION), (1, 1))

    def _attention_size(self, sentences: int, length: int) -> int:
        most = (sentences, math.inf, length, length)
        return sum(2 * int(np.minimum(layer.shape, most).prod()) for layer in self.layers)

    def _attention(self, layer: AttentionLayer) -> Json:
        weights, gradient = layer.weights_and_gradient(self.sentences)
        kept = np.s_[: self.sentences, : self.length]
        corner = np.s_[..., : self.length, : self.length]
        norms = np.sqrt(np.square(gradient, dtype=np.float64).sum((2, 3)))
        return {
            "name": printable(layer.name),
            "items": [self.numbers[part.item] for part in layer.parts],
            "oneItemFor": {HEADS: "head", QUERIES: "query", None: None}[layer.dim],
            "whole": layer.shape,  # (sentences, heads, queries, keys)
            "shape": weights[corner].shape,
            "queries": self.tokens.show(layer.queries[kept]),
            "keys": self.tokens.show(layer.parts[0].keys[kept]),
            "weights": {"bytes": as_bytes(weights[corner])},
            "gradient": {"bytes": as_bytes(gradient[corner])},
            "gradNorms": [[as_number(norm) for norm in heads] for heads in norms.tolist()],
        }

    def _gradients(self, layers: list[Layer]) -> Json:
        def described(layer: Layer) -> Json:
            is_module = isinstance(layer.place, Call)
            return {
                "name": printable(layer.name),
                "call" if is_module else "item": self.numbers.get(layer.place),
                "norm": as_number(layer.norm),
            } | self._gradients(layer.parts)

        return {
            "parts": [described(layer) for layer in layers[:MOST_PARTS]],
            "leftOut": len(layers[MOST_PARTS:]),
        }


def _joined(words: list[str], is_bag: bool) -> str:
    """Subwords bring their own spaces. A bag may have lost the order, so it is shown as a list."""
    space = "" if any(word.startswith(" ") for word in words) else " "
    text = (", " if is_bag else space).join(words[:LONGEST_TEXT])
    return "A bag of: " * is_bag + printable(text) + " \u2026" * (len(words) > LONGEST_TEXT)
