"""Part 5."""

from typing import Any

import numpy as np

from tinygrad_nlp.data import toy_reviews
from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.ops import Array
from tinygrad_nlp.testing import samplers as s

GOAL = 0.85


def _batch(rng: s.Rng) -> Case:
    texts = s.between(rng, 1, 2)
    return {"ids": 1 + s.ids(rng, 2, (texts, 2)), "targets": s.ids(rng, 2, (texts,))}


def _two_steps(work: Any, ids: Array, targets: Array) -> dict[str, Any]:
    model = work.DeepCBOW(3, 2, np.random.default_rng(0), dim=8)
    optimizer, found = work.SGD(model.weights(), lr=0.5, momentum=0), {}
    for call in "first", "second":
        loss = work.train_step(model, optimizer, ids, targets)
        assert not isinstance(loss, work.Tensor), (
            "Return float(loss.data): a Tensor would keep its whole graph in memory."
        )
        found[f"With a DeepCBOW and SGD, the loss of the {call} call"] = loss
        found[f"The bias after the {call} call"] = model.bias.data.copy()
    return found


def _reaches_the_goal(work: Any) -> None:
    splits = work.read(None)
    texts, targets = splits["train"]
    by_class = np.argsort(targets, kind="stable")
    texts, targets = [texts[row] for row in by_class], targets[by_class]
    trained = work.train_classifier(texts, targets, np.random.default_rng(0))
    assert isinstance(trained, tuple), "It must return the model and the vocabulary."

    texts, targets = splits["test"]
    guesses = trained[0].forward(work.encode(texts, trained[1])).data.argmax(1)
    right, kinds = guesses == targets, np.array(toy_reviews().splits["test"].kinds)
    by_kind = {str(kind): right[kinds == kind].mean() for kind in dict.fromkeys(kinds)}
    if np.ptp(guesses) == 0 or np.mean(guesses) > 0.65:
        hint = (
            "It leans to one class. The rows come sorted by class, so shuffle them in each epoch. "
            "If you do, the learning rate may be far too high."
        )
    elif by_kind["single words"] > 0.95 and not hasattr(trained[0], "hidden_weight"):
        hint = 'No sum of votes can learn "not good". That takes a hidden layer: use DeepCBOW.'
    else:
        hint = "It has not learned enough. Try another learning rate, or more epochs."
    scores = ", ".join(f"{kind} {share:.0%}" for kind, share in by_kind.items())
    assert right.mean() >= GOAL, (
        f"It gets {right.mean():.1%} right, and needs {GOAL:.0%}: {scores}.\nHint: {hint}"
    )


CLEAR = "optimizer.zero_grad()\n    loss.backward()"

# fmt: off
TASKS = [
    Task("train_step", _batch, _two_steps, count=6, mistakes=[
        ("optimizer.zero_grad()", "pass", "The old gradients are still there: call zero_grad."),
        (CLEAR, "loss.backward()\n    optimizer.zero_grad()",
         "No weight moves. It takes zero_grad, backward and step, in that order."),
        ("training=True", "training=False", "Pass training=True, or dropout stays off."),
    ]),
    Task("train_classifier", lambda rng: {}, _reaches_the_goal, expect=lambda work: None, count=1,
         seconds=20, alone=False),
]
# fmt: on
