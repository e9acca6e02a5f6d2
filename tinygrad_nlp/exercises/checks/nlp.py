"""The checks and hints for part 4: the vocabulary, CBOW, word2vec, the RNN cell and attention."""

from typing import Any

import numpy as np

from tinygrad_nlp.exercises.checks.corners import numbers, with_corners
from tinygrad_nlp.exercises.checks.graphs import on_tensors, value_and_gradients
from tinygrad_nlp.exercises.checks.noise import DRAWS, described_mask
from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.ops import Array
from tinygrad_nlp.testing import samplers as s

WORDS = ["so", "dull", "a", "film"]
VOCABULARY = {"<pad>": 0, "<unk>": 1, "so": 2, "dull": 3}
# A case shows this line in place of the 70,000 words, whose ids do not fit into 16 bits.
LARGE_VOCABULARY = "{'<pad>': 0, '<unk>': 1} | {f'word{n}': n for n in range(2, 70_000)}"
SMALL_TYPE = "Hint: The ids of a large vocabulary do not fit into a small type. Use dtype=int."
PRODUCT = "Hint: A product of many probabilities rounds to 0. Add up their logs."


def _sizes(rng: s.Rng, count: int) -> list[int]:
    largest = s.between(rng, 2, 3)
    return [s.between(rng, 1, largest) for _ in range(count)]


def _texts(rng: s.Rng) -> list[list[str]]:
    return [
        [s.pick(rng, *WORDS) for _ in range(size)] for size in _sizes(rng, s.between(rng, 1, 3))
    ]


def _corpus(rng: s.Rng) -> Case:
    return {"texts": _texts(rng), "min_count": s.pick(rng, 1, 1, 2)}


def _known_words(rng: s.Rng) -> Case:
    return {"texts": _texts(rng), "vocabulary": VOCABULARY}


def _encoded(work: Any, texts: list[list[str]], vocabulary: Any) -> Any:
    if vocabulary == LARGE_VOCABULARY:
        vocabulary = eval(LARGE_VOCABULARY)
    try:
        ids = work.encode(texts, vocabulary)
    except OverflowError as error:
        raise AssertionError(f"It raised OverflowError: {error}\n{SMALL_TYPE}") from None
    assert isinstance(ids, np.ndarray), f"It returns {type(ids).__name__}, and not an array."
    assert ids.dtype.kind in "iu", "Ids are indices, so they must be integers: use dtype=int."
    assert np.iinfo(ids.dtype).max >= len(vocabulary) - 1, f"It gives {ids.dtype}.\n{SMALL_TYPE}"
    return ids


def _padded(rng: s.Rng, words: int, shortest: int) -> Array:
    texts, length = _sizes(rng, 2)
    lengths = rng.integers(shortest, length + 1, (texts, 1))
    return np.where(np.arange(length) < lengths, 1 + s.ids(rng, words - 1, (texts, length)), 0)


def _bag(rng: s.Rng) -> Case:
    dim = s.between(rng, 1, 2)
    shapes = {"table": (3, dim), "weight": (dim, 2), "bias": (2,)}
    ids = _padded(rng, 3, shortest=s.pick(rng, 0, 1, 1))
    return {"ids": ids} | {name: s.values(rng, shape) for name, shape in shapes.items()}


def _deep_bag(rng: s.Rng) -> Case:
    dim = len((case := _bag(rng))["weight"])
    hidden = {"hidden_weight": s.values(rng, (dim, dim)), "hidden_bias": s.values(rng, (dim,))}
    return {**case, **hidden}


def _bag_of(ids: list[list[int]], deep: bool = False) -> Case:
    """With 3 dimensions and 4 classes."""
    case = {"ids": np.array(ids), "table": numbers(np.max(ids) + 2, 3)}
    case |= {"weight": numbers(3, 4), "bias": numbers(4)}
    if deep:  # of the three hidden units, one is always on, and one always off
        case |= {"hidden_weight": numbers(3, 3), "hidden_bias": np.array([20.0, -20.0, 0.5])}
    return case


def _scores(work: Any, ids: Array, training: bool = False, **weights: Array) -> dict[str, Any]:
    kind = work.DeepCBOW if "hidden_weight" in weights else work.CBOW
    dim, classes = weights["weight"].shape
    model = kind(len(weights["table"]), classes, np.random.default_rng(0), dim)
    leaves = {name: work.Tensor(weight) for name, weight in weights.items()}
    vars(model).update(leaves, p=0.5)
    pooled = value_and_gradients(work, model.pool(ids), {})["The result"]
    # With no word at all, an answer need not look at the table.
    leaves["table"].grad = None if ids.any() else np.zeros(weights["table"].shape)
    return {"pool(ids)": pooled} | value_and_gradients(work, model.forward(ids, training), leaves)


def _deep_scores(work: Any, **case: Any) -> dict[str, Any]:
    return _in_training(work, case["p"]) if case.get("training") else _scores(work, **case)


def _in_training(work: Any, p: float) -> dict[str, Any]:
    """The mask is computed from the logits, so an answer may draw it in any way."""
    dim = 8
    ids = np.arange(DRAWS // dim)[:, None] % 3 + 1
    model = work.DeepCBOW(4, dim, np.random.default_rng(0), dim)
    model.p = p
    model.hidden_bias = work.Tensor(np.full(dim, 3.0))  # so that the ReLU makes no zeros
    model.weight = work.Tensor(np.eye(dim) + 0.1)  # it has an inverse
    model.bias = work.Tensor(numbers(dim))

    def gradients(scores: Any) -> list[Any]:
        for weight in model.weights():
            weight.grad = None
        value_and_gradients(work, scores, {})
        return [weight.grad for weight in model.weights()]

    def mask_from(rng: s.Rng) -> Array:
        model.rng = rng
        scores = model.forward(ids, True)
        got = gradients(scores)
        hidden = model.pool(ids) @ model.hidden_weight + model.hidden_bias
        dropped = (scores.data - model.bias.data) @ np.linalg.inv(model.weight.data)
        mask: Array = dropped / hidden.data
        expected = gradients((hidden * mask) @ model.weight + model.bias)
        assert all(g is not None and np.allclose(g, e) for g, e in zip(got, expected)), (
            "In training, the gradients are not those of dropout(hidden) @ weight + bias.\n"
            "Hint: Apply dropout only to the hidden layer, and to the Tensor, not its `.data`."
        )
        return mask

    return described_mask(mask_from)


def _pairs(rng: s.Rng) -> Case:
    k, *sizes = _sizes(rng, 3)
    shapes = {"centre": sizes, "context": sizes, "noise": (k, *sizes)}
    # Small dot products keep the sigmoid away from 0 and 1, where right formulas round differently.
    return {name: s.values(rng, shape) / 2 for name, shape in shapes.items()}


def _step(rng: s.Rng) -> Case:
    texts, dim, size = _sizes(rng, 3)
    shapes = {"x": (texts, dim), "h": (texts, size), "w_x": (dim, size), "w_h": (size, size)}
    return {name: s.values(rng, shape) for name, shape in {**shapes, "bias": (size,)}.items()}


def _keys(rng: s.Rng) -> Case:
    (n, m, dim, width), batch = _sizes(rng, 4), s.pick(rng, (), (), (2,))
    shapes = {"query": (n, dim), "key": (m + 1, dim), "value": (m + 1, width)}
    allowed = s.mask(rng, (n, m + 1)) | (np.arange(m + 1) == s.ids(rng, m + 1, (n, 1)))
    case = {name: s.values(rng, batch + shape) for name, shape in shapes.items()}
    return case | {"allowed": allowed}


def _predictions(rng: s.Rng) -> Case:
    targets = _padded(rng, 3, shortest=1)
    return {"log_probabilities": np.log(rng.dirichlet([2] * 3, targets.shape)), "targets": targets}


def _predicting(targets: list[list[int]], words: int = 3) -> Case:
    probabilities = np.random.default_rng(0).dirichlet([2] * words, np.shape(targets))
    return {"log_probabilities": np.log(probabilities), "targets": np.array(targets)}


def _perplexity(work: Any, log_probabilities: Array, targets: Array) -> Any:
    if targets.size < 1000:
        return work.perplexity(log_probabilities, targets)
    try:
        result = work.perplexity(log_probabilities, targets)
    except (ArithmeticError, ValueError) as error:  # as from 1 / 0.0 and math.log(0.0)
        raise AssertionError(f"On a long text it raised {error!r}.\n{PRODUCT}") from None
    assert result is None or np.isfinite(result), f"On a long text it gives {result}.\n{PRODUCT}"
    return result


def _arrays(**shapes: s.Shape) -> Case:
    rng = np.random.default_rng(0)
    return {name: s.values(rng, shape) / 2 for name, shape in shapes.items()}


BAGS = [[[2, 1, 2, 0], [3, 0, 0, 0]], [[0, 0], [1, 2]], [[2, 0, 3]], [[299, *[1, 2] * 150]]]
ALLOWED = np.array([[True, False, True], [False, True, True]])
CORNERS: dict[str, list[Case]] = {
    "build_vocabulary": [
        {"texts": [[]]},
        {"texts": [["so", "a"], [], ["so", "so", "film"]]},
        {"texts": [["so", "So", "!", "a", "dull", "é", "10", "9"]]},
        {"texts": [["so", "so", "<unk>"], ["a", "<pad>"], ["a", "film"]], "min_count": 2},
        {"texts": [["so", "a", "so"], ["a", "so"]], "min_count": 3},
        {"texts": [["so"] * 300, ["a"] * 90]},
        {"texts": [[f"word{n}" for n in range(1100)]]},
    ],
    "encode": [
        {"texts": [["so"], ["film", "dull", "So"], []], "vocabulary": VOCABULARY},
        {"texts": [["so", "<pad>", "<unk>", "so"]], "vocabulary": VOCABULARY},
        {"texts": [["so", "a"]], "vocabulary": {"<pad>": 0, "<unk>": 1, "so": 3, "a": 2}},
        {"texts": [["word300", "word69999"]], "vocabulary": LARGE_VOCABULARY},
        {"texts": [["dull"], ["so"] * 1100], "vocabulary": VOCABULARY},
    ],
    "CBOW": [*map(_bag_of, BAGS), {**_bag_of(BAGS[0]), "training": True}],
    "DeepCBOW": [
        *(_bag_of(ids, deep=True) for ids in BAGS),
        *({"training": True, "p": p} for p in (0.2, 0.7)),
    ],
    "skipgram_loss": [
        _arrays(centre=(2, 2), context=(2, 2), noise=(2, 2, 2)),
        _arrays(centre=(2, 3), context=(2, 3), noise=(6, 2, 3)),
    ],
    "rnn_cell": [
        _arrays(x=(2, 2), h=(2, 2), w_x=(2, 2), w_h=(2, 2), bias=(2,)),
        _arrays(x=(2, 4), h=(2, 3), w_x=(4, 3), w_h=(3, 3), bias=(3,)),
    ],
    "attention": [
        *(
            {**_arrays(query=(*batch, 2, 4), key=(*batch, 3, 4), value=(*batch, 3, 1))}
            | {"allowed": ALLOWED}
            for batch in [(), (2,), (3, 2)]
        ),
        {  # the key that is not allowed has by far the highest score
            "query": np.array([[200.0]]),
            "key": np.array([[-200.0], [200.0]]),
            "value": numbers(2, 1),
            "allowed": np.array([[True, False]]),
        },
    ],
    "perplexity": [
        _predicting([[2, 1, 2], [1, 0, 0]]),
        _predicting([[2, 0, 1], [0, 0, 0]]),
        _predicting([[299, 1]], words=300),
        _predicting([[1, 2] * 600]),
        {"log_probabilities": np.array([[[0.0, -50.0]] * 4]), "targets": np.ones((1, 4), int)},
    ],
}

IN_THE_MEAN = "Padding is in the mean. Leave it out of both the sum and the count."
MASKED = "softmax(scores + np.where(allowed, 0, -1e9))"

# fmt: off
TASKS = with_corners([
    Task("build_vocabulary", _corpus, lambda w, **c: {"The result": w.build_vocabulary(**c)}, [
        (">= min_count", "> min_count", "A word that occurs exactly min_count times is kept."),
        (">= min_count", ">= 0", "Leave out the words that are rarer than min_count."),
        ("(-counts[word], word)", "-counts[word]",
         "Sort equally frequent words alphabetically, and not by their order in the texts."),
        ("(-counts[word], word)", "word", "The most frequent word comes first."),
        ("(-counts[word], word)", "(counts[word], word), reverse=True",
         "reverse=True also reverses the alphabetical order. Sort by (-count, word)."),
        ("for word in text)", "for word in set(text))",
         "Count repeats within a text too."),
        ('"<pad>", "<unk>", *', "*", 'The ids 0 and 1 are for "<pad>" and "<unk>".'),
    ]),
    Task("encode", _known_words, _encoded, [
        ("vocabulary.get(word, UNK)", "vocabulary[word]",
         "A word that is not in the vocabulary becomes UNK."),
        ("word, UNK", "word, PAD", "An unknown word is UNK. PAD would drop it from the text."),
        (": len(text)]", "-len(text) :]", "The padding goes at the end."),
        ("vocabulary.get(word, UNK)", "vocabulary.get(word) or UNK",
         'The id of "<pad>" is 0, which `or` and `if` treat as False. Use get(word, UNK).'),
    ]),
    Task("CBOW", _bag, _scores, [
        ("ids != PAD", "ids >= 0", IN_THE_MEAN),
        ("/ lengths", "/ ids.shape[1]",
         "Padding is in the mean: divide by each text's own length."),
        (" * is_word[:, :, None]", "", "Padding is in the sum: multiply its embeddings by 0."),
        (" / lengths", "", "That is the sum. The mean divides by the number of words."),
        ("ids != PAD", "ids > UNK", "UNK is a word like any other. Only PAD is left out."),
        ("np.maximum(is_word.sum(1, keepdims=True), 1)", "is_word.sum(1, keepdims=True)",
         "A text with no words gives 0 / 0. Divide by at least 1."),
        ("self.table[ids]", "Tensor(self.table.data[ids])",
         "`.data` is outside the graph, so the embeddings get no gradient. Index the Tensor."),
        ("weight + self.bias", "weight", "The bias is missing."),
    ]),
    Task("DeepCBOW", _deep_bag, _deep_scores, [
        (".relu()", "", "Without the ReLU, the two layers are one linear layer."),
        (" + self.hidden_bias).relu()", ").relu() + self.hidden_bias",
         "The bias goes inside the ReLU."),
        ("self.p, training", "self.p, True",
         "Pass `training` to dropout, or it always drops units."),
        ("self.p, training", "self.p, False",
         "In training, the hidden layer goes through dropout."),
        ("self.p, training", "0.2, training", "Use self.p, which may not be 0.2."),
        ("return dropout(hidden, self.p, training, self.rng) @ self.weight + self.bias",
         "return softmax(dropout(hidden, self.p, training, self.rng) @ self.weight + self.bias)",
         "Return the logits. The loss function applies the softmax."),
    ]),
    Task("skipgram_loss", _pairs, on_tensors("skipgram_loss", "centre context noise"), [
        ("-centre * noise", "centre * noise",
         "The dot products with the noise words need a minus sign."),
        ("-(near + far)", "(near + far)", "That is the log-likelihood. The loss is its negative."),
        (" / centre.shape[0]", "", "Take the mean over the pairs, and not their sum."),
        ("+ far)", "+ far / noise.shape[0])", "The k noise words are summed, and not averaged."),
        ("(-centre * noise).sum(-1)", "(-centre * noise).sum(-1).sum(0)",
         "Each noise word has a sigmoid of its own. Sum over k after the log."),
    ]),
    Task("rnn_cell", _step, on_tensors("rnn_cell", "x h w_x w_h bias"), [
        (".tanh()", "", "The tanh is missing. It keeps the hidden state between -1 and 1."),
        (" + bias).tanh()", ").tanh() + bias", "The bias goes inside the tanh."),
        (" + h @ w_h", "", "Without the old state h, it remembers nothing."),
        ("h @ w_h", "h @ w_h.transpose(0, 1)", "w_h is not transposed here."),
        ("h @ w_h", "Tensor(h.data) @ w_h",
         "`h.data` is outside the graph, so no gradient flows back through time."),
    ]),
    Task("attention", _keys, on_tensors("attention", "query key value"), [
        ("0, -1e9", "0, -1e4", "That mask is too weak to hide a very high score. Add -1e9."),
        (" / np.sqrt(query.shape[-1])", "", "Divide the scores by sqrt(dim)."),
        ("np.sqrt(query.shape[-1])", "query.shape[-1]", "Divide by the square root of dim."),
        (MASKED, "softmax(scores)", "The mask is not used."),
        (MASKED, "(softmax(scores) * allowed)",
         "Mask before the softmax, or the weights no longer sum to 1."),
        (MASKED, "softmax(scores * allowed)",
         "A score of 0 still gets weight, as e^0 = 1. Add -1e9."),
        ("0, -1e9", "-1e9, 0", "The mask is inverted: True means allowed."),
        ("transpose(-1, -2)", "transpose(0, 1)", "There may be a batch: swap the last two axes."),
    ]),
    Task("perplexity", _predictions, _perplexity, [
        ("picked[targets != PAD]", "picked", IN_THE_MEAN),
        ("picked[targets != PAD]", "(picked * (targets != PAD))", IN_THE_MEAN),
        ("np.exp(-picked", "(-picked", "That is the cross-entropy. Perplexity is e to that power."),
        ("np.exp(-picked", "2 ** (-picked", "These are natural logs, so the base is e."),
        ("np.exp(-picked", "np.exp(picked", "A minus sign is missing: perplexity is at least 1."),
        ("picked[targets != PAD].mean()", "np.mean(picked.mean(1, where=targets != PAD))",
         "Take one mean over all words. A mean of each text's mean favours short texts."),
    ]),
], CORNERS)
# fmt: on
