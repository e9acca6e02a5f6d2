"""The complex numbers that Llama's own code needs for rotary position embeddings (RoPE).

Multiplying x + iy by cos(a) + i sin(a) rotates the point (x, y) by the angle a. The engine has only
real numbers, so each complex number is stored as such a pair. No new backward rule is needed.
"""

from __future__ import annotations

from typing import Any, NoReturn

from tinygrad_nlp.api.arranging import broadcast_tensors
from tinygrad_nlp.api.functions import stack
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.support.dtypes import complex64, float32
from tinygrad_nlp.support.subscripts import Size, as_dim, as_shape


def polar(abs: Tensor, angle: Tensor) -> ComplexTensor:
    """The complex numbers `abs * (cos(angle) + i sin(angle))`."""
    return view_as_complex(stack([abs * angle.cos(), abs * angle.sin()], -1))


def complex(real: Tensor, imag: Tensor) -> ComplexTensor:
    """The complex numbers with the real parts `real` and the imaginary parts `imag`."""
    return view_as_complex(stack(list(broadcast_tensors(real, imag)), -1))


def view_as_complex(input: Tensor) -> ComplexTensor:
    """Read the last dimension, of size 2, as a real and an imaginary part. Nothing is copied."""
    if input.shape[-1:] != (2,):
        raise ShapeError(f"view_as_complex needs a last dimension of size 2, got {input.shape}")
    if input.dtype != float32:
        raise TypeError(f"complex numbers are made from float32, got {input.dtype}: use .float()")
    return ComplexTensor(input.view(input.shape))


def view_as_real(input: ComplexTensor) -> Tensor:
    """The real and imaginary parts, in a new last dimension of size 2. Nothing is copied."""
    if not isinstance(input, ComplexTensor):
        raise TypeError("view_as_real needs a complex tensor, from polar or view_as_complex")
    return input._pairs.view(input._pairs.shape)


def _refuse(*arguments: object) -> NoReturn:
    raise NotImplementedError(
        "this use of a complex tensor is not supported by tinygrad_nlp, which can only index, "
        "reshape and multiply one. Use torch.view_as_real(z), z.real or z.imag. To leave a "
        "buffer out of the state_dict, pass persistent=False."
    )


class ComplexTensor(Tensor):
    """A tensor of complex64. It is a Tensor, so that a module can keep it as a buffer."""

    # Every method of Tensor that is not overridden below reads `array`, and so raises an error.
    array = property(_refuse, _refuse)
    dtype: Any = complex64

    def __init__(self, pairs: Tensor) -> None:
        self._pairs = pairs

    @property
    def _vertex(self) -> Any:  # type: ignore[override]
        return self._pairs._vertex

    @property
    def real(self) -> Tensor:
        """The real parts."""
        return self._pairs[..., 0]

    @property
    def imag(self) -> Tensor:
        """The imaginary parts."""
        return self._pairs[..., 1]

    def mul(self, other: Any) -> ComplexTensor:
        """(a + ib)(c + id) = (ac - bd) + i(ad + bc). The other factor may also be real."""
        a = self.real
        b = self.imag
        if isinstance(other, ComplexTensor):
            c = other.real
            d = other.imag
            return view_as_complex(stack([a * c - b * d, a * d + b * c], -1))
        return view_as_complex(stack([a * other, b * other], -1))

    __mul__ = __rmul__ = mul

    # Shapes. The pairs have one more dimension, and it always stays last.

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each dimension."""
        return Size(self._pairs.shape[:-1])

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> ComplexTensor:
        parts = index if isinstance(index, tuple) else (index,)
        return ComplexTensor(self._pairs[(*parts, slice(None))])

    def reshape(self, *shape: Any) -> ComplexTensor:  # type: ignore[override]
        """The same numbers in another shape."""
        return ComplexTensor(self._pairs.reshape(*as_shape(shape), 2))

    view = reshape  # type: ignore[assignment]

    def unsqueeze(self, dim: int) -> ComplexTensor:
        """The same numbers, with a new dimension of size 1 at `dim`."""
        return ComplexTensor(self._pairs.unsqueeze(as_dim(dim, self.ndim + 1)))

    # What a module does with its buffers

    def to(self, *targets: Any, **options: Any) -> ComplexTensor:
        """This tensor, which is on the CPU already. Casting it to a dtype raises an error."""
        if any(map(_names_a_dtype, (*targets, options.get("dtype")))):
            _refuse()
        return ComplexTensor(self._pairs.to(*targets, **options))

    def is_floating_point(self) -> bool:
        """False, as in PyTorch."""
        return False

    def numel(self) -> int:
        """How many complex numbers it holds."""
        return self._pairs.numel() // 2

    def detach(self) -> ComplexTensor:
        """The same memory, outside the computation graph."""
        return ComplexTensor(self._pairs.detach())

    @property
    def data(self) -> Tensor:
        """Like `detach()`, except that backward does not notice edits made through it."""
        return ComplexTensor(self._pairs.data)

    @data.setter
    def data(self, other: Any) -> None:
        self._pairs.data = view_as_real(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return ComplexTensor, (self._pairs,)

    def __repr__(self) -> str:
        return f"view_as_complex({self._pairs!r})"


def _names_a_dtype(target: object) -> bool:
    return target is not None and not isinstance(target, str | int)
