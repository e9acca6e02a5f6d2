"""An old spelling that course code still uses."""

from tinygrad_nlp.engine import Tensor


def Variable(data: Tensor, requires_grad: bool = False) -> Tensor:
    """From when only a wrapped tensor had a graph. It starts a new leaf on the same memory."""
    return data.detach().requires_grad_(requires_grad)
