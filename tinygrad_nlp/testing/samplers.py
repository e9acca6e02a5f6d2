"""Random arguments for the rows of the op table.

Shapes include 0-d and empty tensors, dims are often negative, and ids repeat. Values keep clear
of kinks and ties, where there is no derivative for finite differences to find.
"""

import math
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

import numpy as np

from tinygrad_nlp.support.dtypes import Array

Rng: TypeAlias = np.random.Generator
Shape: TypeAlias = tuple[int, ...]
T = TypeVar("T")


class Constant:
    """Marks a float array for which no gradient is wanted, such as class weights."""

    def __init__(self, array: Array) -> None:
        self.array = array


class Sample:
    """The arguments of one call. Arrays in it stand for tensors."""

    edits_first_argument = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.args, self.kwargs = args, kwargs

    def bind(
        self, function: Callable[..., Any], library: ModuleType, dtype: Any
    ) -> tuple[Callable[..., Any], list[Any]]:
        """`function` as a function of the sample's float arrays alone, and tensors of those."""
        inputs: list[Any] = []

        def collect(array: Array) -> None:
            inputs.append(library.tensor(array.astype(dtype), requires_grad=True))

        def fill(value: Any, differentiable: Callable[[Array], Any]) -> Any:
            if isinstance(value, Constant):
                return library.tensor(value.array.astype(dtype))
            if isinstance(value, np.ndarray):
                return differentiable(value) if value.dtype.kind == "f" else library.tensor(value)
            if isinstance(value, dict):
                return {name: fill(item, differentiable) for name, item in value.items()}
            if isinstance(value, list | tuple):
                return type(value)(fill(item, differentiable) for item in value)
            return value

        def call(*tensors: Any) -> Any:
            remaining = iter(tensors)
            args, kwargs = fill((self.args, self.kwargs), lambda _: next(remaining))
            if not self.edits_first_argument:
                return function(*args, **kwargs)
            edited = args[0].clone()
            function(edited, *args[1:], **kwargs)
            return edited

        fill((self.args, self.kwargs), collect)
        return call, inputs


# Building blocks


def pick(rng: Rng, *options: T) -> T:
    return options[rng.integers(len(options))]


def between(rng: Rng, low: int, high: int) -> int:
    return int(rng.integers(low, high + 1))


def shape(rng: Rng, min_dims: int = 0, max_dims: int = 3, min_size: int = 0) -> Shape:
    sizes = (
        pick(rng, 0, 1, 1, 2, 2, 2, 3, 3, 3, 4) for _ in range(between(rng, min_dims, max_dims))
    )
    return tuple(max(size, min_size) for size in sizes)


def values(rng: Rng, sizes: Sequence[int], offset: float = 0.0) -> Array:
    """Distinct numbers, from 0.2 to 2 away from zero. Arrays with different offsets never tie."""
    count = math.prod(sizes)
    steps = rng.choice(max(180, count), count, replace=False)
    return np.asarray((0.2 + offset + steps / 100) * rng.choice([-1, 1], count)).reshape(sizes)


def positive(rng: Rng, sizes: Shape) -> Array:
    return np.asarray(np.abs(values(rng, sizes)))


def probabilities(rng: Rng, sizes: Shape) -> Array:
    return np.asarray(rng.uniform(0.1, 0.9, sizes))


def ids(rng: Rng, count: int, sizes: Sequence[int]) -> Array:
    return np.asarray(rng.integers(count, size=sizes))


def mask(rng: Rng, sizes: Shape) -> Array:
    return np.asarray(rng.random(sizes) < 0.5)


def broadcastable(rng: Rng, sizes: Shape) -> Shape:
    """A shape that broadcasts to `sizes`."""
    return tuple(pick(rng, 1, size, size) for size in sizes[between(rng, 0, len(sizes)) // 2 :])


def dim(rng: Rng, ndim: int) -> int:
    return between(rng, -max(ndim, 1), max(ndim, 1) - 1)


def dims(rng: Rng, ndim: int) -> int | Shape:
    several = [int(d) - pick(rng, 0, ndim) for d in rng.permutation(ndim)[: between(rng, 1, 3)]]
    return tuple(several) if several and rng.random() < 0.5 else dim(rng, ndim)


# Element by element


def any_tensor(rng: Rng) -> Sample:
    return Sample(values(rng, shape(rng)))


def positive_tensor(rng: Rng) -> Sample:
    return Sample(positive(rng, shape(rng)))


def tanh_form(rng: Rng) -> Sample:
    return Sample(values(rng, shape(rng)), approximate="tanh")


def tensor_pair(rng: Rng) -> Sample:
    full = shape(rng)
    left, right = broadcastable(rng, full), broadcastable(rng, pick(rng, full, full, ()))
    a, b = values(rng, left), values(rng, right, offset=0.005)
    return pick(rng, Sample(a, b), Sample(b, a))


def broadcast_pair(rng: Rng) -> Sample:
    a, b = tensor_pair(rng).args
    return Sample(a, pick(rng, b, b, b, 1.5, -2))


def power(rng: Rng) -> Sample:
    a, b = tensor_pair(rng).args
    base = np.asarray(np.abs(a))
    return pick(rng, Sample(base, b), Sample(a, between(rng, -1, 3)), Sample(1.5, b))


def upper_bound(rng: Rng) -> Sample:
    x, high = tensor_pair(rng).args
    return Sample(x, max=pick(rng, high, 0.505))


def bounds(rng: Rng) -> Sample:
    x, low = tensor_pair(rng).args
    return pick(rng, Sample(x, min=low), Sample(x, min=-0.505, max=pick(rng, 1.005, -1.005, None)))


# Matrices


def product(rng: Rng) -> Sample:
    batch, (rows, inner, columns) = shape(rng, 0, 2), shape(rng, 3, 3)
    left = pick(rng, (inner,), (rows, inner), (*broadcastable(rng, batch), rows, inner))
    right = pick(rng, (inner,), (inner, columns), (*broadcastable(rng, batch), inner, columns))
    return Sample(values(rng, left), values(rng, right))


def linear(rng: Rng) -> Sample:
    sizes, outputs = shape(rng, 1), between(rng, 1, 3)
    bias = pick(rng, None, values(rng, (outputs,)))
    return Sample(values(rng, sizes), values(rng, (outputs, sizes[-1])), bias)


def bags(rng: Rng) -> Sample:
    table, mode = values(rng, (4, between(rng, 1, 3))), pick(rng, "sum", "mean", "max")
    if pick(rng, True, False):
        words, offsets = ids(rng, 4, shape(rng, 2, 2, min_size=1)), None
    else:
        words = ids(rng, 4, (between(rng, 1, 7),))
        offsets = np.sort(np.append(ids(rng, len(words) + 1, shape(rng, 1, 1)), 0))
    weights = pick(rng, None, values(rng, words.shape)) if mode == "sum" else None
    sample = Sample(words, table, offsets, mode=mode, per_sample_weights=weights)
    if pick(rng, True, False):  # a padding row counts for nothing, whatever it holds
        sample.kwargs["padding_idx"] = pick(rng, 0, -1)
    return sample


# Along dimensions


def one_dim(rng: Rng) -> Sample:
    x = values(rng, shape(rng))
    return Sample(x, dim(rng, x.ndim))


def two_dims(rng: Rng) -> Sample:
    x, first = one_dim(rng).args
    return Sample(x, first, dim(rng, x.ndim))


def reduction(rng: Rng, min_dims: int = 0, min_size: int = 0) -> Sample:
    x = values(rng, shape(rng, min_dims, min_size=min_size))
    return Sample(x, dim=dims(rng, x.ndim), keepdim=pick(rng, True, False))


def nonempty_reduction(rng: Rng) -> Sample:
    return reduction(rng, min_size=1)


def spread(rng: Rng) -> Sample:
    sample = reduction(rng, min_dims=1, min_size=2)
    return Sample(*sample.args, **sample.kwargs, correction=pick(rng, 0, 1))


def norm(rng: Rng) -> Sample:
    sample = nonempty_reduction(rng)
    return Sample(*sample.args, p=pick(rng, 2, 2, 1, math.inf), **sample.kwargs)


def extreme(rng: Rng) -> Sample:
    x = values(rng, shape(rng, min_size=1))
    return pick(rng, Sample(x), Sample(x, dim(rng, x.ndim), keepdim=pick(rng, True, False)))


def sorting(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 1))
    return Sample(x, dim=dim(rng, x.ndim), descending=pick(rng, True, False))


def top(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 1))
    along = dim(rng, x.ndim)
    return Sample(x, between(rng, 0, x.shape[along]), along, largest=pick(rng, True, False))


# Shapes


def new_shape(rng: Rng) -> Sample:
    x = values(rng, shape(rng))
    return Sample(x, pick(rng, (-1,), x.shape[::-1], (1, x.size)))


def new_dim(rng: Rng) -> Sample:
    x = values(rng, shape(rng))
    return Sample(x, dim(rng, x.ndim + 1))


def permutation(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 0, 4))
    return Sample(x, [int(d) - pick(rng, 0, x.ndim) for d in rng.permutation(x.ndim)])


def expansion(rng: Rng) -> Sample:
    full = shape(rng, 1)
    x = values(rng, broadcastable(rng, full))
    return Sample(x, (*full[:-1], pick(rng, full[-1], -1) if x.ndim else full[-1]))


def parts_to_cat(rng: Rng) -> Sample:
    sizes = list(shape(rng, 1))
    along = dim(rng, len(sizes))
    tensors = []
    for _ in range(between(rng, 1, 3)):
        sizes[along] = between(rng, 0, 3)
        tensors.append(values(rng, sizes))
    return Sample(tensors, along)


def parts_to_stack(rng: Rng) -> Sample:
    sizes = shape(rng, 0, 2)
    return Sample([values(rng, sizes) for _ in range(between(rng, 1, 3))], dim(rng, len(sizes) + 1))


def chunks(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 1))
    return Sample(x, between(rng, 1, 3), dim(rng, x.ndim))


def parts(rng: Rng) -> Sample:
    x, size, along = chunks(rng).args
    first = between(rng, 0, x.shape[along])
    return Sample(x, pick(rng, size, [first, x.shape[along] - first]), along)


# Indexing


def lookup(rng: Rng) -> Sample:
    table = values(rng, shape(rng, 2, 2, min_size=1))
    return Sample(ids(rng, len(table), shape(rng, 0, 2)), table)


def subscript(rng: Rng) -> Sample:
    """Any mixture of integers, slices, new axes and id arrays, or a mask."""
    x = values(rng, shape(rng, 1, 4, min_size=1))
    picked = shape(rng, 1, 2)
    index: list[Any] = []
    for size in x.shape[: between(rng, 1, x.ndim + 1)]:
        stretch = slice(between(rng, -size, size), pick(rng, None, -1), between(rng, 1, 2))
        some = ids(rng, 2 * size, broadcastable(rng, picked)) - size
        index.append(pick(rng, between(rng, -size, size - 1), stretch, slice(None), some))
    if pick(rng, True, False, False):
        index.insert(between(rng, 0, len(index)), None)
    from_the_end = (..., between(rng, -x.shape[-1], x.shape[-1] - 1))
    flags = mask(rng, x.shape[: between(rng, 1, x.ndim)])
    return Sample(x, pick(rng, from_the_end, flags, *[tuple(index)] * 4))


def assignment(rng: Rng) -> Sample:
    """No place is assigned twice, since which of the two values stays is undefined."""
    x = values(rng, shape(rng, 1, min_size=1))
    rows = rng.permutation(len(x))[: between(rng, 0, len(x))]
    index: Any = pick(rng, -1, slice(1, None), (..., 0), rows, mask(rng, x.shape))
    sample = Sample(x, index, values(rng, broadcastable(rng, np.shape(x[index]))))
    sample.edits_first_argument = True
    return sample


def gathering(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 1, min_size=1))
    along = dim(rng, x.ndim)
    sizes = [between(rng, 1, size) for size in x.shape]
    sizes[along] = between(rng, 0, 5)
    return Sample(x, along, ids(rng, x.shape[along], sizes))


def addition(rng: Rng) -> Sample:
    x = values(rng, shape(rng, 1, min_size=1))
    along, sizes = dim(rng, x.ndim), list(x.shape)
    sizes[along] = between(rng, 0, 5)
    return Sample(x, along, ids(rng, x.shape[along], [sizes[along]]), values(rng, sizes))


def choice(rng: Rng) -> Sample:
    a, b = broadcast_pair(rng).args
    return Sample(mask(rng, broadcastable(rng, np.broadcast_shapes(a.shape, np.shape(b)))), a, b)


def masking(rng: Rng) -> Sample:
    x = values(rng, shape(rng))
    return Sample(x, mask(rng, broadcastable(rng, x.shape)), pick(rng, 2.5, -math.inf))


# Losses


def _reduction_mode(rng: Rng) -> str:
    return pick(rng, "mean", "sum", "none")


def class_ids(rng: Rng) -> Sample:
    classes, places = between(rng, 2, 4), shape(rng, 0, 3, min_size=1)
    scores = values(rng, (*places[:1], classes, *places[1:]))
    target, ignored = ids(rng, classes, places), pick(rng, -100, -1, 0)
    target = np.where(rng.random(places) < 0.3, ignored, target)
    target.flat[0] = 1  # with every target ignored, the mean is NaN
    weight = pick(rng, None, Constant(positive(rng, (classes,))))
    return Sample(scores, target, weight, ignore_index=ignored, reduction=_reduction_mode(rng))


def smoothed_class_ids(rng: Rng) -> Sample:
    sample = class_ids(rng)
    return Sample(*sample.args, **sample.kwargs, label_smoothing=pick(rng, 0.0, 0.2))


def class_probabilities(rng: Rng) -> Sample:
    sample = smoothed_class_ids(rng)
    scores, _, weight = sample.args
    del sample.kwargs["ignore_index"]
    return Sample(scores, probabilities(rng, scores.shape), weight, **sample.kwargs)


def regression(rng: Rng) -> Sample:
    sizes = shape(rng, min_size=1)
    return Sample(values(rng, sizes), values(rng, sizes), reduction=_reduction_mode(rng))


def binary_probabilities(rng: Rng) -> Sample:
    sizes = shape(rng, min_size=1)
    p, target = probabilities(rng, sizes), probabilities(rng, sizes)
    weight = pick(rng, None, Constant(positive(rng, broadcastable(rng, sizes))))
    return Sample(p, target, weight, reduction=_reduction_mode(rng))


def binary_logits(rng: Rng) -> Sample:
    sample = binary_probabilities(rng)
    p, target, weight = sample.args
    pos_weight = pick(rng, None, Constant(positive(rng, p.shape[-1:])))
    return Sample(values(rng, p.shape), target, weight, pos_weight=pos_weight, **sample.kwargs)
