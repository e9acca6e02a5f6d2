"""Data set classes, and `random_split`. A data set has a length, and an example at each index."""

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from tinygrad_nlp.api.creation import randperm
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.random import Generator

Example = TypeVar("Example", covariant=True)


class Dataset(Generic[Example]):
    """The base class of data sets. A subclass defines `__getitem__` and `__len__`.

    >>> class NextWord(torch.utils.data.Dataset):
    ...     def __init__(self, words):
    ...         self.words = words
    ...
    ...     def __len__(self):
    ...         return len(self.words) - 1
    ...
    ...     def __getitem__(self, index):
    ...         return self.words[index], self.words[index + 1]
    >>> pairs = NextWord(["the", "cat", "sat"])
    >>> len(pairs), pairs[1]
    (2, ('cat', 'sat'))
    """

    def __getitem__(self, index: Any) -> Example:
        raise NotImplementedError(f"{type(self).__name__} has no __getitem__ method")

    def __add__(self, other: "Dataset[Example]") -> "ConcatDataset[Example]":
        return ConcatDataset([self, other])


class IterableDataset(Dataset[Example]):
    """A data set that is read in order, such as a stream. A subclass defines `__iter__`."""

    def __iter__(self) -> Iterator[Example]:
        raise NotImplementedError(f"{type(self).__name__} has no __iter__ method")


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """A data set of tensors of equal length. Example i is a tuple with row i of each tensor.

    >>> ids = torch.tensor([[4, 7], [5, 2], [9, 3]])
    >>> labels = torch.tensor([0, 1, 1])
    >>> torch.utils.data.TensorDataset(ids, labels)[1]
    (tensor([5, 2]), tensor(1))
    """

    def __init__(self, *tensors: Tensor) -> None:
        if len({len(tensor) for tensor in tensors}) != 1:
            raise ShapeError(f"TensorDataset needs equal lengths, got {[t.shape for t in tensors]}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class ConcatDataset(Dataset[Example]):
    """Several data sets as one: all examples of the first, then those of the second, and so on."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets: list[Dataset[Example]] = list(datasets)
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))  # type: ignore[arg-type]

    def __getitem__(self, index: Any) -> Example:
        at = range(len(self))[index]
        part = bisect.bisect_right(self.cumulative_sizes, at)
        return self.datasets[part][at - [0, *self.cumulative_sizes][part]]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class Subset(Dataset[Example]):
    """The examples of `dataset` at `indices`, in that order. Nothing is copied."""

    def __init__(self, dataset: Dataset[Example], indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, index: Any) -> Example:
        return self.dataset[self.indices[index]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(
    dataset: Any, lengths: Sequence[float], generator: Generator | None = None
) -> list[Subset[Any]]:
    """Split a data set at random into parts, such as a training set and a validation set.

    No example is in two parts. `lengths` are numbers of examples, or fractions that add up to 1. To
    get the same split every time, pass `generator=torch.Generator().manual_seed(0)`.

    >>> train, validation = torch.utils.data.random_split(range(10), [0.8, 0.2])
    >>> len(train), len(validation)
    (8, 2)
    """
    total = len(dataset)
    sizes = [int(length) for length in lengths]
    if math.isclose(sum(lengths), 1):
        sizes = [math.floor(total * share) for share in lengths]
        sizes = [size + (part < total - sum(sizes)) for part, size in enumerate(sizes)]
    if sum(sizes) != total or min(sizes) < 0:
        raise ValueError(
            f"the lengths {list(lengths)} must add up to 1, or to the data set's size, {total}"
        )
    order = iter(randperm(total, generator=generator).tolist())
    return [Subset(dataset, list(itertools.islice(order, size))) for size in sizes]
