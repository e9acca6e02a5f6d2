"""Adam and its kin: momentum, and a rate for each weight, together."""

import math

import numpy as np

from tinygrad_nlp.dtypes import Array
from tinygrad_nlp.optim.optimizer import Group, Optimizer, Params, State, with_l2_penalty
from tinygrad_nlp.tensor import Tensor


class Adam(Optimizer):
    """With m and v the running means of g and g^2, w -= lr m / (sqrt(v) + eps).

    Both means start at 0, which makes them too small at first. Dividing each by 1 - beta^step
    corrects that.
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        *,
        decoupled_weight_decay: bool = False,
    ) -> None:
        settings = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, {**settings, "decoupled_weight_decay": decoupled_weight_decay})

    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        grad = _decay(weight, grad, group)
        mean, scale = _track_moments(grad, state, group)
        scale *= mean
        scale *= float(group["lr"]) / (1 - group["betas"][0] ** state["step"])
        weight -= scale

    def _buffers(self, group: Group) -> dict[str, float]:
        return {"exp_avg": 0, "exp_avg_sq": 0}


class AdamW(Adam):
    """Adam that shrinks the weights directly, so that the decay is not divided by sqrt(v)."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, decoupled_weight_decay=True)


class NAdam(Optimizer):
    """Adam with Nesterov's look-ahead: the step mixes this gradient with the next momentum."""

    def __init__(
        self,
        params: Params,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
    ) -> None:
        settings = {"lr": lr, "betas": betas, "eps": eps, "momentum_decay": momentum_decay}
        decay = {"weight_decay": weight_decay, "decoupled_weight_decay": decoupled_weight_decay}
        super().__init__(params, settings | decay)

    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        grad = _decay(weight, grad, group)
        mean, scale = _track_moments(grad, state, group)
        now, ahead = self._momentum(state["step"], group), self._momentum(state["step"] + 1, group)
        grad_share = (1 - now) / (1 - state["mu_product"])
        mean_share = ahead / (1 - state["mu_product"] * ahead)
        weight -= float(group["lr"]) * (grad_share * grad + mean_share * mean) * scale

    def _momentum(self, step: int, group: Group) -> float:
        """It rises from half of beta1 towards beta1."""
        return float(group["betas"][0] * (1 - 0.5 * 0.96 ** (step * group["momentum_decay"])))

    def _buffers(self, group: Group) -> dict[str, float]:
        return {"exp_avg": 0, "exp_avg_sq": 0}

    def _begin_step(self, parameter: Tensor, state: State, group: Group) -> None:
        super()._begin_step(parameter, state, group)
        state["mu_product"] = state.get("mu_product", 1.0) * self._momentum(state["step"], group)


class NAdamW(NAdam):
    """PyTorch's NAdam with `decoupled_weight_decay=True`. Like NAdam's, its default decay is 0."""

    def __init__(
        self,
        params: Params,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay, momentum_decay, True)


def _decay(weight: Array, grad: Array, group: Group) -> Array:
    """Apply either kind of weight decay, and return the gradient to go on with."""
    if not group["decoupled_weight_decay"]:
        return with_l2_penalty(grad, weight, group)
    if group["weight_decay"]:
        weight *= float(1 - group["lr"] * group["weight_decay"])
    return grad


def _track_moments(grad: Array, state: State, group: Group) -> tuple[Array, Array]:
    """Update both running means. Returns m, and each weight's scale 1 / (sqrt(v) + eps)."""
    beta1, beta2 = group["betas"]
    mean, mean_square = state["exp_avg"], state["exp_avg_sq"]
    mean *= beta1
    mean += (1 - beta1) * grad
    mean_square *= beta2
    mean_square += (1 - beta2) * np.square(grad)
    correction = math.sqrt(1 - beta2 ** state["step"])
    return mean, correction / (np.sqrt(mean_square) + group["eps"] * correction)
