"""Part 2, on small programs that use their tensors more than once."""

from typing import Any

import numpy as np

from tinygrad_nlp.exercises.checks.ops import one_array
from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.ops import Array
from tinygrad_nlp.testing import samplers as s

PROGRAMS = [
    "loss = a.tanh()",
    "loss = a * b",
    "loss = a * a",
    "loss = a * b + a",
    "loss = a + a * b",
    "loss = (a + b) * b + a",
    "loss = a * b + (a + b)",
    "c = a + b; loss = c + a * b",
    "c = a * b; loss = c * c.tanh()",
    "c = a * b; loss = c.tanh().tanh() + c",
    "c = a + b; d = c * a; loss = (c + d) * (d + b)",
]
FOR_ARRAYS = [
    "loss = (a + b).sum()",
    "loss = (a * b + b).tanh().sum()",
    "c = a + b; loss = (c + a).tanh().sum()",
]
LONG = "loss = a\nfor _ in range(1500): loss = loss * b + loss * (1 - b)"


def _broadcast(rng: s.Rng) -> Case:
    full = s.shape(rng, 1, min_size=1)
    return {"grad": s.values(rng, full), "shape": s.broadcastable(rng, s.pick(rng, full, full, ()))}


def _program(rng: s.Rng) -> Case:
    if rng.random() < 0.05:  # too deep to recurse on, and with 2^1500 paths
        return {"program": LONG, "a": 1.5, "b": 0.25}
    if rng.random() < 0.4:
        a, b = s.values(rng, (2, 2)), s.values(rng, s.pick(rng, (2,), (2, 1), (2, 2), (2, 2)))
        return {"program": s.pick(rng, *FOR_ARRAYS), "a": a, "b": b}
    a, b = s.values(rng, (2,))
    return {"program": s.pick(rng, *PROGRAMS), "a": a, "b": b}


def _tensors(work: Any, program: str, **leaves: Any) -> dict[str, Any]:
    tensors = {name: work.Tensor(value) for name, value in leaves.items()}
    exec(program, {}, tensors)
    return tensors


def _order(work: Any, **case: Any) -> Any:
    """Any order will do in which each tensor comes once, before its parents."""
    named = _tensors(work, **case)
    order, loss = work.walk_order(named["loss"]), named["loss"]
    assert order is not None, "It returns None: is a `return` missing?"
    order = list(order)
    names = {id(tensor): name for name, tensor in named.items()}
    listed = ", ".join(names.get(id(t)) or type(getattr(t, "op", t)).__name__ for t in order[:12])
    got = f"It gives [{listed}{', ...' * (len(order) > 12)}].\nHint:"
    place = {tensor: at for at, tensor in enumerate(order)}
    assert len(place) == len(order), f"{got} List a tensor once, however often it is used."
    links = [(tensor, parent) for tensor in order for parent in tensor.parents]
    assert {loss, *(parent for _, parent in links)} == place.keys(), (
        f"{got} The loss, and all that it was made from, must be there, the leaves too."
    )
    assert order[0] is loss, f"{got} The loss comes first. Is the list back to front?"
    assert all(place[tensor] < place[parent] for tensor, parent in links), (
        f"{got} A tensor comes before one of its users. It must wait for the last of them, "
        "and not be listed when it is first seen."
    )


def _gradients(work: Any, **case: Any) -> dict[str, Any]:
    tensors = _tensors(work, **case)
    work.backward(tensors["loss"])
    found = {f"The gradient of {name}": np.copy(tensors[name].grad)[()] for name in "ab"}
    work.backward((tensors["a"] * 10).sum())
    return found | {"The gradient of a, after backward on (a * 10).sum() too": tensors["a"].grad}


def _function(rng: s.Rng) -> Case:
    formula = s.pick(rng, "(x**3).sum()", "np.exp(x.sum())", "np.tanh(x).prod()")
    return {"f": formula, "x": one_array(rng)["x"] / 4, "eps": s.pick(rng, 0.1, 0.01)}


def _slopes(work: Any, f: str, x: Array, eps: float) -> Any:
    return work.numerical_gradient(eval(f"lambda x: float({f})", {"np": np}), x, eps)


SUM_OVER_USES = "parent.grad = grad if parent.grad is None else parent.grad + grad"

# fmt: off
TASKS = [
    Task("unbroadcast", _broadcast, mistakes=[
        (".sum(stretched, keepdims=True)", "",
         "The sum over stretched axes is not undone: sum those where `shape` has a 1."),
        ("grad.sum(added)", "grad", "The axes that were added in front must be summed away."),
        (", keepdims=True", "", "An axis of size 1 must stay: sum it with keepdims=True."),
        (".sum(added).sum(", ".mean(added).mean(", "The chain rule takes a sum, not a mean."),
    ]),
    Task("walk_order", _program, _order, count=80),
    Task("backward", _program, _gradients, count=80, mistakes=[
        (SUM_OVER_USES, "parent.grad = grad",
         "A tensor that is used twice keeps only one of its gradients. Add them up."),
        ("parent.grad + grad", "np.add(parent.grad, grad, out=np.asarray(parent.grad))",
         "`+=` edits an array that another tensor has as its gradient too. Write g = g + part."),
        ("grad = unbroadcast(grad, parent.shape)", "pass",
         "A broadcast is not undone: pass each gradient through `unbroadcast`."),
        ("in walk_order(loss)", "in reversed(walk_order(loss))",
         "walk_order begins at the loss already: do not reverse it."),
        ("loss.grad = np.ones_like(loss.data)", "pass", "First set the loss's gradient to 1."),
        ("if tensor.op is None", "if False", "A leaf has no op, and sends nothing on: skip it."),
    ]),
    Task("numerical_gradient", _function, _slopes, [
        ("(2 * eps)", "eps", "The two points are 2 eps apart."),
        ("f(x - nudge)) / (2 * eps)", "f(x)) / eps",
         "That is the one-sided difference, whose error is far larger. Nudge both ways."),
        ("nudge[position] = eps", "nudge[...] = eps", "Nudge one number at a time."),
        ("f(x - nudge)", "f(x)",
         "After a nudge up by eps, it takes 2 eps to get to the point below."),
    ]),
]
# fmt: on
