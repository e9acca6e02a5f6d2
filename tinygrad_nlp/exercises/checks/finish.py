"""The checks and hints for part 5: the training step, and the trained classifier's accuracy."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from tinygrad_nlp.data import toy_reviews
from tinygrad_nlp.exercises.checks.corners import with_corners
from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.ops import Array
from tinygrad_nlp.testing import samplers as s

GOAL = 0.85


def _batch(rng: s.Rng) -> Case:
    texts = s.between(rng, 1, 2)
    return {"ids": 1 + s.ids(rng, 2, (texts, 2)), "targets": s.ids(rng, 2, (texts,))}


def _two_steps(work: Any, ids: Array, targets: Array) -> dict[str, Any]:
    model = work.DeepCBOW(4, 3, np.random.default_rng(0), dim=8)
    # Dropout always drops the same units, so it does not matter how often an answer runs the model.
    model.rng = SimpleNamespace(random=lambda shape: np.broadcast_to(np.linspace(0, 1, 8), shape))
    optimizer = work.SGD(model.weights(), lr=0.5, momentum=0.5)
    found = {}
    for call in "first", "second":
        loss = work.train_step(model, optimizer, ids, targets)
        assert not isinstance(loss, work.Tensor), (
            "Return float(loss.data): a Tensor would keep its whole graph in memory."
        )
        found[f"With a DeepCBOW and SGD, the loss of the {call} call"] = loss
        found[f"The bias after the {call} call"] = model.bias.data.copy()
    return found | {"The embedding matrix at the end": model.table.data}


def _trained(work: Any, texts: list[list[str]], targets: Array, seed: int = 0) -> Any:
    trained = work.train_classifier(texts, targets, np.random.default_rng(seed))
    assert isinstance(trained, tuple | list), "It must return the model and the vocabulary."
    return trained


def _learns(work: Any, seed: int = 0, classes: int | None = None) -> None:
    if classes is None:
        _reaches_the_goal(work, seed)
    else:
        _takes_more_classes(work, classes)


def _takes_more_classes(work: Any, classes: int) -> None:
    """No accuracy is asked for, since settings that suit the reviews may not suit these texts."""
    targets = np.arange(40 * classes) % classes
    texts = [[f"word{target}"] for target in targets]
    given = f"With {classes} classes, and one word for each,"
    hint = "Hint: The data may have any number of classes: targets.max() + 1."
    try:
        model, vocabulary = _trained(work, texts, targets.copy())
    except (IndexError, ValueError) as error:
        raise AssertionError(f"{given} it raised {error!r}.\n{hint}") from None
    scores = model.forward(work.encode(texts[:1], vocabulary))
    assert scores.shape[1] >= classes, f"{given} it gives {scores.shape[1]} logits.\n{hint}"


def _reaches_the_goal(work: Any, seed: int) -> None:
    splits = work.read(None)
    texts, targets = splits["train"]
    by_class = np.argsort(targets, kind="stable")
    texts, targets = [texts[row] for row in by_class], targets[by_class]
    trained = _trained(work, texts, targets, seed)

    texts, targets = splits["test"]
    guesses = trained[0].forward(work.encode(texts, trained[1])).data.argmax(1)
    right, kinds = guesses == targets, np.array(toy_reviews().splits["test"].kinds)
    by_kind = {str(kind): right[kinds == kind].mean() for kind in dict.fromkeys(kinds)}
    if np.ptp(guesses) == 0 or np.mean(guesses) > 0.65:
        hint = (
            "It mostly predicts one class. The rows are sorted by class: shuffle them each epoch. "
            "If you already do, the learning rate may be much too high."
        )
    elif by_kind["single words"] > 0.95 and not hasattr(trained[0], "hidden_weight"):
        hint = 'A linear model cannot learn "not good". It needs a hidden layer: use DeepCBOW.'
    else:
        hint = "It has not learned enough. Try another learning rate, or more epochs."
    scores = ", ".join(f"{kind} {share:.0%}" for kind, share in by_kind.items())
    assert right.mean() >= GOAL, (
        f"Its accuracy is {right.mean():.1%}, and it needs {GOAL:.0%}. "
        f"By kind of review: {scores}.\nHint: {hint}"
    )


CORNERS: dict[str, list[Case]] = {
    "train_step": [{"ids": np.array([[2, 3], [1, 0], [3, 3]]), "targets": np.array([2, 0, 1])}],
    "train_classifier": [{"classes": 12}],
}

CLEAR = "optimizer.zero_grad()\n    loss.backward()"

# fmt: off
TASKS = with_corners([
    Task("train_step", _batch, _two_steps, count=6, mistakes=[
        ("optimizer.zero_grad()", "pass", "The old gradients are still there: call zero_grad."),
        (CLEAR, "loss.backward()\n    optimizer.zero_grad()",
         "No weight changes. Call zero_grad, backward and step, in that order."),
        ("training=True", "training=False", "Pass training=True, or dropout stays off."),
        ("float(loss.data)", "float(cross_entropy(model.forward(ids, True), targets).data)",
         "Return the loss from before the update."),
    ]),
    Task("train_classifier", lambda rng: {"seed": int(rng.integers(1000))}, _learns,
         expect=lambda work, **case: None, count=1, seconds=20, alone=False),
], CORNERS)
# fmt: on
