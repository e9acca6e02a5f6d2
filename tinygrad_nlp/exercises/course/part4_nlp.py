"""Part 4. NLP: a vocabulary, CBOW, word2vec, an RNN, attention and perplexity.

You write no backward rule here. Use the operators and methods of your Tensor, and the engine
computes the gradients. Masks and counts can be plain arrays: `tensor * array` and `tensor / array`
both work. A shape such as (texts, dim) names the size of each axis: `texts` is the batch size.
"""

from collections import Counter

import numpy as np

from tinygrad_nlp.ops import Array

from .part2_engine import Tensor
from .part3_learning import dropout, softmax

PAD, UNK = 0, 1


def build_vocabulary(texts: list[list[str]], min_count: int = 1) -> dict[str, int]:
    """Give an id to each word that occurs at least `min_count` times in all the texts together.

    "<pad>" has the id 0. "<unk>", which stands for every unknown word, has the id 1. The words
    follow from 2, the most frequent first. Equally frequent words are in the order of `sorted`.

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
    """Turn a batch of texts into one integer array of ids, of shape (texts, the longest length).

    A word that is not in the vocabulary becomes UNK. Shorter texts are padded at the end with PAD,
    so that the model can compute the whole batch at once.

    "film" is unknown, and the second text needs one PAD:

    >>> encode([["good", "film"], ["good"]], {"<pad>": 0, "<unk>": 1, "good": 2}).tolist()
    [[2, 1], [2, 0]]
    """
    ids = np.full((len(texts), max(map(len, texts))), PAD)
    for row, text in enumerate(texts):
        ids[row, : len(text)] = [vocabulary.get(word, UNK) for word in text]
    return ids


class Model:
    """Given. A model's weights are all its attributes that are tensors."""

    def weights(self) -> list[Tensor]:
        return [value for value in vars(self).values() if isinstance(value, Tensor)]


class CBOW(Model):
    """A continuous bag of words: the mean of a text's embeddings, followed by one linear layer.

    `ids` comes from `encode`, and has the shape (texts, length). `self.table` is the embedding
    matrix. `forward` returns the logits, and does not use `training`.

        pool(ids)     (texts, dim)      the mean of self.table[ids] over each text's words
        forward(ids)  (texts, classes)  pool(ids) @ self.weight + self.bias

    PAD is not a word, so leave it out of both the sum and the length. Otherwise a text's logits
    would depend on the other texts in its batch. For a text with no words, `pool` returns zeros.

    With the embeddings 4 and 8, the mean is (4 + 8) / 2. The embedding of PAD, 100, is ignored:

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
    """CBOW with a hidden layer, which can learn combinations of words such as "not good".

        hidden = relu(pool(ids) @ self.hidden_weight + self.hidden_bias)    (texts, dim)
        logits = dropout(hidden) @ self.weight + self.bias                  (texts, classes)

    Pass `self.p`, `training` and `self.rng` to `dropout`. Without the ReLU, the two layers would be
    equal to one linear layer, where "not" cannot reverse the effect of "good".

    If `pool` gives 6, then hidden = relu(6 * 1 - 2) = 4, and the logits are 4 * [1, -1] + [0, 0]:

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
    """The loss of word2vec's skip-gram model, with negative sampling.

    It is low when a centre word has a high dot product with a true neighbour (`context`), and low
    dot products with k random words (`noise`). `centre` and `context` have the shape (pairs, dim).
    `noise` has the shape (k, pairs, dim), so `centre` broadcasts against it. Below, . is the dot
    product along dim. Return the mean over the pairs of

        -log sigmoid(centre . context) - (the sum over the k of log sigmoid(-centre . noise))

    With k = 1 and dot products of 2 * 1 and 2 * 0, that is -log 0.881 - log 0.5 = 0.127 + 0.693:

    >>> skipgram_loss(Tensor([[2.0]]), Tensor([[1.0]]), Tensor([[[0.0]]]))
    Tensor(0.8201)
    """
    near = (centre * context).sum(-1).sigmoid().log().sum()
    far = (-centre * noise).sum(-1).sigmoid().log().sum()
    return -(near + far) / centre.shape[0]


def rnn_cell(x: Tensor, h: Tensor, w_x: Tensor, w_h: Tensor, bias: Tensor) -> Tensor:
    """One step of an RNN. Return the new hidden state, tanh(x @ w_x + h @ w_h + bias).

    x, of shape (texts, dim), holds the next word of each text. The hidden state h, of shape
    (texts, size), summarises the earlier words. w_x is (dim, size), w_h is (size, size) and the
    bias is (size,). Every step uses the same weights. The gradient flows back through h to the
    earlier words: this is backpropagation through time.

    tanh(2 * 1 + 0.5 * -4 + 1) = tanh 1:

    >>> rnn_cell(Tensor([[2.0]]), Tensor([[0.5]]), Tensor([[1.0]]), Tensor([[-4.0]]), Tensor([1.0]))
    Tensor([[0.7616]])
    """
    return (x @ w_x + h @ w_h + bias).tanh()


def attention(query: Tensor, key: Tensor, value: Tensor, allowed: Array) -> Tensor:
    """Scaled dot-product attention: each query gets a weighted mean of the values.

    A value's weight is high if its key matches the query. query is (..., n, dim), key is
    (..., m, dim), value is (..., m, out), and the result is (..., n, out).

    `allowed` is a boolean mask of shape (n, m). It says which keys each query may attend to, and it
    allows at least one. In a language model, it hides the later words. Add -1e9 to each score that
    is not allowed, which makes its weight 0:

        softmax(query @ key^T / sqrt(dim) + (0 where allowed, else -1e9)) @ value

    All scores are equal here. The first word sees only itself, and the second gets (2 + 4) / 2:

    >>> same, causal = Tensor([[1.0], [1.0]]), np.array([[True, False], [True, True]])
    >>> attention(same, same, Tensor([[2.0], [4.0]]), causal)
    Tensor([[2.0], [3.0]])
    """
    scores = query @ key.transpose(-1, -2) / np.sqrt(query.shape[-1])
    return softmax(scores + np.where(allowed, 0, -1e9)) @ value


def perplexity(log_probabilities: Array, targets: Array) -> float:
    """The perplexity of a language model. Lower is better.

    A perplexity of 4 means that the model is as unsure as if it chose among 4 equally likely words.
    `log_probabilities`, of shape (texts, length, words), holds the natural log of the predicted
    probabilities at each position. `targets`, of shape (texts, length), holds the true words. Leave
    out the positions where the target is PAD.

        perplexity = e^(the mean, over all other positions of all texts, of -log p[target])

    The true words have the probabilities 1/2 and 1/8. The mean of log 2 and log 8 is log 4:

    >>> p = np.array([[[0.25, 0.25, 0.5], [0.75, 0.125, 0.125], [0.8, 0.1, 0.1]]])
    >>> round(float(perplexity(np.log(p), np.array([[2, 1, PAD]]))), 3)
    4.0
    """
    picked = np.take_along_axis(log_probabilities, targets[:, :, None], 2)[:, :, 0]
    return float(np.exp(-picked[targets != PAD].mean()))
