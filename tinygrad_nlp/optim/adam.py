"""Adam and its variants. They combine momentum with an adaptive learning rate for each weight."""

import math
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.optim import tuned
from tinygrad_nlp.optim.blocks import Group, State, elementwise
from tinygrad_nlp.optim.decay import decay, largest_so_far, rising_momentum
from tinygrad_nlp.optim.optimizer import CommonSwitches, Optimizer, Params, check_switches
from tinygrad_nlp.support.dtypes import Array


class Adam(Optimizer):
    """Gradient descent with momentum, and an adaptive learning rate for each weight.

    At step t, for each weight w with gradient g, and with the learning rate `lr`:

        m = beta1 m + (1 - beta1) g        m_hat = m / (1 - beta1^t)
        v = beta2 v + (1 - beta2) g^2      v_hat = v / (1 - beta2^t)
        w = w - lr m_hat / (sqrt(v_hat) + eps)

    m and v are running averages of g and g^2. They start at 0, so they are too small at first.
    `m_hat` and `v_hat` correct this, which is called bias correction.

    `weight_decay` adds `weight_decay * w` to g, which is L2 regularization. For decoupled weight
    decay, use `AdamW`. With `amsgrad=True`, `v_hat` is computed from the largest v so far.

    The first step moves each weight by about `lr`, whether its gradient is small or large:

    >>> w = torch.tensor([1.0, 1.0], requires_grad=True)
    >>> optimizer = torch.optim.Adam([w], lr=0.1)
    >>> w.grad = torch.tensor([0.01, -100.0])
    >>> optimizer.step()
    >>> w
    tensor([0.9000, 1.1000], requires_grad=True)
    """

    _own_setting = "betas"

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        decoupled_weight_decay: bool = False,
        **switches: Unpack[CommonSwitches],
    ) -> None:
        check_switches(switches)
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, defaults)

    @elementwise(twin=tuned.adam)
    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        if group["weight_decay"]:
            grad = decay(weight, grad, group)
        beta1, beta2 = group["betas"]
        t = state["step"]
        m = state["exp_avg"]
        v = state["exp_avg_sq"]
        # `m[...] =` writes into the array that the state holds, so the next step finds it there.
        m[...] = beta1 * m + (1 - beta1) * grad
        v[...] = beta2 * v + (1 - beta2) * grad**2
        if group.get("amsgrad"):
            v = largest_so_far(v, state)
        m_hat = m / (1 - beta1**t)
        v_hat = v / (1 - beta2**t)
        weight -= float(group["lr"]) * (m_hat / (np.sqrt(v_hat) + group["eps"]))

    def _buffers(self, group: Group) -> dict[str, float]:
        if group.get("amsgrad"):
            return {"exp_avg": 0, "exp_avg_sq": 0, "max_exp_avg_sq": 0}
        return {"exp_avg": 0, "exp_avg_sq": 0}


class AdamW(Adam):
    """Adam with decoupled weight decay: `w = (1 - lr * weight_decay) * w`, and then Adam's step.

    `Adam` adds the weight decay to the gradient, so the decay is divided by `sqrt(v_hat)` too. In
    AdamW, every weight shrinks by the same factor, whatever its gradients are:

    >>> w = torch.tensor([1.0, 10.0], requires_grad=True)
    >>> optimizer = torch.optim.AdamW([w], lr=0.1, weight_decay=0.5)
    >>> w.grad = torch.zeros(2)
    >>> optimizer.step()
    >>> w
    tensor([0.9500, 9.5000], requires_grad=True)
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        **switches: Unpack[CommonSwitches],
    ) -> None:
        super().__init__(
            params, lr, betas, eps, weight_decay, amsgrad, decoupled_weight_decay=True, **switches
        )

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Resume from a `state_dict()`. Weight decay stays decoupled, even if `Adam` saved it."""
        super().load_state_dict(state_dict)
        for group in self.param_groups:
            group["decoupled_weight_decay"] = True


class SparseAdam(Adam):
    """Adam for sparse gradients only. It updates just the rows that have a gradient.

    Use it with `Embedding(sparse=True)`. As in PyTorch, it adds `eps` before the bias correction of
    the second moment v, while `Adam` adds it after.
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
    ) -> None:
        super().__init__(params, lr, betas, eps)

    def _begin_step(self, parameter: Tensor, state: State, group: Group) -> None:
        if parameter.grad is None or not parameter.grad.is_sparse:
            raise RuntimeError("SparseAdam needs sparse gradients: for dense ones, use Adam")
        super()._begin_step(parameter, state, group)

    @elementwise(twin=tuned.sparse_adam)
    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        beta2 = group["betas"][1]
        correction = math.sqrt(1 - beta2 ** state["step"])
        super()._update(weight, grad, state, {**group, "eps": group["eps"] / correction})


class NAdam(Optimizer):
    """Adam with Nesterov momentum: a step mixes the current gradient with the next step's momentum.

    The momentum coefficient rises during training, from half of beta1 towards beta1.
    `momentum_decay` sets how fast. The other arguments are as in `Adam`.
    """

    _own_setting = "momentum_decay"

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
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "momentum_decay": momentum_decay,
            "weight_decay": weight_decay,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, defaults)

    @elementwise(twin=tuned.nadam)
    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        if group["weight_decay"]:
            grad = decay(weight, grad, group)
        beta1, beta2 = group["betas"]
        t = state["step"]
        m = state["exp_avg"]
        v = state["exp_avg_sq"]
        m[...] = beta1 * m + (1 - beta1) * grad
        v[...] = beta2 * v + (1 - beta2) * grad**2
        mu = rising_momentum(t, group)
        mu_next = rising_momentum(t + 1, group)
        mu_product = state["mu_product"]  # of every mu so far
        m_hat = mu_next * m / (1 - mu_product * mu_next) + (1 - mu) * grad / (1 - mu_product)
        v_hat = v / (1 - beta2**t)
        weight -= float(group["lr"]) * (m_hat / (np.sqrt(v_hat) + group["eps"]))

    def _buffers(self, group: Group) -> dict[str, float]:
        return {"exp_avg": 0, "exp_avg_sq": 0}

    def _begin_step(self, parameter: Tensor, state: State, group: Group) -> None:
        super()._begin_step(parameter, state, group)
        mu = rising_momentum(state["step"], group)
        state["mu_product"] = float(state.get("mu_product", 1)) * mu


class NAdamW(NAdam):
    """`NAdam` with decoupled weight decay, as in `AdamW`. `weight_decay` is 0 by default."""

    def __init__(
        self,
        params: Params,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
    ) -> None:
        super().__init__(
            params, lr, betas, eps, weight_decay, momentum_decay, decoupled_weight_decay=True
        )
