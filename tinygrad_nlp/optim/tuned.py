"""Tuned twins: faster versions of the update rules in adam.py, for large parameters.

Most of the time is spent on passes over the arrays. So these versions work in place with one spare
array, and apply the bias corrections to single numbers instead of the arrays m and v. A test
compares each version with its plain update rule.
"""

import math

import numpy as np

from tinygrad_nlp.optim.blocks import Group, State
from tinygrad_nlp.optim.decay import decay, largest_so_far, rising_momentum
from tinygrad_nlp.support.dtypes import Array


def adam(weight: Array, grad: Array, state: State, group: Group) -> None:
    if group["weight_decay"]:
        grad = decay(weight, grad, group)
    m, root, correction = _track_moments(grad, state, group)
    step = np.divide(m, root, out=root)
    step *= float(group["lr"]) * correction / (1 - group["betas"][0] ** state["step"])
    weight -= step


def sparse_adam(weight: Array, grad: Array, state: State, group: Group) -> None:
    correction = math.sqrt(1 - group["betas"][1] ** state["step"])
    adam(weight, grad, state, {**group, "eps": group["eps"] / correction})


def nadam(weight: Array, grad: Array, state: State, group: Group) -> None:
    if group["weight_decay"]:
        grad = decay(weight, grad, group)
    m, root, correction = _track_moments(grad, state, group)
    mu = rising_momentum(state["step"], group)
    mu_next = rising_momentum(state["step"] + 1, group)
    grad_share = (1 - mu) / (1 - state["mu_product"])
    m_share = mu_next / (1 - state["mu_product"] * mu_next)
    step = np.divide(grad_share * grad + m_share * m, root, out=root)
    step *= float(group["lr"]) * correction
    weight -= step


def _track_moments(grad: Array, state: State, group: Group) -> tuple[Array, Array, float]:
    """Returns m, `root` and `correction`. The divisor sqrt(v_hat) + eps is root / correction."""
    beta1, beta2 = group["betas"]
    m = state["exp_avg"]
    v = state["exp_avg_sq"]
    spare = np.empty_like(grad)
    m *= beta1
    m += np.multiply(grad, 1 - beta1, out=spare)
    v *= beta2
    v += np.multiply(np.square(grad, out=spare), 1 - beta2, out=spare)
    if group.get("amsgrad"):
        v = largest_so_far(v, state)
    correction = math.sqrt(1 - beta2 ** state["step"])
    root = np.sqrt(v, out=spare)
    root += group["eps"] * correction
    return m, root, correction
