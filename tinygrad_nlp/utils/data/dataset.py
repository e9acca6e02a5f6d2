"""A data set is anything with a length and an example at each index."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

from tinygrad_nlp.api.creation import randperm
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.random import Generator

Example = TypeVar("Example", covariant=True)


class Dataset(Generic[Example]):
    """Subclasses give `__getitem__` and `__len__`."""

    def __getitem__(self, index: Any) -> Example:
        raise NotImplementedError(f"{type(self).__name__} has no __getitem__ method")


class IterableDataset(Dataset[Example]):
    """Subclasses give `__iter__`, for examples that only come in order."""

    def __iter__(self) -> Iterator[Example]:
        raise NotImplementedError(f"{type(self).__name__} has no __iter__ method")


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Example i is row i of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        if len({len(tensor) for tensor in tensors}) != 1:
            raise ShapeError(f"TensorDataset needs equal lengths, got {[t.shape for t in tensors]}")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class Subset(Dataset[Example]):
    def __init__(self, dataset: Dataset[Example], indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, index: Any) -> Example:
        return self.dataset[self.indices[index]]

    def __len__(self) -> int:
        return len(self.indices)


def random_split(
    dataset: Any, lengths: Sequence[float], generator: Generator | None = None
) -> list[Subset[Any]]:
    """Disjoint parts. `lengths` are numbers of examples, or shares that add up to 1."""
    total = len(dataset)
    sizes = [int(length) for length in lengths]
    if math.isclose(sum(lengths), 1):
        sizes = [math.floor(total * share) for share in lengths]
        sizes = [size + (part < total - sum(sizes)) for part, size in enumerate(sizes)]
    if sum(sizes) != total or min(sizes) < 0:
        raise ValueError(
            f"the lengths {list(lengths)} must add up to 1, or to the data set's {total}"
        )
    order = iter(randperm(total, generator=generator).tolist())
    return [Subset(dataset, list(itertools.islice(order, size))) for size in sizes]
