"""Adam and its kin: momentum, and a rate for each weight, together."""

import math
from typing import Unpack

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.optim import tuned
from tinygrad_nlp.optim.blocks import Group, State, elementwise
from tinygrad_nlp.optim.decay import decay, rising_momentum
from tinygrad_nlp.optim.optimizer import Optimizer, Params, Switches, check_switches
from tinygrad_nlp.support.dtypes import Array


class Adam(Optimizer):
    """With m and v the running means of g and g^2, w -= lr m_hat / (sqrt(v_hat) + eps).

    Both means start at 0, which makes them too small at first. Dividing each by 1 - beta^t, at
    step t, corrects that, and gives m_hat and v_hat.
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
        **switches: Unpack[Switches],
    ) -> None:
        check_switches(switches)
        settings = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, {**settings, "decoupled_weight_decay": decoupled_weight_decay})

    @elementwise(twin=tuned.adam)
    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        if group["weight_decay"]:
            grad = decay(weight, grad, group)
        (beta1, beta2), t = group["betas"], state["step"]
        m, v = state["exp_avg"], state["exp_avg_sq"]
        m[...] = beta1 * m + (1 - beta1) * grad
        v[...] = beta2 * v + (1 - beta2) * grad**2
        m_hat, v_hat = m / (1 - beta1**t), v / (1 - beta2**t)
        weight -= float(group["lr"]) * (m_hat / (np.sqrt(v_hat) + group["eps"]))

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
        **switches: Unpack[Switches],
    ) -> None:
        super().__init__(
            params, lr, betas, eps, weight_decay, decoupled_weight_decay=True, **switches
        )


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

    @elementwise(twin=tuned.sparse_adam)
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

    @elementwise(twin=tuned.nadam)
    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        if group["weight_decay"]:
            grad = decay(weight, grad, group)
        (beta1, beta2), t = group["betas"], state["step"]
        m, v = state["exp_avg"], state["exp_avg_sq"]
        m[...] = beta1 * m + (1 - beta1) * grad
        v[...] = beta2 * v + (1 - beta2) * grad**2
        mu, mu_next = rising_momentum(t, group), rising_momentum(t + 1, group)
        mu_product = state["mu_product"]  # of every mu so far
        m_hat = mu_next * m / (1 - mu_product * mu_next) + (1 - mu) * grad / (1 - mu_product)
        v_hat = v / (1 - beta2**t)
        weight -= float(group["lr"]) * (m_hat / (np.sqrt(v_hat) + group["eps"]))

    def _buffers(self, group: Group) -> dict[str, float]:
        return {"exp_avg": 0, "exp_avg_sq": 0}

    def _begin_step(self, parameter: Tensor, state: State, group: Group) -> None:
        super()._begin_step(parameter, state, group)
        state["mu_product"] = state.get("mu_product", 1.0) * rising_momentum(state["step"], group)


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
