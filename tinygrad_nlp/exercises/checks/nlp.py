"""Part 4."""

from typing import Any

import numpy as np

from tinygrad_nlp.exercises.checks.graphs import on_tensors, value_and_gradients
from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.ops import Array
from tinygrad_nlp.testing import samplers as s

WORDS = ["so", "dull", "a", "film"]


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
    return {"texts": _texts(rng), "vocabulary": {"<pad>": 0, "<unk>": 1, "so": 2, "dull": 3}}


def _encoded(work: Any, texts: list[list[str]], vocabulary: dict[str, int]) -> Any:
    ids = work.encode(texts, vocabulary)
    assert isinstance(ids, np.ndarray), f"It returns {type(ids).__name__}, and not an array."
    assert ids.dtype.kind in "iu", "Ids index a table, so they must be integers: see dtype=int."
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
    return {**case, **hidden, "training": s.pick(rng, False, False, True)}


def _scores(work: Any, ids: Array, training: bool = False, **weights: Array) -> dict[str, Any]:
    kind = work.DeepCBOW if "hidden_weight" in weights else work.CBOW
    model = kind(3, 2, np.random.default_rng(0), len(weights["weight"]))
    leaves = {name: work.Tensor(weight) for name, weight in weights.items()}
    vars(model).update(leaves, p=0.5, rng=np.random.default_rng(3))
    pooled = value_and_gradients(work, model.pool(ids), {})["The result"]
    leaves["table"].grad = None
    return {"pool(ids)": pooled} | value_and_gradients(work, model.forward(ids, training), leaves)


def _pairs(rng: s.Rng) -> Case:
    k, *sizes = _sizes(rng, 3)
    shapes = {"centre": sizes, "context": sizes, "noise": (k, *sizes)}
    return {name: s.values(rng, shape) for name, shape in shapes.items()}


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


IN_THE_MEAN = "Padding is in the mean. Leave it out of both the sum and the count."
MASKED = "softmax(scores + np.where(allowed, 0, -1e9))"

# fmt: off
TASKS = [
    Task("build_vocabulary", _corpus, lambda w, **c: {"The result": w.build_vocabulary(**c)}, [
        (">= min_count", "> min_count", "A word that occurs exactly min_count times is kept."),
        (">= min_count", ">= 0", "Leave out the words that are rarer than min_count."),
        ("(-counts[word], word)", "-counts[word]",
         "Ties go by the alphabet, so that the order of the texts does not matter."),
        ("(-counts[word], word)", "word", "The commonest word comes first."),
        ("(-counts[word], word)", "(counts[word], word), reverse=True",
         "reverse=True also reverses the alphabet. Sort by (-count, word)."),
        ("for word in text)", "for word in set(text))",
         "Count repeats within a text too."),
        ('"<pad>", "<unk>", *', "*", 'The ids 0 and 1 are for "<pad>" and "<unk>".'),
    ]),
    Task("encode", _known_words, _encoded, [
        ("vocabulary.get(word, UNK)", "vocabulary[word]", "A word that it lacks becomes UNK."),
        ("word, UNK", "word, PAD", "An unknown word is UNK. PAD would drop it from the text."),
        (": len(text)]", "-len(text) :]", "The padding goes at the end."),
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
         "`.data` leaves the graph, so the table cannot learn. Index the Tensor itself."),
        ("weight + self.bias", "weight", "The bias is missing."),
    ]),
    Task("DeepCBOW", _deep_bag, _scores, [
        (".relu()", "", "Without the ReLU, the two layers are one linear layer."),
        (" + self.hidden_bias).relu()", ").relu() + self.hidden_bias",
         "The bias goes inside the ReLU."),
        ("self.p, training", "self.p, True",
         "Pass `training` on, or it always drops units."),
        ("self.p, training", "self.p, False",
         "In training, the hidden layer goes through dropout."),
        ("return dropout(hidden, self.p, training, self.rng) @ self.weight + self.bias",
         "return softmax(dropout(hidden, self.p, training, self.rng) @ self.weight + self.bias)",
         "Return the scores as they are. The loss takes their softmax."),
    ]),
    Task("skipgram_loss", _pairs, on_tensors("skipgram_loss", "centre context noise"), [
        ("-centre * noise", "centre * noise", "Noise words are pushed away: mind their minus."),
        ("-(near + far)", "(near + far)", "That is the log-likelihood. The loss is its negative."),
        (" / centre.shape[0]", "", "Take the mean over the pairs, and not their sum."),
        ("+ far)", "+ far / noise.shape[0])", "The k noise words are summed, and not averaged."),
        ("(-centre * noise).sum(-1)", "(-centre * noise).sum(-1).sum(0)",
         "Each noise word has a sigmoid of its own. Sum over k after the log."),
    ]),
    Task("rnn_cell", _step, on_tensors("rnn_cell", "x h w_x w_h bias"), [
        (".tanh()", "", "The tanh is missing, which keeps the state between -1 and 1."),
        (" + bias).tanh()", ").tanh() + bias", "The bias goes inside the tanh."),
        (" + h @ w_h", "", "Without the old state h, it remembers nothing."),
        ("h @ w_h", "h @ w_h.transpose(0, 1)", "w_h is not transposed here."),
        ("h @ w_h", "Tensor(h.data) @ w_h",
         "`h.data` leaves the graph, so no gradient goes back through time."),
    ]),
    Task("attention", _keys, on_tensors("attention", "query key value"), [
        (" / np.sqrt(query.shape[-1])", "", "Divide the scores by sqrt(dim)."),
        ("np.sqrt(query.shape[-1])", "query.shape[-1]", "Divide by the root of dim."),
        (MASKED, "softmax(scores)", "The mask is not used."),
        (MASKED, "(softmax(scores) * allowed)",
         "Mask before the softmax, or the weights no longer sum to 1."),
        (MASKED, "softmax(scores * allowed)",
         "A score of 0 still gets weight, as e^0 = 1. Add -1e9."),
        ("0, -1e9", "-1e9, 0", "The mask is the wrong way round: True means allowed."),
        ("transpose(-1, -2)", "transpose(0, 1)", "There may be a batch: swap the last two axes."),
    ]),
    Task("perplexity", _predictions, mistakes=[
        ("picked[targets != PAD]", "picked", IN_THE_MEAN),
        ("picked[targets != PAD]", "(picked * (targets != PAD))", IN_THE_MEAN),
        ("np.exp(-picked", "(-picked", "That is the cross-entropy. Perplexity is e to that."),
        ("np.exp(-picked", "2 ** (-picked", "These are natural logs, so the base is e."),
        ("np.exp(-picked", "np.exp(picked", "A minus is missing: perplexity is at least 1."),
        ("picked[targets != PAD].mean()", "np.mean(picked.mean(1, where=targets != PAD))",
         "Take one mean over all words. A mean of each text's mean favours short texts."),
    ]),
]
# fmt: on
