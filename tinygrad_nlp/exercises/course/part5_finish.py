"""Part 5. The finish: your rules, walk, loss, optimizer and model learn to classify text.

When it passes, run it. The package only reads the data and cuts it into words.

    python part5_finish.py         # the built-in reviews
    python part5_finish.py DATA    # any file, folder or Hub id that `tinygrad-nlp train` reads
"""

import sys

import numpy as np

from tinygrad_nlp.data import load_dataset
from tinygrad_nlp.errors import InputError
from tinygrad_nlp.ops import Array
from tinygrad_nlp.text import WordTokenizer

from .part3_learning import SGD, Adam, Optimizer, cross_entropy  # noqa: F401
from .part4_nlp import CBOW, DeepCBOW, build_vocabulary, encode


def train_step(model: CBOW, optimizer: Optimizer, ids: Array, targets: Array) -> float:
    """Learn from one batch, and return its loss from before the update, as a plain number.

    Compute the scores with training=True, and their cross-entropy with `targets`. Clear the old
    gradients, since backward adds to them. Then run backward, and let the optimizer step.

    With zero weights, both classes get 0.5 and the loss is log 2. The bias's gradient is
    [0.5, -0.5], so at lr=1 it moves to [-0.5, 0.5]:

    >>> model = CBOW(words=3, classes=2, rng=np.random.default_rng(0))
    >>> model.weight.data *= 0
    >>> loss = train_step(model, SGD(model.weights(), lr=1.0), np.array([[2]]), np.array([1]))
    >>> round(loss, 3), model.bias
    (0.693, Tensor([-0.5, 0.5]))
    """
    loss = cross_entropy(model.forward(ids, training=True), targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return float(loss.data)


def train_classifier(
    texts: list[list[str]], targets: Array, rng: np.random.Generator
) -> tuple[CBOW, dict[str, int]]:
    """Return a trained model and its vocabulary. It must get 85% of the built-in reviews right.

    It is tested on reviews that it has not seen. This is the one task that is graded with your own
    versions of all that it uses, so those must pass first.

    `targets` (texts,) has each text's class, from 0 up. Build a vocabulary, a model and an
    optimizer. In each epoch, shuffle the rows with rng.permutation, since files are often sorted by
    class. Then `encode` them a batch at a time, and call `train_step`.

    The settings are yours to choose: try lr=0.01 for Adam, 32 texts to a batch, and 3 epochs. A
    fifth of these reviews turn on the order of their words, where a bag can only guess, so 90% is
    the most that one can get. Here each word has one class, so all rows come out right:

    >>> texts, targets = [["good"], ["bad"]] * 200, np.array([1, 0] * 200)
    >>> accuracy(*train_classifier(texts, targets, np.random.default_rng(0)), texts, targets)
    1.0
    """
    vocabulary = build_vocabulary(texts)
    model = DeepCBOW(len(vocabulary), targets.max() + 1, rng)
    optimizer = Adam(model.weights(), lr=0.01)
    for _ in range(3):
        order = rng.permutation(len(texts))
        for start in range(0, len(texts), 32):
            rows = order[start : start + 32]
            ids = encode([texts[row] for row in rows], vocabulary)
            train_step(model, optimizer, ids, targets[rows])
    return model, vocabulary


def accuracy(
    model: CBOW, vocabulary: dict[str, int], texts: list[list[str]], targets: Array
) -> float:
    """Given. The share of the texts whose true class gets the highest score."""
    batches = (encode(texts[at : at + 100], vocabulary) for at in range(0, len(texts), 100))
    guesses = np.concatenate([model.forward(ids).data.argmax(1) for ids in batches])
    return float(np.mean(guesses == targets))


def read(data: str | None) -> dict[str, tuple[list[list[str]], Array]]:
    """Given. The words and the class ids of each split. A class that training lacks is -1."""
    dataset, tokenize = load_dataset(data), WordTokenizer().tokenize
    if dataset.multi_label:
        raise InputError(f"{data}: its texts have several labels each, and this model gives one")
    classes = {label: id for id, label in enumerate(dataset.labels)}
    return {
        name: (list(map(tokenize, rows.texts)), np.array([classes.get(y, -1) for y in rows.labels]))
        for name, rows in dataset.splits.items()
    }


if __name__ == "__main__":
    try:
        splits = read(sys.argv[1] if sys.argv[1:] else None)
    except InputError as error:
        sys.exit(f"Error: {error}")
    trained = train_classifier(*splits["train"], np.random.default_rng(0))
    for name, split in splits.items():
        print(f"{name} accuracy: {accuracy(*trained, *split):.2%}")
