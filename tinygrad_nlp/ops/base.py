"""`Op`, the base class of every operation: a formula and its derivative, on NumPy arrays."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from tinygrad_nlp.support.dtypes import Array

__all__ = ["Array", "Grads", "Op", "Piece"]


class Piece(NamedTuple):
    """A gradient that is zero except for `values`, added at the index `where`.

    The backward rule of an indexing op returns this, instead of a large array that is mostly zeros.
    The engine adds all the pieces of a tensor into one array. With `sparse=True`, `where` holds
    row ids, and a leaf gets a sparse gradient with only those rows.
    """

    where: Any
    values: Array
    sparse: bool = False


Grads: TypeAlias = Sequence[Array | Piece | None]


class Op:
    """One differentiable operation: a formula and its derivative, both on plain NumPy arrays.

    `forward(*inputs)` computes the output. `backward(grad, out, *inputs)` is the backward rule. It
    gets `grad`, the gradient of the loss with respect to the output. This is called the upstream
    gradient. It returns a tuple with the gradient of each input, or None for an input without one.

    If an input was broadcast, its gradient may keep the larger shape: the engine sums it. Neither
    method may edit its arguments. Settings, such as `dim`, are attributes of the op.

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

    # One string for each input. It names the arguments of `backward` whose values that input's
    # gradient needs. If one of them was edited in place, the backward pass raises an error.
    # None means that the backward rule may read all its arguments.
    reads: tuple[str, ...] | None = None

    # Set this if `backward` reuses values that `forward` stored on the op. Such a backward rule
    # cannot be differentiated again, so `create_graph=True` raises an error.
    first_order_only = False

    # Which inputs need a gradient, so that `backward` can skip the others. The engine sets this.
    needs_grad: Sequence[bool]

    # The output's memory layout. "C" makes it contiguous, for the ops where PyTorch does so too.
    _layout: Literal["C", "K"] = "K"

    def forward(self, *inputs: Any, **_: Any) -> Array:
        """Compute the output from the inputs. All are NumPy arrays."""
        raise NotImplementedError(f"{type(self).__name__} has no forward rule")

    def backward(self, *arguments: Any, **_: Any) -> Grads:
        """Given (grad, out, *inputs), return a tuple with the gradient for each input."""
        raise NotImplementedError(f"{type(self).__name__} has no backward rule")
