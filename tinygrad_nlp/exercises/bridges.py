"""Adapters that turn a student's model into an `nn.Module`, and their optimizer into ours.

An op needs no adapter, because it is already an `Op`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from tinygrad_nlp import nn, optim
from tinygrad_nlp.api.creation import randint, tensor
from tinygrad_nlp.engine import Tensor, apply
from tinygrad_nlp.ops import Array, Grads, Op
from tinygrad_nlp.optim.blocks import Group, State
from tinygrad_nlp.optim.optimizer import Params


def as_module(kind: Callable[..., Any]) -> Callable[[int, int], nn.Module]:
    """Adapt a model class of the course, such as a student's `CBOW`, for `train` and `gradcheck`.

    Returns a function that takes the vocabulary size and the number of classes, and returns an
    `nn.Module`. The student's own engine computes that module's output and gradients.
    """

    def make(words: int, classes: int) -> nn.Module:
        return _Module(kind(words, classes, np.random.default_rng(randint(2**31, ()).item())))

    make.__name__ = kind.__name__
    return make


def as_optimizer(kind: Callable[..., Any]) -> type[optim.Optimizer]:
    """Adapt an optimizer class of the course, such as a student's `Adam`, for `train`.

    Returns an `optim.Optimizer` subclass. It runs one instance of `kind` for each parameter.
    """

    class Optimizer(optim.Optimizer):
        def __init__(self, params: Params, lr: float = 1e-3) -> None:
            super().__init__(params, {"lr": lr})

        def step(self, closure: Any = None) -> None:
            for group in self.param_groups:
                for parameter in group["params"]:
                    if parameter.grad is not None:
                        _step(kind, parameter, parameter.grad, self.state[parameter], group)

    Optimizer.__name__ = kind.__name__
    return Optimizer


def _step(kind: Any, parameter: Tensor, grad: Tensor, state: State, group: Group) -> None:
    if not state:
        state["weight"] = SimpleNamespace(data=parameter.array, shape=parameter.array.shape)
        state["rule"] = kind([state["weight"]], group["lr"])
    weight, rule = state["weight"], state["rule"]
    weight.data, weight.grad, rule.lr = parameter.array, grad.to_dense().array, group["lr"]
    rule.step()
    parameter.detach().copy_(tensor(weight.data))


class _Module(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.weights = nn.ParameterList([tensor(w.data).float() for w in model.weights()])

    def forward(self, ids: Tensor) -> Tensor:
        return apply(StudentsModel(self.model, ids.array, self.training), *self.weights)


@dataclass
class StudentsModel(Op):
    """A student's whole model as one op of our graph. Their engine computes its gradients."""

    model: Any
    ids: Array
    training: bool
    first_order_only = True

    def forward(self, *arrays: Array) -> Array:
        for weight, array in zip(self.model.weights(), arrays):
            weight.data = array
        self.scores = self.model.forward(self.ids, self.training)
        return np.asarray(self.scores.data, arrays[0].dtype)

    def backward(self, grad: Array, *_: Array) -> Grads:
        for weight in self.model.weights():
            weight.grad = None
        (self.scores * grad).sum().backward()
        return [weight.grad for weight in self.model.weights()]
