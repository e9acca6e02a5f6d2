"""Adagrad, RMSprop, Adadelta and Adamax: optimizers with an adaptive learning rate per weight."""

import numpy as np

from tinygrad_nlp.optim.blocks import Group, State, elementwise
from tinygrad_nlp.optim.decay import decay
from tinygrad_nlp.optim.optimizer import Optimizer, Params
from tinygrad_nlp.support.dtypes import Array


class Adagrad(Optimizer):
    """Gradient descent with a smaller learning rate for weights that have had large gradients.

    For each weight w with gradient g, and with the learning rate `lr`:

        s = s + g^2
        w = w - lr g / (sqrt(s) + eps)

    s only grows, so the same gradient gives smaller and smaller steps. The embedding of a rare word
    keeps a small s, so it still takes large steps late in training.

    >>> w = torch.tensor([0.0], requires_grad=True)
    >>> optimizer = torch.optim.Adagrad([w], lr=1.0)
    >>> w.grad = torch.tensor([5.0])
    >>> for _ in range(3):
    ...     optimizer.step()
    ...     print(w.detach())
    tensor([-1.])
    tensor([-1.7071])
    tensor([-2.2845])
    """

    _own_setting = "lr_decay"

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

    @elementwise()
    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        if group["weight_decay"]:
            grad = decay(weight, grad, group)
        s = state["sum"]
        s += grad**2
        lr = float(group["lr"]) / (1 + (state["step"] - 1) * group["lr_decay"])
        weight -= lr * grad / (np.sqrt(s) + group["eps"])

    def _buffers(self, group: Group) -> dict[str, float]:
        return {"sum": group["initial_accumulator_value"]}


class RMSprop(Optimizer):
    """Gradient descent that divides each gradient by the root mean square of the recent ones.

    For each weight w with gradient g, and with the learning rate `lr`:

        s = alpha s + (1 - alpha) g^2
        w = w - lr g / (sqrt(s) + eps)

    Unlike Adagrad's sum, the running average s forgets old gradients, so the steps do not shrink to
    0. With `centered=True`, the variance of the gradient replaces s.

    s starts at 0 and has no bias correction, so the first step is 10 times `lr` by default:

    >>> w = torch.tensor([0.0], requires_grad=True)
    >>> optimizer = torch.optim.RMSprop([w], lr=0.01)
    >>> w.grad = torch.tensor([5.0])
    >>> optimizer.step()
    >>> w
    tensor([-0.1000], requires_grad=True)
    """

    _own_setting = "alpha"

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

    @elementwise()
    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        if group["weight_decay"]:
            grad = decay(weight, grad, group)
        alpha = group["alpha"]
        s = state["square_avg"]
        s *= alpha
        s += (1 - alpha) * grad**2
        if group["centered"]:  # the variance, instead of the mean square
            m = state["grad_avg"]
            m += (1 - alpha) * (grad - m)
            s = s - m**2
        direction = grad / (np.sqrt(s) + group["eps"])
        if group["momentum"]:
            v = state["momentum_buffer"]
            v *= group["momentum"]
            v += direction
            direction = v
        weight -= float(group["lr"]) * direction

    def _buffers(self, group: Group) -> dict[str, float]:
        used = {
            "square_avg": 1,
            "grad_avg": group["centered"],
            "momentum_buffer": group["momentum"],
        }
        return {name: 0 for name in used if used[name]}


class Adadelta(Optimizer):
    """Like RMSprop, but each step is also scaled by the size of the recent steps.

    The learning rate `lr` can therefore stay at 1. Adadelta keeps running averages of the squared
    gradients and of the squared steps. `rho` is the fraction of its old value that each average
    keeps at a step.
    """

    _own_setting = "rho"

    def __init__(
        self,
        params: Params,
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, {"lr": lr, "rho": rho, "eps": eps, "weight_decay": weight_decay})

    @elementwise()
    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        if group["weight_decay"]:
            grad = decay(weight, grad, group)
        rho = group["rho"]
        eps = group["eps"]
        s = state["square_avg"]
        d = state["acc_delta"]
        s[...] = rho * s + (1 - rho) * grad**2
        step = np.sqrt(d + eps) / np.sqrt(s + eps) * grad
        d[...] = rho * d + (1 - rho) * step**2
        weight -= float(group["lr"]) * step

    def _buffers(self, group: Group) -> dict[str, float]:
        return {"square_avg": 0, "acc_delta": 0}


class Adamax(Optimizer):
    """Like Adam, but it divides by the largest recent gradient, not by the root mean square."""

    _own_setting = "betas"

    def __init__(
        self,
        params: Params,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(
            params, {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        )

    @elementwise()
    def _update(self, weight: Array, grad: Array, state: State, group: Group) -> None:
        if group["weight_decay"]:
            grad = decay(weight, grad, group)
        beta1, beta2 = group["betas"]
        m = state["exp_avg"]
        u = state["exp_inf"]
        m[...] = beta1 * m + (1 - beta1) * grad
        u[...] = np.maximum(beta2 * u, np.abs(grad) + group["eps"])
        weight -= float(group["lr"]) / (1 - beta1 ** state["step"]) * m / u

    def _buffers(self, group: Group) -> dict[str, float]:
        return {"exp_avg": 0, "exp_inf": 0}
