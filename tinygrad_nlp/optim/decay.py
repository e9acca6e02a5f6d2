"""Options of the update rules: weight decay, AMSGrad, and NAdam's momentum schedule."""

import numpy as np

from tinygrad_nlp.optim.blocks import Group, State
from tinygrad_nlp.support.dtypes import Array


def decay(weight: Array, grad: Array, group: Group) -> Array:
    """Apply the group's weight decay, and return the gradient that the update rule should use."""
    if group.get("decoupled_weight_decay"):
        weight *= float(1 - group["lr"] * group["weight_decay"])
        return grad
    return grad + float(group["weight_decay"]) * weight  # the gradient of weight_decay |w|^2 / 2


def largest_so_far(v: Array, state: State) -> Array:
    """For AMSGrad: update and return the largest second moment v that each weight has had."""
    largest: Array = state["max_exp_avg_sq"]
    largest[...] = np.maximum(largest, v)
    return largest


def rising_momentum(step: int, group: Group) -> float:
    """NAdam's momentum coefficient mu, which rises from half of beta1 towards beta1."""
    return float(group["betas"][0] * (1 - 0.5 * 0.96 ** (step * group["momentum_decay"])))
