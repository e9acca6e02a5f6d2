"""`Variable`, an old PyTorch name that course code still uses."""

from tinygrad_nlp.engine import Tensor


def Variable(data: Tensor, requires_grad: bool = False) -> Tensor:
    """A new leaf that shares the memory of `data`. Only old versions of PyTorch needed this."""
    return data.detach().requires_grad_(requires_grad)
