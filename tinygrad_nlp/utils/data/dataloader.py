"""The DataLoader. It takes indices from a sampler, looks up the examples, and batches them."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic

import numpy as np

from tinygrad_nlp.api.creation import tensor
from tinygrad_nlp.api.functions import stack
from tinygrad_nlp.engine import Tensor
from tinygrad_nlp.errors import ShapeError
from tinygrad_nlp.random import Generator, stream
from tinygrad_nlp.support.dtypes import float64
from tinygrad_nlp.utils.data.dataset import Example, IterableDataset
from tinygrad_nlp.utils.data.sampler import BatchSampler, RandomSampler, SequentialSampler


def default_collate(batch: Sequence[Any]) -> Any:
    """Combine a list of examples into one batch. This is the DataLoader's default `collate_fn`.

    Numbers, arrays and tensors are stacked along a new first dimension. Tuples and dicts are
    combined field by field. Strings stay as they are.
    """
    first = batch[0]
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, Mapping):
        return {key: default_collate([example[key] for example in batch]) for key in first}
    if isinstance(first, int | float | np.generic):
        has_floats = any(isinstance(x, float) for x in batch)  # float64 here, as in PyTorch
        return tensor(batch, dtype=float64 if has_floats else None)
    if not isinstance(first, Tensor | np.ndarray | Sequence):
        raise TypeError(f"cannot batch a {type(first).__name__}: pass a collate_fn")
    if len({len(e) if isinstance(e, Sequence) else e.shape for e in batch}) > 1:
        raise ShapeError("the examples of a batch differ in size: pass a collate_fn that pads them")
    if isinstance(first, Sequence):
        columns = [default_collate(column) for column in zip(*batch)]
        return first._make(columns) if hasattr(first, "_make") else columns
    return stack(list(batch)) if isinstance(first, Tensor) else tensor(np.stack(batch))


def _converted(example: Any) -> Any:
    """The example with its NumPy arrays converted to tensors."""
    if isinstance(example, Mapping):
        return {key: _converted(value) for key, value in example.items()}
    if isinstance(example, list | tuple):
        return getattr(example, "_make", list)(map(_converted, example))
    return tensor(example) if isinstance(example, np.ndarray | np.number) else example


def get_worker_info() -> None:
    """Always None, which means the main process. There are no worker processes here."""


class DataLoader(Generic[Example]):
    """Iterates over a data set in batches. One `for` loop over it is one epoch.

    Examples of shape (...) are stacked into a batch of shape (batch_size, ...). Tuples and dicts
    are stacked field by field. The last batch may be smaller, unless `drop_last=True` leaves it
    out. `shuffle=True` gives each epoch a new order.

    For texts of different lengths, pass a `collate_fn`. That function gets the list of examples,
    and returns the padded batch.

    >>> from tinygrad_nlp.utils.data import DataLoader
    >>> examples = [(torch.tensor([4, 7]), 0), (torch.tensor([5, 2]), 1), (torch.tensor([9, 3]), 1)]
    >>> for ids, labels in DataLoader(examples, batch_size=2):
    ...     print(ids.tolist(), labels)
    [[4, 7], [5, 2]] tensor([0, 1])
    [[9, 3]] tensor([1])
    """

    generator: Generator | None = None

    persistent_workers = False
    _has_workers_seed = False

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Sequence[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        *,
        generator: Generator | None = None,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
    ) -> None:
        """`batch_size=None` gives single examples. All loading happens in this process."""
        self.generator = generator
        self.num_workers = 0
        self.persistent_workers = persistent_workers
        self._streams = isinstance(dataset, IterableDataset)
        orders = [bool(shuffle), sampler is not None, batch_sampler is not None, self._streams]
        if sum(orders) > 1 or (batch_sampler is not None and (batch_size != 1 or drop_last)):
            raise ValueError(
                "only one of shuffle, sampler, batch_sampler and an IterableDataset can set the "
                "order, and a batch_sampler also replaces batch_size and drop_last"
            )
        if num_workers or pin_memory:
            warnings.warn(
                "tinygrad_nlp does not support num_workers or pin_memory: "
                "it loads the same batches in this process",
                stacklevel=2,
            )
        if self._streams:
            sampler = dataset
        elif sampler is None:
            sampler = (
                RandomSampler(dataset, generator=generator)
                if shuffle
                else SequentialSampler(dataset)
            )
        assert sampler is not None
        self.dataset = dataset
        self.sampler = sampler
        self.collate_fn: Callable[[Any], Any] = collate_fn or (
            default_collate if batch_size is not None else _converted
        )
        self.batch_size = batch_size if batch_sampler is None else None
        self.drop_last = drop_last
        self.batch_sampler: Any = batch_sampler
        if batch_sampler is None and batch_size is not None:
            self.batch_sampler = BatchSampler(sampler, batch_size, drop_last)

    def __iter__(self) -> Iterator[Any]:
        if not self._has_workers_seed:
            stream(self.generator).branch()  # PyTorch draws a seed for workers, even with none
            self._has_workers_seed = stream(self.generator).is_pytorchs and self.persistent_workers
        if self.batch_sampler is None:
            return (self.collate_fn(x if self._streams else self.dataset[x]) for x in self.sampler)
        return self._batches()

    def _batches(self) -> Iterator[Any]:
        for batch in self.batch_sampler:
            yield self.collate_fn(batch if self._streams else [self.dataset[at] for at in batch])

    def __len__(self) -> int:
        counted: Any = self.sampler if self.batch_sampler is None else self.batch_sampler
        return len(counted)
