"""`torch.distributed` and `nn.parallel`. Scripts can import them, but training uses one process."""

import enum
import math
from collections.abc import Iterator, Sized
from typing import Any, NoReturn

from tinygrad_nlp.api.creation import randperm
from tinygrad_nlp.nn import DataParallel, Module
from tinygrad_nlp.random import Generator
from tinygrad_nlp.utils.data import Sampler

__all__ = [
    "DataParallel", "DistributedDataParallel", "DistributedSampler", "ReduceOp", "is_available",
    "is_initialized", "init_process_group", "destroy_process_group", "get_rank", "get_world_size",
    "barrier", "all_reduce", "all_gather", "broadcast", "reduce",
]  # fmt: skip


class ReduceOp(enum.Enum):
    """The ways to combine the tensors of several processes. Scripts only need the names here."""

    SUM = enum.auto()
    AVG = enum.auto()
    PRODUCT = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()


def is_available() -> bool:
    """Always False, since training runs in one process."""
    return False


is_initialized = is_available


def init_process_group(*args: Any, **kwargs: Any) -> NoReturn:
    """Raises an error, since training in several processes is not supported."""
    raise RuntimeError(
        "training in several processes is not supported by tinygrad_nlp: "
        "run the script in one process"
    )


destroy_process_group = get_rank = get_world_size = barrier = init_process_group
all_reduce = all_gather = broadcast = reduce = init_process_group


class DistributedDataParallel(Module):
    """It can be imported, but creating one raises an error, because training uses one process."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        init_process_group()


class DistributedSampler(Sampler[int]):
    """The indices of one worker's part of a data set. You must pass `num_replicas` and `rank`."""

    def __init__(
        self,
        dataset: Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        if num_replicas is None or rank is None:
            init_process_group()
        self.dataset = dataset
        self.num_replicas = num_replicas
        self.rank = rank
        self.shuffle = shuffle
        self.seed = seed
        self.drop_last = drop_last
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        """Call it before each epoch, or every epoch is shuffled into the same order."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[int]:
        size = len(self.dataset)
        generator = Generator().manual_seed(self.seed + self.epoch)
        order = randperm(size, generator=generator).tolist() if self.shuffle else range(size)
        return (order[(self.rank + n * self.num_replicas) % size] for n in range(len(self)))

    def __len__(self) -> int:
        return (math.floor if self.drop_last else math.ceil)(len(self.dataset) / self.num_replicas)
