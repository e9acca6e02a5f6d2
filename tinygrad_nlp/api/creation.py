"""Functions that make new tensors: from data, filled with a constant, or at random."""

from collections.abc import Callable, Sequence
from typing import Any, TypedDict, Unpack

import numpy as np

from tinygrad_nlp.engine import Tensor, wrap
from tinygrad_nlp.engine.edits import unwatched_alias
from tinygrad_nlp.engine.operands import promote
from tinygrad_nlp.random import Generator, outline, stream
from tinygrad_nlp.support.devices import is_meta, meta_array
from tinygrad_nlp.support.dtypes import (
    KIND_RANK,
    Array,
    DType,
    default_dtype,
    float32,
    float64,
    int64,
    usable,
)
from tinygrad_nlp.support.subscripts import Sizes, as_shape

# The dtypes that NumPy, unlike PyTorch, gives to Python numbers. Its int has 32 bits in a browser.
_NUMPYS_DEFAULTS = {float64, np.dtype(int)} - {int64}


class Options(TypedDict, total=False):
    """The keywords that every function here takes."""

    dtype: DType | None
    device: str | None
    requires_grad: bool
    pin_memory: bool
    memory_format: str | None  # it changes no value, and new tensors are always contiguous


def _leaf(
    array: Array,
    default: DType,
    /,
    dtype: DType | None = None,
    device: str | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    memory_format: str | None = None,
) -> Tensor:
    dtype = default if dtype is None else usable(dtype)
    if is_meta("cuda" if pin_memory else device):
        return wrap(meta_array(np.shape(array), dtype)).requires_grad_(requires_grad)
    cast = np.asarray(array).astype(dtype, copy=False)
    return from_numpy(cast).requires_grad_(requires_grad)


# From data


def from_numpy(array: Array) -> Tensor:
    """A tensor that shares the memory of `array`: an edit of one also changes the other."""
    if not isinstance(array, np.ndarray) or array.dtype.kind not in KIND_RANK:
        found = f"an array of {array.dtype}" if isinstance(array, np.ndarray) else type(array)
        raise TypeError(f"a tensor needs an array of booleans, integers or floats, not {found}")
    # Two tensors on parts of one array are not views of each other, so track their edits apart.
    is_whole = array.base is None and type(array) is np.ndarray
    return wrap(array if is_whole else unwatched_alias(array))


def tensor(data: Any, **options: Unpack[Options]) -> Tensor:
    """A new tensor with a copy of `data`: a number, nested lists, an array or a tensor.

    Python floats become float32, and Python integers become int64. Arrays and tensors keep their
    dtype. With `requires_grad=True`, `backward` fills the tensor's `grad`. Like all the functions
    that make a tensor, it also takes the keywords `dtype` and `device`.

    >>> torch.tensor([[1, 2, 3], [4, 5, 6]]).shape
    (2, 3)
    >>> x = torch.tensor(3.0, requires_grad=True)
    >>> (x * x).backward()
    >>> x.grad
    tensor(6.)
    """
    plain = _without_tensors(data)
    try:
        array = np.array(plain, order="C")
    except ValueError as error:
        raise ValueError("tensor() needs rows of equal length: pad the shorter ones") from error
    default = default_dtype(array)
    keeps_dtype = array.dtype not in _NUMPYS_DEFAULTS or _holds(array.dtype, plain)
    return _leaf(array, array.dtype if keeps_dtype else default, **options)


def _without_tensors(data: Any) -> Any:
    if isinstance(data, Tensor):
        return data.array
    if isinstance(data, list | tuple) and not {*map(type, data)} <= {int, float, bool}:
        # In a list, PyTorch reads a one-element tensor as a number, whatever its shape.
        items = (x.reshape(()) if isinstance(x, Tensor) and x.numel() == 1 else x for x in data)
        return [_without_tensors(item) for item in items]
    return data


def _holds(dtype: DType, data: Any) -> bool:
    if isinstance(data, list | tuple):
        return not {*map(type, data)} <= {int, float} and any(_holds(dtype, x) for x in data)
    return bool(getattr(data, "dtype", float32) == dtype)


def as_tensor(data: Any, dtype: DType | None = None, device: str | None = None) -> Tensor:
    """Like `tensor`, but with no copy of an array or tensor that already has the dtype."""
    if isinstance(data, np.ndarray):
        data = from_numpy(data)
    if isinstance(data, Tensor):
        return data.to(dtype, device)
    return tensor(data, dtype=dtype, device=device)


# Constants and ranges


def zeros(*sizes: Sizes, size: Sequence[int] | None = None, **options: Unpack[Options]) -> Tensor:
    """A tensor of zeros with the given shape. It is float32, unless you pass a `dtype`.

    >>> torch.zeros(2, 3)
    tensor([[0., 0., 0.],
            [0., 0., 0.]])
    """
    return full(_shape(sizes, size), 0.0, **options)


def ones(*sizes: Sizes, size: Sequence[int] | None = None, **options: Unpack[Options]) -> Tensor:
    """A tensor of ones with the given shape. It is float32, unless you pass a `dtype`.

    >>> torch.ones(3)
    tensor([1., 1., 1.])
    >>> torch.ones(1, 2, dtype=torch.bool).tolist()
    [[True, True]]
    """
    return full(_shape(sizes, size), 1.0, **options)


empty = zeros  # PyTorch promises nothing about the values, and zeros make runs repeatable


def full(size: Sequence[int], fill_value: float, **options: Unpack[Options]) -> Tensor:
    """A tensor of shape `size`, full of `fill_value`, whose type decides the default dtype."""
    dtype = _dtype(options) or default_dtype(fill_value)
    if is_meta(options.get("device")):
        return _leaf(meta_array(as_shape([size]), dtype), dtype, **options)
    return _leaf(np.full(as_shape([size]), fill_value, dtype), dtype, **options)


def full_like(input: Tensor, fill_value: float, **options: Unpack[Options]) -> Tensor:
    """A tensor full of `fill_value`, with the shape and dtype of `input`."""
    return full(input.shape, fill_value, **_like(input, options))


def zeros_like(input: Tensor, **options: Unpack[Options]) -> Tensor:
    """A tensor of zeros, with the shape and dtype of `input`."""
    return full_like(input, 0, **options)


def ones_like(input: Tensor, **options: Unpack[Options]) -> Tensor:
    """A tensor of ones, with the shape and dtype of `input`."""
    return full_like(input, 1, **options)


empty_like = zeros_like


def arange(
    start: float = 0, end: float | None = None, step: float = 1, **options: Unpack[Options]
) -> Tensor:
    """The vector start, start + step, start + 2 * step, ..., which stops before `end`.

    As in Python's `range`, one argument is the end. Integers give int64, and floats give float32.

    >>> torch.arange(4).tolist()
    [0, 1, 2, 3]
    >>> torch.arange(1, 2, 0.25).tolist()
    [1.0, 1.25, 1.5, 1.75]
    """
    bounds = (0, start, step) if end is None else (start, end, step)
    array = np.arange(*_numbers(bounds, options))
    return _leaf(array, default_dtype(array), **options)


def linspace(start: float, end: float, steps: int, **options: Unpack[Options]) -> Tensor:
    """A vector of `steps` evenly spaced numbers from `start` to `end`, both included."""
    first, last = _numbers([start, end], options)
    return _leaf(np.linspace(first, last, steps), float32, **options)


def logspace(
    start: float, end: float, steps: int, base: float = 10.0, **options: Unpack[Options]
) -> Tensor:
    """A vector of `steps` numbers from base^start to base^end, with evenly spaced exponents."""
    first, last = _numbers([start, end], options)
    return _leaf(np.logspace(first, last, steps, base=base), float32, **options)


def tril_indices(row: int, col: int, offset: int = 0, **options: Unpack[Options]) -> Tensor:
    """The rows and columns of the lower triangle of a (row, col) matrix, as (2, count)."""
    return _leaf(np.array(np.tril_indices(row, offset, col)), int64, **options)


def triu_indices(row: int, col: int, offset: int = 0, **options: Unpack[Options]) -> Tensor:
    """The rows and columns of the upper triangle of a (row, col) matrix, as (2, count)."""
    return _leaf(np.array(np.triu_indices(row, offset, col)), int64, **options)


def eye(n: int, m: int | None = None, **options: Unpack[Options]) -> Tensor:
    """The identity matrix: ones on the diagonal, zeros elsewhere. It is (n, n), or (n, m)."""
    return _leaf(np.eye(n, m, dtype=float32), float32, **options)


# Random numbers


def rand(
    *sizes: Sizes,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """A tensor of the given shape, with uniform random numbers from 0 to just below 1."""
    shape = _shape(sizes, size)

    def draw() -> Array:
        like = outline(shape, _dtype(options))
        if options.get("dtype") is not None:
            return stream(generator).unit(like)
        drawn = stream(generator).uniform(like, 0, 1)
        return np.minimum(drawn, 1 - 2**-24)  # rounding to float32 must not reach 1

    return _random_leaf(shape, draw, float32, options)


def randn(
    *sizes: Sizes,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """A tensor of the given shape, drawn from the normal distribution with mean 0 and variance 1.

    Multiply it to get another standard deviation. Call `manual_seed` first to get the same numbers
    in every run.

    >>> weight = torch.randn(300, 200) * 0.02
    >>> weight.shape
    (300, 200)
    >>> round(weight.std().item(), 3)
    0.02
    """
    shape = _shape(sizes, size)

    def draw() -> Array:
        return stream(generator).normal(outline(shape, _dtype(options)))

    return _random_leaf(shape, draw, float32, options)


def normal(
    mean: Tensor | float = 0,
    std: Tensor | float = 1,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Random numbers from a normal distribution with this mean and standard deviation.

    If both are numbers, pass a `size`. Tensors give each element its own mean or deviation.
    """
    if np.any(np.asarray(_without_tensors(std)) < 0):
        raise RuntimeError("normal needs a std of at least 0")
    if size is not None:
        shape = as_shape([size])

        def draw() -> Array:
            like = outline(shape, _dtype(options))
            return stream(generator).normal(like, float(mean), float(std))

        return _random_leaf(shape, draw, float32, options)
    centre, spread = (part.detach() for part in promote(mean, std))
    shape = np.broadcast_shapes(centre.shape, spread.shape)
    return randn(shape, generator=generator, dtype=centre.dtype) * spread + centre


def rand_like(input: Tensor, **options: Unpack[Options]) -> Tensor:
    """Uniform random numbers from 0 to just below 1, with the shape and dtype of `input`."""
    options = _like(input, options)
    like = np.empty_like(input.array, options["dtype"])
    return _random_leaf(input.shape, lambda: stream().unit(like), float32, options)


def randn_like(input: Tensor, **options: Unpack[Options]) -> Tensor:
    """Normal random numbers with mean 0 and variance 1, with the shape and dtype of `input`."""
    options = _like(input, options)
    like = np.empty_like(input.array, options["dtype"])
    return _random_leaf(input.shape, lambda: stream().normal(like), float32, options)


def randint(
    low: int = 0,
    high: Any = None,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """A tensor of shape `size`, with random integers from `low` up to `high` - 1.

    You may leave `low` out. Here are 4 sentences of 8 token ids, for a vocabulary of 100:

    >>> torch.randint(100, (4, 8)).shape
    (4, 8)
    >>> torch.randint(5, 7, (1000,)).unique().tolist()
    [5, 6]
    """
    if size is None:  # randint(high, size)
        size = high
        high = None
    if high is None:
        high = low
        low = 0
    shape = as_shape([size])

    def draw() -> Array:
        return stream(generator).integers(outline(shape), low, high)

    return _random_leaf(shape, draw, int64, options)


def randint_like(
    input: Tensor, low: int = 0, high: int | None = None, **options: Unpack[Options]
) -> Tensor:
    """Random integers from `low` up to `high` - 1, with the shape and dtype of `input`."""
    return randint(low, high, input.shape, **_like(input, options))


def randperm(n: int, *, generator: Generator | None = None, **options: Unpack[Options]) -> Tensor:
    """The integers from 0 to n - 1 in a random order. Use them as an index to shuffle data."""
    return _random_leaf((int(n),), lambda: stream(generator).permutation(int(n)), int64, options)


def bernoulli(input: Tensor, *, generator: Generator | None = None) -> Tensor:
    """A coin flip for each element p of `input`: 1 with probability p, and 0 otherwise."""
    return input.bernoulli(generator=generator)


def _numbers(bounds: Sequence[Any], options: Options) -> Any:
    """For a tensor of integers, PyTorch cuts the bounds of a range to whole numbers first."""
    is_whole = np.dtype(_dtype(options) or float32).kind in "iu"
    return [int(bound) if is_whole else np.asarray(bound).item() for bound in bounds]


def _shape(sizes: Sequence[Sizes], size: Sequence[int] | None) -> tuple[int, ...]:
    return as_shape(sizes if size is None else size)


def _like(input: Tensor, options: Options) -> Options:
    device = options.get("device") or input.device
    return {**options, "dtype": _dtype(options) or input.dtype, "device": device}


def _dtype(options: Options) -> DType | None:
    dtype: DType | None = usable(options.get("dtype"))
    return dtype


def _random_leaf(
    shape: tuple[int, ...], draw: Callable[[], Array], default: DType, options: Options
) -> Tensor:
    """A meta tensor has no values, so no random numbers are drawn for it."""
    array = meta_array(shape, default) if is_meta(options.get("device")) else draw()
    return _leaf(array, default, **options)
