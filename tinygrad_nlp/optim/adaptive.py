"""Optimizers that give each weight its own rate: large where gradients have been small."""

import numpy as np

from tinygrad_nlp.dtypes import Array
from tinygrad_nlp.optim.optimizer import Group, Optimizer, Params, State, with_l2_penalty


class Adagrad(Optimizer):
    """s += g^2, then w -= lr g / sqrt(s). Rare words keep a high rate; no rate ever rises again."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
    ) -> None:
        if initial_accumulator_value < 0:
            raise ValueError("initial_accumulator_value must be at least 0")
        settings = {"lr": lr, "lr_decay": lr_decay, "weight_decay": weight_decay, "eps": eps}
        super().__init__(
            params, {**settings, "initial_accumulator_value": initial_accumulator_value}
        )

    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        grad = with_l2_penalty(grad, weight, group)
        squares = state["sum"]
        squares += grad * grad
        lr = float(group["lr"]) / (1 + (state["step"] - 1) * group["lr_decay"])
        weight -= lr * grad / (np.sqrt(squares) + group["eps"])

    def _buffers(self, group: Group) -> dict[str, float]:
        return {"sum": group["initial_accumulator_value"]}


class RMSprop(Optimizer):
    """Adagrad that forgets: s = alpha s + (1 - alpha) g^2, then w -= lr g / sqrt(s)."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
    ) -> None:
        settings = {"lr": lr, "alpha": alpha, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, {**settings, "momentum": momentum, "centered": centered})

    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        grad = with_l2_penalty(grad, weight, group)
        alpha, spread = group["alpha"], state["square_avg"]
        spread *= alpha
        spread += (1 - alpha) * grad * grad
        if group["centered"]:  # the variance, instead of the mean square
            mean = state["grad_avg"]
            mean += (1 - alpha) * (grad - mean)
            spread = spread - mean * mean
        direction = grad / (np.sqrt(spread) + group["eps"])
        if group["momentum"]:
            velocity = state["momentum_buffer"]
            velocity *= group["momentum"]
            velocity += direction
            direction = velocity
        weight -= float(group["lr"]) * direction

    def _buffers(self, group: Group) -> dict[str, float]:
        used = {
            "square_avg": 1,
            "grad_avg": group["centered"],
            "momentum_buffer": group["momentum"],
        }
        return {name: 0 for name in used if used[name]}
