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
        mean, root, correction = _track_moments(grad, state, group)
        step = np.divide(mean, root, out=root)
        step *= float(group["lr"]) * correction / (1 - group["betas"][0] ** state["step"])
        weight -= step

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


class SparseAdam(Adam):
    """PyTorch's Adam for sparse gradients. It adds eps before the correction of v, not after."""

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
    ) -> None:
        super().__init__(params, lr, betas, eps)

    def _begin_step(self, parameter: Tensor, state: State, group: Group) -> None:
        if not (parameter.grad is not None and parameter.grad.is_sparse):
            raise RuntimeError("SparseAdam needs sparse gradients: for dense ones, use Adam")
        super()._begin_step(parameter, state, group)

    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        correction = math.sqrt(1 - group["betas"][1] ** state["step"])
        super()._update(weight, grad, state, {**group, "eps": group["eps"] / correction})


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
        mean, root, correction = _track_moments(grad, state, group)
        now, ahead = self._momentum(state["step"], group), self._momentum(state["step"] + 1, group)
        grad_share = (1 - now) / (1 - state["mu_product"])
        mean_share = ahead / (1 - state["mu_product"] * ahead)
        weight -= float(group["lr"]) * correction * (grad_share * grad + mean_share * mean) / root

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


def _track_moments(grad: Array, state: State, group: Group) -> tuple[Array, Array, float]:
    """Update both running means, in place and with one spare array, since time goes into passes.

    Returns m, `root` and `correction`. The divisor sqrt(corrected v) + eps is root / correction.
    """
    beta1, beta2 = group["betas"]
    mean, mean_square, spare = state["exp_avg"], state["exp_avg_sq"], np.empty_like(grad)
    mean *= beta1
    mean += np.multiply(grad, 1 - beta1, out=spare)
    mean_square *= beta2
    mean_square += np.multiply(np.square(grad, out=spare), 1 - beta2, out=spare)
    correction = math.sqrt(1 - beta2 ** state["step"])
    root = np.sqrt(mean_square, out=spare)
    root += group["eps"] * correction
    return mean, root, correction
