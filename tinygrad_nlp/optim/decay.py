"""Weight decay, and NAdam's momentum schedule."""

from tinygrad_nlp.optim.blocks import Group
from tinygrad_nlp.support.dtypes import Array


def decay(weight: Array, grad: Array, group: Group) -> Array:
    """Apply the group's weight decay, and return the gradient that the update rule should use."""
    if group.get("decoupled_weight_decay"):
        weight *= float(1 - group["lr"] * group["weight_decay"])
        return grad
    return grad + float(group["weight_decay"]) * weight  # the gradient of weight_decay |w|^2 / 2


def rising_momentum(step: int, group: Group) -> float:
    """NAdam's mu, which rises from half of beta1 towards beta1."""
    return float(group["betas"][0] * (1 - 0.5 * 0.96 ** (step * group["momentum_decay"])))
