"""Part 4. NLP: from words to ids, and models of them.

No backward rule is needed here. Build on the operators and methods of your Tensor, and the engine
finds the gradients. Masks and counts are plain arrays: `tensor * array` and `tensor / array` work.
"""

from collections import Counter

import numpy as np

from tinygrad_nlp.ops import Array

from .part2_engine import Tensor
from .part3_learning import dropout, softmax

PAD, UNK = 0, 1


def build_vocabulary(texts: list[list[str]], min_count: int = 1) -> dict[str, int]:
    """Give an id to each word that occurs at least `min_count` times in all the texts together.

    "<pad>" is 0, and "<unk>", which stands for all other words, is 1. The words follow from 2, the
    commonest first. Of equally common words, the one that sorts first comes first.

    Here "b" occurs twice, and "a" and "c" once each:

    >>> build_vocabulary([["c", "b"], ["b", "a"]])
    {'<pad>': 0, '<unk>': 1, 'b': 2, 'a': 3, 'c': 4}
    """
    counts = Counter(word for text in texts for word in text)
    del counts["<pad>"], counts["<unk>"]  # a text may hold these, and they keep their ids
    words = [word for word in counts if counts[word] >= min_count]
    words.sort(key=lambda word: (-counts[word], word))
    return {word: id for id, word in enumerate(["<pad>", "<unk>", *words])}


def encode(texts: list[list[str]], vocabulary: dict[str, int]) -> Array:
    """One integer array of ids, (texts, the longest text's length), so that a batch is one product.

    A word that the vocabulary lacks is UNK. Shorter texts are filled up at the end with PAD.

    "film" is unknown, and the second text is one word short:

    >>> encode([["good", "film"], ["good"]], {"<pad>": 0, "<unk>": 1, "good": 2}).tolist()
    [[2, 1], [2, 0]]
    """
    ids = np.full((len(texts), max(map(len, texts))), PAD)
    for row, text in enumerate(texts):
        ids[row, : len(text)] = [vocabulary.get(word, UNK) for word in text]
    return ids


class Model:
    """Given. Its weights are its attributes that are tensors."""

    def weights(self) -> list[Tensor]:
        return [value for value in vars(self).values() if isinstance(value, Tensor)]


class CBOW(Model):
    """A continuous bag of words: the mean of a text's embeddings, and one linear layer on that.

    `ids` is (texts, length), from `encode`.

        pool(ids)     (texts, dim)      the mean of self.table[ids] over each text's words
        forward(ids)  (texts, classes)  pool(ids) @ self.weight + self.bias

    PAD is no word: it counts neither in the sum nor in the length, or a text's scores would depend
    on the other texts of its batch. A text with no words pools to zeros. `training` is not needed.

    With the embeddings 4 and 8, the mean is (4 + 8) / 2. PAD's 100 has no say:

    >>> model = CBOW(words=4, classes=2, rng=np.random.default_rng(0), dim=1)
    >>> model.table = Tensor([[100.0], [0.0], [4.0], [8.0]])
    >>> model.pool(np.array([[2, 3, PAD]]))
    Tensor([[6.0]])
    """

    def __init__(self, words: int, classes: int, rng: np.random.Generator, dim: int = 32) -> None:
        self.table = Tensor(rng.normal(0, 0.1, (words, dim)))
        self.weight = Tensor(rng.normal(0, dim**-0.5, (dim, classes)))
        self.bias = Tensor(np.zeros(classes))

    def pool(self, ids: Array) -> Tensor:
        is_word = ids != PAD
        lengths = np.maximum(is_word.sum(1, keepdims=True), 1)
        return (self.table[ids] * is_word[:, :, None]).sum(1) / lengths

    def forward(self, ids: Array, training: bool = False) -> Tensor:
        return self.pool(ids) @ self.weight + self.bias


class DeepCBOW(CBOW):
    """In CBOW each word casts its own vote, so "not" cannot flip "good". A hidden layer can.

        hidden = relu(pool(ids) @ self.hidden_weight + self.hidden_bias)    (texts, dim)
        scores = dropout(hidden) @ self.weight + self.bias                  (texts, classes)

    Dropout takes `self.p`, `training` and `self.rng`. Without the ReLU, two layers would be one.

    A text that pools to 6 has hidden = relu(6 * 1 - 2) = 4, and scores 4 * [1, -1] + [0, 0]:

    >>> model = DeepCBOW(words=3, classes=2, rng=np.random.default_rng(0), dim=1)
    >>> model.table, model.weight = Tensor([[0.0], [0.0], [6.0]]), Tensor([[1.0, -1.0]])
    >>> model.hidden_weight, model.hidden_bias = Tensor([[1.0]]), Tensor([-2.0])
    >>> model.forward(np.array([[2]]))
    Tensor([[4.0, -4.0]])
    """

    def __init__(self, words: int, classes: int, rng: np.random.Generator, dim: int = 32) -> None:
        super().__init__(words, classes, rng, dim)
        self.hidden_weight = Tensor(rng.normal(0, dim**-0.5, (dim, dim)))
        self.hidden_bias = Tensor(np.zeros(dim))
        self.p, self.rng = 0.2, rng

    def forward(self, ids: Array, training: bool = False) -> Tensor:
        hidden = (self.pool(ids) @ self.hidden_weight + self.hidden_bias).relu()
        return dropout(hidden, self.p, training, self.rng) @ self.weight + self.bias


def skipgram_loss(centre: Tensor, context: Tensor, noise: Tensor) -> Tensor:
    """word2vec's loss: tell a word's true neighbour from k words drawn at random, by dot products.

    `centre` and `context` are (pairs, dim). `noise` is (k, pairs, dim), so `centre` broadcasts
    against it. With . for the dot product along dim, return the mean over the pairs of

        -log sigmoid(centre . context) - (the sum over the k of log sigmoid(-centre . noise))

    With k = 1 and dot products of 2 * 1 and 2 * 0, that is -log 0.881 - log 0.5 = 0.127 + 0.693:

    >>> skipgram_loss(Tensor([[2.0]]), Tensor([[1.0]]), Tensor([[[0.0]]]))
    Tensor(0.8201)
    """
    near = (centre * context).sum(-1).sigmoid().log().sum()
    far = (-centre * noise).sum(-1).sigmoid().log().sum()
    return -(near + far) / centre.shape[0]


def rnn_cell(x: Tensor, h: Tensor, w_x: Tensor, w_h: Tensor, bias: Tensor) -> Tensor:
    """Read one word of each text, and return the new state: tanh(x @ w_x + h @ w_h + bias).

    x is (texts, dim), and h, all that is remembered of the words before, is (texts, size). w_x is
    (dim, size), w_h is (size, size) and the bias (size,). The same weights read every word. The
    gradient goes back through h to the earlier words: that is backpropagation through time.

    tanh(2 * 1 + 0.5 * -4 + 1) = tanh 1:

    >>> rnn_cell(Tensor([[2.0]]), Tensor([[0.5]]), Tensor([[1.0]]), Tensor([[-4.0]]), Tensor([1.0]))
    Tensor([[0.7616]])
    """
    return (x @ w_x + h @ w_h + bias).tanh()


def attention(query: Tensor, key: Tensor, value: Tensor, allowed: Array) -> Tensor:
    """Each position takes a mean of the values, weighted by how well their keys match its query.

    query is (..., n, dim), key (..., m, dim), value (..., m, out), and the result (..., n, out).
    `allowed` (n, m) says which keys each query may see, at least one: in a language model, no later
    word. Add -1e9 to the other scores, which makes their weights 0.

        softmax(query @ key^T / sqrt(dim) + (0 where allowed, else -1e9)) @ value

    All scores are equal here. The first word sees only itself, and the second takes (2 + 4) / 2:

    >>> same, causal = Tensor([[1.0], [1.0]]), np.array([[True, False], [True, True]])
    >>> attention(same, same, Tensor([[2.0], [4.0]]), causal)
    Tensor([[2.0], [3.0]])
    """
    scores = query @ key.transpose(-1, -2) / np.sqrt(query.shape[-1])
    return softmax(scores + np.where(allowed, 0, -1e9)) @ value


def perplexity(log_probabilities: Array, targets: Array) -> float:
    """Among how many equally likely words a language model is choosing, in effect. Less is better.

    `log_probabilities` (texts, length, words) has the natural log of its prediction at each place,
    and `targets` (texts, length) the words that came. Leave out the places where that is PAD.

        perplexity = e^(the mean, over all other places of all texts, of -log p[target])

    The true words got 1/2 and 1/8. The mean of log 2 and log 8 is log 4:

    >>> p = np.array([[[0.25, 0.25, 0.5], [0.75, 0.125, 0.125], [0.8, 0.1, 0.1]]])
    >>> round(float(perplexity(np.log(p), np.array([[2, 1, PAD]]))), 3)
    4.0
    """
    picked = np.take_along_axis(log_probabilities, targets[:, :, None], 2)[:, :, 0]
    return float(np.exp(-picked[targets != PAD].mean()))
