"""Part 5. A text classifier: train it with your own engine, loss, optimizer and model.

When both tasks pass, run this file. The package only reads the data and splits it into words.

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
    """Train on one batch. Return the loss from before the update, as a plain number.

    Compute the logits with training=True, and their cross-entropy with `targets`. Clear the old
    gradients, because backward adds to them. Then run backward, and call the optimizer's `step`.

    With zero weights, both classes have the probability 0.5, and the loss is log 2. The gradient of
    the bias is [0.5, -0.5], so with lr=1 the bias becomes [-0.5, 0.5]:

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
    """Return a trained model and its vocabulary. It needs 85% accuracy on the built-in reviews.

    The model is tested on reviews that it has not seen. Unlike the earlier tasks, this task is
    graded with your own versions of everything that it uses. So those tasks must pass first.

    `targets`, of shape (texts,), holds the class of each text, counted from 0. Build a vocabulary,
    a model and an optimizer. In each epoch, shuffle the rows with rng.permutation, because files
    are often sorted by class. Then `encode` one batch at a time, and call `train_step`.

    You choose the hyperparameters. Try Adam with lr=0.01, a batch size of 32, and 3 epochs. In a
    fifth of the reviews, the class depends on the word order. A bag of words can only guess those,
    so about 90% is the best that it can reach.

    Here each word belongs to one class, so the accuracy is 100%:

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
    """Given. The fraction of the texts whose true class gets the highest logit."""
    batches = (encode(texts[at : at + 100], vocabulary) for at in range(0, len(texts), 100))
    guesses = np.concatenate([model.forward(ids).data.argmax(1) for ids in batches])
    return float(np.mean(guesses == targets))


def read(data: str | None) -> dict[str, tuple[list[list[str]], Array]]:
    """Given. The words and class ids of each split. A class not in the training set is -1."""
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
