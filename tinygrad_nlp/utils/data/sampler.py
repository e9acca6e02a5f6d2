"""Samplers, which choose the order in which a DataLoader reads the examples."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from tinygrad_nlp.api.creation import as_tensor, randint, randperm
from tinygrad_nlp.random import Generator, stream
from tinygrad_nlp.support.dtypes import float64

Index = TypeVar("Index", covariant=True)


class Sampler(Generic[Index]):
    """The base class of samplers, which give the indices of the examples for a DataLoader.

    A subclass defines `__iter__`, and usually `__len__`.
    """

    def __init__(self, data_source: Sized | None = None) -> None:
        """`data_source` is not used. It is accepted because older subclasses pass it."""

    def __iter__(self) -> Iterator[Index]:
        raise NotImplementedError(f"{type(self).__name__} has no __iter__ method")


@dataclass(eq=False)
class SequentialSampler(Sampler[int]):
    """The indices 0, 1, 2, ... of a data set, in order."""

    data_source: Sized

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


@dataclass(eq=False)
class RandomSampler(Sampler[int]):
    """A data set's indices, in a new random order each time.

    With `replacement=True`, an index may be drawn more than once.
    """

    data_source: Sized
    replacement: bool = False
    num_samples: int | None = None
    generator: Generator | None = None

    def __iter__(self) -> Iterator[int]:
        size = len(self.data_source)
        if not size:
            raise ValueError("there is nothing to sample: the data set is empty")
        generator = self.generator or stream().branch()
        if self.replacement:  # in chunks, because some programs ask for billions of samples
            chunk = 32 if stream(generator).is_pytorchs else 2**20
            for done in range(0, len(self), chunk):
                count = min(chunk, len(self) - done)
                yield from randint(size, (count,), generator=generator).tolist()
            return
        # PyTorch ends with one more shuffle, even if it needs none of it.
        for done in range(0, len(self) + stream(generator).is_pytorchs, size):
            yield from randperm(size, generator=generator).tolist()[: len(self) - done]

    def __len__(self) -> int:
        return len(self.data_source) if self.num_samples is None else self.num_samples


@dataclass(eq=False)
class SubsetRandomSampler(Sampler[int]):
    """The given `indices`, in a new random order each time."""

    indices: Sequence[int]
    generator: Generator | None = None

    def __iter__(self) -> Iterator[int]:
        return (self.indices[at] for at in randperm(len(self), generator=self.generator).tolist())

    def __len__(self) -> int:
        return len(self.indices)


@dataclass(eq=False)
class WeightedRandomSampler(Sampler[int]):
    """`num_samples` random indices. Index i is drawn in proportion to `weights[i]`."""

    weights: Any
    num_samples: int
    replacement: bool = True
    generator: Generator | None = None

    def __iter__(self) -> Iterator[int]:
        weights = as_tensor(self.weights, float64)
        drawn = weights.multinomial(len(self), self.replacement, generator=self.generator)
        return map(int, drawn.array)

    def __len__(self) -> int:
        return self.num_samples


@dataclass(eq=False)
class BatchSampler(Sampler[list[Any]]):
    """Groups another sampler's indices into lists of `batch_size`.

    With `drop_last=True`, a shorter last list is left out.
    """

    sampler: Iterable[Any]
    batch_size: int
    drop_last: bool

    def __post_init__(self) -> None:
        if not isinstance(self.batch_size, int) or self.batch_size < 1:
            raise ValueError(f"batch_size must be a whole number above 0, got {self.batch_size!r}")

    def __iter__(self) -> Iterator[list[Any]]:
        indices = iter(self.sampler)
        while batch := list(itertools.islice(indices, self.batch_size)):
            if len(batch) == self.batch_size or not self.drop_last:
                yield batch

    def __len__(self) -> int:
        batches = len(self.sampler) / self.batch_size  # type: ignore[arg-type]
        return math.floor(batches) if self.drop_last else math.ceil(batches)
