"""Backpropagation for NLP, from `a * b` to a text classifier that learns, on NumPy alone.

    python examples/micro.py                # a few built-in sentences
    python examples/micro.py --data FOLDER  # train.jsonl and test.jsonl, with "text" and "label"

A model is a function with many adjustable numbers, its weights. Its loss says how wrong it is. To
learn, we need each weight's gradient: how fast the loss changes when that weight changes. This file
finds all the gradients at once, and then uses them. Read it from top to bottom.
"""

import argparse
import itertools
import json
import re
from pathlib import Path

import numpy as np

rng = np.random.default_rng(0)
clock = itertools.count()  # 0, 1, 2, ...: it will tell us which of two results is newer


# 1. OPS. The derivative of a whole model is too hard to write by hand. But a model is made of small
# steps, called ops, and the derivative of one op is easy. `forward` computes the output, `out`.
# `backward` is the chain rule: it gets `grad`, the gradient of that output, and multiplies it by
# the op's own derivative. This backward rule returns a tuple with the gradient of each input.
class Add:
    def forward(self, a, b):
        return a + b

    def backward(self, grad, out, a, b):
        return grad, grad  # if a or b grows by 1, so does the sum


class Mul:
    def forward(self, a, b):
        return a * b

    def backward(self, grad, out, a, b):
        return grad * b, grad * a  # if a grows by 1, the product grows by b


# 2. THE GRAPH. To go backward through the ops, we must remember which ones ran. So each result
# keeps the op that made it, and that op's inputs: its parents. This is the computation graph.
class Tensor:
    """An array that remembers how it was made. A leaf, such as a weight, has no op."""

    def __init__(self, array, op=None, parents=()):
        self.array = np.asarray(array, dtype=float)
        self.op = op
        self.parents = parents
        self.made_at = next(clock)
        self.grad = 0

    def __add__(self, other):
        return apply(Add(), self, other)

    def __mul__(self, other):
        return apply(Mul(), self, other)

    def __matmul__(self, other):
        return apply(MatMul(), self, other)

    def backward(self):
        walk(self)

    def __repr__(self):
        return f"Tensor({self.array}, grad={self.grad})"


def apply(op, *inputs):
    """Run an op, and record it in the graph. A plain number or array becomes a leaf."""
    parents = [x if isinstance(x, Tensor) else Tensor(x) for x in inputs]
    return Tensor(op.forward(*[parent.array for parent in parents]), op, parents)


# 3. THE BACKWARD PASS. This loop is backpropagation. It starts at the loss, and each op sends
# gradients to its parents. A tensor that was used twice must wait for two gradients. So we always
# take the newest tensor: every op that used it is even newer, and has already sent its gradient.
def walk(loss):
    """Add d(loss)/d(leaf) to each leaf's `grad`. For a * b + a, a gets b + 1, and b gets a."""
    pending = {loss: np.ones_like(loss.array)}  # d(loss)/d(loss) = 1
    while pending:
        tensor = max(pending, key=lambda tensor: tensor.made_at)
        grad = pending.pop(tensor)
        if tensor.op is None:
            tensor.grad = tensor.grad + grad
            continue
        inputs = [parent.array for parent in tensor.parents]
        sent = tensor.op.backward(grad, tensor.array, *inputs)
        for parent, part in zip(tensor.parents, sent):
            part = undo_broadcast(part, parent.array.shape)
            pending[parent] = pending.get(parent, 0) + part  # the chain rule sums over all uses


def undo_broadcast(grad, shape):
    """In `matrix + row`, broadcasting repeats the row. Each repeat is a use of it, so we sum."""
    added = tuple(range(grad.ndim - len(shape)))  # dimensions that NumPy put in front
    stretched = tuple(dim for dim, size in enumerate(shape) if size == 1)  # and those it repeated
    return grad.sum(added).sum(stretched, keepdims=True)


# 4. THE GRADIENT CHECK. A wrong backward rule gives no error, only a model that learns badly. So we
# also measure each gradient by finite differences: change one number a little, and watch the loss.
# This is too slow for training, because it runs the model twice for each weight.
def gradcheck(loss_of, inputs, eps=1e-6):
    """Compare the gradients of `loss_of()` with (f(x + eps) - f(x - eps)) / (2 eps)."""
    for x in inputs:
        x.grad = np.zeros_like(x.array)
    loss_of().backward()
    for x in inputs:
        for at in np.ndindex(x.array.shape):
            original = x.array[at]
            x.array[at] = original + eps
            above = loss_of().array
            x.array[at] = original - eps
            below = loss_of().array
            x.array[at] = original
            slope = (above - below) / (2 * eps)
            if not np.isclose(x.grad[at], slope, atol=1e-7):
                raise RuntimeError(f"at {at}: backward gave {x.grad[at]}, but the slope is {slope}")


# 5. A LAYER. The engine is complete: all that follows is more ops, and what we build from them.
# The basic layer makes each output a weighted sum of its inputs, which is a matrix product.
class MatMul:
    def forward(self, a, b):
        assert a.ndim == b.ndim == 2, "write a vector as a matrix with one row or one column"
        return a @ b

    def backward(self, grad, out, a, b):
        # a[i, k] adds a[i, k] * b[k, j] to each out[i, j]. So it gets grad[i, j] * b[k, j], summed
        # over j, which is a matrix product again. The same holds for b.
        return grad @ b.T, a.T @ grad


class Transpose:
    def forward(self, x):
        return x.T

    def backward(self, grad, out, x):
        return (grad.T,)


class Linear:
    """y = x W^T + b. Each row of x is one example, and the rows together are called a batch."""

    def __init__(self, in_features, out_features):
        bound = in_features**-0.5  # more inputs, smaller weights, so that the sums stay small
        self.weight = Tensor(rng.uniform(-bound, bound, (out_features, in_features)))
        self.bias = Tensor(rng.uniform(-bound, bound, out_features))

    def __call__(self, x):
        return x @ apply(Transpose(), self.weight) + self.bias


# 6. WORDS. A layer needs numbers. So each word gets an id, and the embedding matrix, `table`, has a
# row of weights for each id: the word's embedding. A text is the mean of its words' embeddings, so
# their order is lost. This model is called CBOW, a continuous bag of words.
class Embedding:
    def __init__(self, ids):
        self.ids = ids

    def forward(self, table):
        return table[self.ids]  # gather one row for each id

    def backward(self, grad, out, table):
        total = np.zeros_like(table)
        np.add.at(total, self.ids, grad)  # unlike +=, this counts a repeated word each time
        return (total,)


class Sum:
    def __init__(self, dim):
        self.dim = dim

    def forward(self, x):
        return x.sum(self.dim)

    def backward(self, grad, out, x):
        # As in Add, each term gets the sum's gradient. So put `dim` back, and repeat along it.
        return (np.broadcast_to(np.expand_dims(grad, self.dim), x.shape),)


class CBOW:
    """From ids (batch, length) to logits (batch, num_classes), for classes such as good and bad."""

    def __init__(self, vocab_size, num_classes, embedding_dim):
        self.embedding = Tensor(rng.normal(0, 0.01, (vocab_size, embedding_dim)))
        self.output = Linear(embedding_dim, num_classes)

    def __call__(self, ids):
        return self.output(self.pool(ids))

    def pool(self, ids):
        # To fit in one array, short texts are padded with id 0. Padding must not count in the mean.
        is_word = ids != 0
        shares = is_word / np.maximum(is_word.sum(1, keepdims=True), 1)
        vectors = apply(Embedding(ids), self.embedding)  # (batch, length, embedding_dim)
        return apply(Sum(1), vectors * shares[:, :, None])

    def parameters(self):
        return [self.embedding, self.output.weight, self.output.bias]


# 7. THE LOSS. A logit is the score of a class. The softmax, exp(logits) / sum(exp(logits)), turns
# logits into probabilities. The cross-entropy loss is -log of the correct class's probability.
class CrossEntropy:
    def __init__(self, target):
        self.target = target

    def forward(self, logits):
        shifted = logits - logits.max(1, keepdims=True)  # the same softmax, but exp cannot overflow
        self.log_softmax = shifted - np.log(np.exp(shifted).sum(1, keepdims=True))
        return -self.log_softmax[np.arange(len(logits)), self.target].mean()

    def backward(self, grad, out, logits):
        # The loss is log(sum(exp(logits))) - logits[target]. The derivative of the first term is
        # the softmax, and of the second a 1 at the target: what was predicted, minus what was true.
        predicted = np.exp(self.log_softmax)
        one_hot = np.eye(logits.shape[1])[self.target]
        return (grad * (predicted - one_hot) / len(logits),)  # the loss is a mean


# 8. LEARNING. A gradient points to where the loss grows, so we move each weight a little the other
# way. This is stochastic gradient descent, and `lr`, the learning rate, says how far to move.
class SGD:
    def __init__(self, params, lr):
        self.params = params
        self.lr = lr

    def zero_grad(self):
        for weight in self.params:
            weight.grad = 0

    def step(self):
        for weight in self.params:
            weight.array -= self.lr * weight.grad


class Adam(SGD):
    """SGD hardly moves a weight with small gradients. Adam divides each by its typical size."""

    def __init__(self, params, lr):
        super().__init__(params, lr)
        self.t = 0
        self.m = dict.fromkeys(params, 0)  # a running mean of each gradient
        self.v = dict.fromkeys(params, 0)  # and of its square

    def step(self, beta1=0.9, beta2=0.999, eps=1e-8):
        self.t += 1
        for weight in self.params:
            self.m[weight] = beta1 * self.m[weight] + (1 - beta1) * weight.grad
            self.v[weight] = beta2 * self.v[weight] + (1 - beta2) * weight.grad**2
            m_hat = self.m[weight] / (1 - beta1**self.t)  # bias correction: m and v began at 0
            v_hat = self.v[weight] / (1 - beta2**self.t)
            weight.array -= self.lr * m_hat / (np.sqrt(v_hat) + eps)


def train(model, ids, target, steps=400):
    optimizer = Adam(model.parameters(), lr=0.003)
    for _ in range(steps):
        batch = rng.integers(len(ids), size=64)  # "stochastic": a few random texts, not all
        loss = apply(CrossEntropy(target[batch]), model(ids[batch]))
        optimizer.zero_grad()  # or backward would add to the last step's gradients
        loss.backward()
        optimizer.step()
    return loss.array


# 9. GOING DEEP. In CBOW each word adds a fixed score. So "not" cannot make "good" negative and also
# make "bad" positive. More Linear layers would not help: together they equal one. Between them we
# need an activation function, which is not a straight line. Here are the three usual ones.
class ReLU:
    def forward(self, x):
        return np.maximum(x, 0)

    def backward(self, grad, out, x):
        return (grad * (out > 0),)


class Sigmoid:
    def forward(self, x):
        return 1 / (1 + np.exp(-x))

    def backward(self, grad, out, x):
        return (grad * out * (1 - out),)


class Tanh:
    def forward(self, x):
        return np.tanh(x)

    def backward(self, grad, out, x):
        return (grad * (1 - out**2),)


class DeepCBOW(CBOW):
    """CBOW with a hidden layer. It can learn what words mean together, but not their order."""

    def __init__(self, vocab_size, num_classes, embedding_dim, activation=ReLU):
        super().__init__(vocab_size, num_classes, embedding_dim)
        self.hidden = Linear(embedding_dim, embedding_dim)
        self.activation = activation

    def __call__(self, ids):
        return self.output(apply(self.activation(), self.hidden(self.pool(ids))))

    def parameters(self):
        return [*super().parameters(), self.hidden.weight, self.hidden.bias]


# 10. TRY IT. A model is tested on texts that it did not train on.
TRAIN = [("a good film", 1), ("not a good film", 0), ("a bad film", 0), ("not a bad film", 1)]
TRAIN += [("the plot is good", 1), ("not good", 0), ("the plot is bad", 0), ("not bad", 1)]
TEST = [("a good plot", 1), ("not a good plot", 0), ("a bad plot", 0), ("not a bad plot", 1)]


def read(path):
    """Each line's label, and its text with the punctuation taken out."""
    try:
        rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        return [(" ".join(re.findall(r"\w+", row["text"])), row["label"]) for row in rows]
    except (OSError, ValueError, LookupError, TypeError):
        raise SystemExit(f'{path}: need UTF-8 lines like {{"text": "fine", "label": 1}}') from None


def encode(examples, vocabulary, labels):
    """Padded ids (texts, length), and each text's class. An unknown word counts as padding."""
    texts = [[vocabulary.get(word, 0) for word in text.lower().split()] for text, _ in examples]
    length = max(len(text) for text in texts)
    ids = np.array([text + [0] * (length - len(text)) for text in texts])
    return ids, np.array([labels.index(label) for _, label in examples])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Check the gradients, and train two classifiers.")
    parser.add_argument("--data", type=Path, help="a folder with train.jsonl and test.jsonl")
    folder = parser.parse_args().data
    train_set = read(folder / "train.jsonl") if folder else TRAIN
    test_set = read(folder / "test.jsonl") if folder else TEST

    a = Tensor([[1, 2], [3, 5]])  # used three times
    b = Tensor([[2], [-1]])  # broadcast
    gradcheck(lambda: apply(CrossEntropy([1, 0]), a * b * a + a) * 3, [a, b])
    ids = np.array([[1, 2, 2], [3, 0, 0]])  # two texts: one repeats a word, and one is padded
    for activation in ReLU, Sigmoid, Tanh:
        small = DeepCBOW(vocab_size=4, num_classes=3, embedding_dim=5, activation=activation)
        gradcheck(lambda: apply(CrossEntropy([2, 0]), small(ids)), small.parameters())  # noqa: B023
    print("Every backward rule agrees with finite differences.")

    known = sorted({word for text, _ in train_set for word in text.lower().split()})
    vocabulary = {word: id for id, word in enumerate(["<pad>", *known])}
    labels = sorted({label for _, label in train_set + test_set})
    test_ids, test_target = encode(test_set, vocabulary, labels)
    for kind in CBOW, DeepCBOW:
        model = kind(len(vocabulary), len(labels), embedding_dim=16)
        loss = train(model, *encode(train_set, vocabulary, labels))
        accuracy = np.mean(model(test_ids).array.argmax(1) == test_target)
        print(f"{kind.__name__}: last training loss {loss:.2f}, test accuracy {accuracy:.1%}")
