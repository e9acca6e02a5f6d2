"""Stochastic gradient descent: a step against the gradient, with or without momentum."""

from typing import Unpack

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.optim.blocks import Group, State, elementwise
from tinygrad_nlp.optim.decay import decay
from tinygrad_nlp.optim.optimizer import Optimizer, Params, Switches, check_switches
from tinygrad_nlp.support.dtypes import Array


class SGD(Optimizer):
    """w -= lr g. With momentum, v = momentum v + g takes the place of g.

    Nesterov's variant looks one step ahead, and uses g + momentum v.
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        **switches: Unpack[Switches],
    ) -> None:
        check_switches(switches)
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("Nesterov momentum needs a momentum above 0 and no dampening")
        settings = {"lr": lr, "momentum": momentum, "dampening": dampening, "nesterov": nesterov}
        super().__init__(params, {**settings, "weight_decay": weight_decay})

    @elementwise()
    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        if group["weight_decay"]:
            grad = decay(weight, grad, group)
        if momentum := group["momentum"]:
            v = state["momentum_buffer"]
            dampening = group["dampening"] if state["step"] > 1 else 0  # the first v is g itself
            v *= momentum
            v += (1 - dampening) * grad if dampening else grad
            grad = grad + momentum * v if group["nesterov"] else v
        weight -= float(group["lr"]) * grad

    def _buffers(self, group: Group) -> dict[str, float]:
        return {"momentum_buffer": 0} if group["momentum"] else {}

    def _begin_step(self, parameter: Tensor, state: State, group: Group) -> None:
        # Steps count from when the velocity began, even if it was loaded or switched on later.
        state["step"] = state.get("step", 1) if "momentum_buffer" in state else 0
        super()._begin_step(parameter, state, group)
