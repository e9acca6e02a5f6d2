"""Stochastic gradient descent (SGD), with or without momentum."""

from typing import Unpack

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.optim.blocks import Group, State, elementwise
from tinygrad_nlp.optim.decay import decay
from tinygrad_nlp.optim.optimizer import Optimizer, Params, Switches, check_switches
from tinygrad_nlp.support.dtypes import Array


class SGD(Optimizer):
    """Stochastic gradient descent: `w = w - lr * g`, for each weight w with gradient g.

    `lr` is the learning rate. `weight_decay` first adds `weight_decay * w` to g.

    With `momentum`, the step uses a velocity `v = momentum * v + (1 - dampening) * g` instead of g.
    The first v is g itself. With `nesterov=True`, the step looks ahead, and uses
    `g + momentum * v`.

    With momentum, the steps grow while the gradient stays the same:

    >>> w = torch.tensor([0.0], requires_grad=True)
    >>> optimizer = torch.optim.SGD([w], lr=0.1, momentum=0.9)
    >>> w.grad = torch.tensor([1.0])
    >>> for _ in range(3):
    ...     optimizer.step()
    ...     print(w.detach())
    tensor([-0.1000])
    tensor([-0.2900])
    tensor([-0.5610])
    """

    _own_setting = "dampening"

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
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "nesterov": nesterov,
            "weight_decay": weight_decay,
        }
        super().__init__(params, defaults)

    @elementwise()
    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        if group["weight_decay"]:
            grad = decay(weight, grad, group)
        momentum = group["momentum"]
        if momentum:
            v = state["momentum_buffer"]
            v *= momentum
            if group["dampening"] and state["step"] > 1:  # the first v is g itself
                v += (1 - group["dampening"]) * grad
            else:
                v += grad
            grad = grad + momentum * v if group["nesterov"] else v
        weight -= float(group["lr"]) * grad

    def _buffers(self, group: Group) -> dict[str, float]:
        return {"momentum_buffer": 0} if group["momentum"] else {}

    def _begin_step(self, parameter: Tensor, state: State, group: Group) -> None:
        # Steps count from when the velocity began, even if it was loaded or switched on later.
        if state.get("momentum_buffer") is None:
            state["step"] = 0
        elif "step" not in state:  # PyTorch's SGD saves a velocity, but no count of steps
            state["step"] = 1
        super()._begin_step(parameter, state, group)
