"""The checks and hints for part 2. The inputs are small programs that reuse their tensors."""

from typing import Any

import numpy as np

from tinygrad_nlp.engine.long_chains import free_in_a_loop
from tinygrad_nlp.exercises.checks.corners import numbers, with_corners
from tinygrad_nlp.exercises.checks.ops import one_array
from tinygrad_nlp.exercises.task import Case, Task
from tinygrad_nlp.support.browser import IN_BROWSER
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
    "loss = a.tanh().tanh() * b",  # in one of these two, any walk meets a leaf before an op
    "loss = b * a.tanh().tanh()",
]
FOR_ARRAYS = [
    "loss = (a + b).sum()",
    "loss = (a * b + b).tanh().sum()",
    "c = a + b; loss = (c + a).tanh().sum()",
]
# Too deep for recursion, and with 2^600 paths. But an answer that searches a list is fast enough.
LONG = "loss = a\nfor _ in range(600): loss = loss * b + loss"


def _broadcast(rng: s.Rng) -> Case:
    full = s.shape(rng, 1, min_size=1)
    return {"grad": s.values(rng, full), "shape": s.broadcastable(rng, s.pick(rng, full, full, ()))}


def _program(rng: s.Rng) -> Case:
    if rng.random() < 0.4:
        a, b = s.values(rng, (2, 2)), s.values(rng, s.pick(rng, (2,), (2, 1), (2, 2), (2, 2)))
        return {"program": s.pick(rng, *FOR_ARRAYS), "a": a, "b": b}
    a, b = s.values(rng, (2,))
    return {"program": s.pick(rng, *PROGRAMS), "a": a, "b": b}


def _tensors(work: Any, program: str, **leaves: Any) -> dict[str, Any]:
    if IN_BROWSER and program == LONG:
        # From the lambda, the call does not count as the answer's own use of the package.
        work.Tensor.__del__ = lambda tensor: free_in_a_loop(tensor)
    tensors = {name: work.Tensor(value) for name, value in leaves.items()}
    exec(program, {}, tensors)
    return tensors


def _order(work: Any, **case: Any) -> Any:
    """Any order passes in which each tensor comes once, before its parents."""
    named = _tensors(work, **case)
    _check_order(work.walk_order(named["loss"]), named, "It gives")
    _check_order(work.walk_order(named["loss"]), named, "Called again on the same loss, it gives")


def _check_order(order: Any, named: dict[str, Any], it_gives: str) -> None:
    loss = named["loss"]
    assert order is not None, "It returns None: is a `return` missing?"
    order = list(order)
    names = {id(tensor): name for name, tensor in named.items()}
    listed = ", ".join(names.get(id(t)) or type(getattr(t, "op", t)).__name__ for t in order[:12])
    got = f"{it_gives} [{listed}{', ...' * (len(order) > 12)}].\nHint:"
    place = {tensor: at for at, tensor in enumerate(order)}
    assert len(place) == len(order), f"{got} List a tensor once, however often it is used."
    links = [(tensor, parent) for tensor in order for parent in tensor.parents]
    assert {loss, *(parent for _, parent in links)} == place.keys(), (
        f"{got} List the loss and every tensor that it was computed from, including the leaves."
    )
    assert order[0] is loss, f"{got} The loss comes first. Is your list reversed?"
    assert all(place[tensor] < place[parent] for tensor, parent in links), (
        f"{got} A tensor comes before another tensor that uses it. List it after its last use, "
        "and not when you first see it."
    )


def _gradients(work: Any, **case: Any) -> dict[str, Any]:
    tensors = _tensors(work, **case)
    work.backward(tensors["loss"])
    names = [name for name in "abcd" if name in tensors]
    found = {f"The gradient of {name}": np.copy(tensors[name].grad)[()] for name in names}
    work.backward((tensors["a"] * 10).sum())
    return found | {"The gradient of a, after backward on (a * 10).sum() too": tensors["a"].grad}


def _function(rng: s.Rng) -> Case:
    formula = s.pick(rng, "(x**3).sum()", "np.exp(x.sum())", "np.tanh(x).prod()")
    return {"f": formula, "x": one_array(rng)["x"] / 4, "eps": s.pick(rng, 0.1, 0.01)}


def _slopes(work: Any, f: str, **case: Any) -> Any:
    return work.numerical_gradient(eval(f"lambda x: float({f})", {"np": np}), *case.values())


GRAPHS: list[Case] = [
    *({"program": program, "a": 0.5, "b": -1.25} for program in PROGRAMS),
    *(
        {"program": program, "a": numbers(2, 2) / 2, "b": numbers(*shape) / 4}
        for program in FOR_ARRAYS
        for shape in [(2,), (2, 1), (2, 2)]
    ),
    {"program": "loss = a * b + a", "a": 2.0, "b": 2.0},  # equal numbers, but two tensors
    {"program": "c = a * b; loss = c * b + c", "a": 2.0, "b": -1.0},  # c's gradient is 0
    {"program": LONG, "a": 1.5, "b": 0.001},
]
CORNERS: dict[str, list[Case]] = {
    "unbroadcast": [
        *({"grad": numbers(2, 2), "shape": to} for to in [(), (2,), (1, 2), (2, 1), (2, 2)]),
        *({"grad": numbers(2, 2, 3), "shape": to} for to in [(3,), (1,), (2, 1), (1, 2, 1)]),
        {"grad": numbers(1, 2), "shape": (2,)},
        {"grad": numbers(2, 1, 2, 1), "shape": (2, 1)},
    ],
    "walk_order": GRAPHS,
    "backward": GRAPHS,
    "numerical_gradient": [
        {"f": "(x**3).sum()", "x": np.array([0.0, 2.0]), "eps": 0.5},
        {"f": "np.exp(x.sum())", "x": numbers(2, 1, 2) / 4, "eps": 0.1},
        {"f": "(x**3).sum()", "x": numbers(2, 3)},  # float32 cannot hold the default nudge
    ],
}

SUM_OVER_USES = "parent.grad = grad if parent.grad is None else parent.grad + grad"

# fmt: off
TASKS = with_corners([
    Task("unbroadcast", _broadcast, mistakes=[
        (".sum(stretched, keepdims=True)", "",
         "The stretched axes are not summed: sum over each axis where `shape` has a 1."),
        ("grad.sum(added)", "grad", "Sum over the axes that broadcasting added in front."),
        (", keepdims=True", "", "An axis of size 1 must stay: sum it with keepdims=True."),
        (".sum(added).sum(", ".mean(added).mean(", "The chain rule takes a sum, not a mean."),
    ]),
    Task("walk_order", _program, _order, count=20),
    Task("backward", _program, _gradients, count=20, mistakes=[
        (SUM_OVER_USES, "parent.grad = grad",
         "A tensor that is used twice keeps only one of its gradients. Add them up."),
        ("parent.grad + grad", "np.add(parent.grad, grad, out=np.asarray(parent.grad))",
         "`+=` edits an array that is also another tensor's gradient. Write g = g + part."),
        ("grad = unbroadcast(grad, parent.shape)", "pass",
         "Broadcasting is not undone: pass each gradient through `unbroadcast`."),
        ("in walk_order(loss)", "in reversed(walk_order(loss))",
         "walk_order begins at the loss already: do not reverse it."),
        ("loss.grad = np.ones_like(loss.data)", "pass", "First set the loss's gradient to 1."),
        ("if tensor.op is None", "if False", "A leaf has no op and no parents: skip it."),
        ("continue", "break",
         "Other tensors may come after a leaf: use `continue`, and do not stop."),
    ]),
    Task("numerical_gradient", _function, _slopes, [
        ("(2 * eps)", "eps", "The two points are 2 eps apart."),
        ("f(x - nudge)) / (2 * eps)", "f(x)) / eps",
         "That is the one-sided difference, which is much less accurate. Move x both up and down."),
        ("nudge[position] = eps", "nudge[...] = eps", "Change only one element at a time."),
        ("f(x - nudge)", "f(x)",
         "After you add eps, you must subtract 2 eps to reach x - eps."),
    ]),
], CORNERS)
# fmt: on
