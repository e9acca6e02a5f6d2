"""What an op is: a forward rule and its local derivative, on plain NumPy arrays."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from tinygrad_nlp.support.dtypes import Array

__all__ = ["Array", "Grads", "Op", "Piece"]


class Piece(NamedTuple):
    """A gradient that is zero except for `values`, added at the index `where`.

    Indexing rules return this instead of a table of zeros, and the walk merges all the pieces of
    a tensor into one buffer. With `sparse`, `where` holds row ids, and a leaf gets only those rows.
    """

    where: Any
    values: Array
    sparse: bool = False


Grads: TypeAlias = Sequence[Array | Piece | None]


class Op:
    """One differentiable step: a formula and its derivative. It knows nothing of tensors or graphs.

    `forward(*inputs)` computes the output. `backward(grad, out, *inputs)` is given the gradient of
    the loss with respect to that output, and returns a tuple with the gradient for each input (None
    where there is none). It may leave a gradient in the broadcast shape: the walk sums it back.
    Neither method may edit its arguments. Settings, such as `dim`, are fields of the op.

    >>> class Cube(torch.autograd.Op):
    ...     def forward(self, x):
    ...         return x**3
    ...     def backward(self, grad, out, x):
    ...         return (grad * 3 * x**2,)
    >>> x = torch.tensor(2.0, requires_grad=True)
    >>> torch.autograd.apply(Cube(), x).backward()
    >>> x.grad
    tensor(12.)
    """

    # For each input in turn, the arguments of `backward` whose values its gradient depends on.
    # Editing one of them in place before backward is an error. None stands for all of them.
    reads: tuple[str, ...] | None = None

    # A rule written from its arguments alone can itself be differentiated. One that reuses what
    # `forward` computed cannot, and says so here.
    first_order_only = False

    # Which inputs want a gradient, so that a rule can skip work. Set when the op is recorded.
    needs_grad: Sequence[bool]

    # "C" where PyTorch's result is contiguous whatever the input, so that `view` of it is no copy.
    _layout: Literal["C", "K"] = "K"

    def forward(self, *inputs: Any, **_: Any) -> Array:
        """Compute the output from the inputs. All are NumPy arrays."""
        raise NotImplementedError(f"{type(self).__name__} has no forward rule")

    def backward(self, *arguments: Any, **_: Any) -> Grads:
        """Given (grad, out, *inputs), return a tuple with the gradient for each input."""
        raise NotImplementedError(f"{type(self).__name__} has no backward rule")
