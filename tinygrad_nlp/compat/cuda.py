"""`torch.cuda`, which behaves as in PyTorch on a machine without a GPU."""

from tinygrad_nlp.support.devices import check_device

__all__ = [
    "device_count", "empty_cache", "is_available", "manual_seed", "manual_seed_all",
    "is_bf16_supported", "memory_allocated", "max_memory_allocated",
    "current_device", "get_device_name", "set_device", "synchronize",
    "BoolTensor", "ByteTensor", "DoubleTensor", "FloatTensor", "HalfTensor", "IntTensor",
    "LongTensor",
]  # fmt: skip


def is_available() -> bool:
    """Always False, since only the CPU is used."""
    return False


def device_count() -> int:
    """The number of GPUs, which is always 0."""
    return 0


def manual_seed(seed: int) -> None:
    """Does nothing, because there is no GPU to seed."""


manual_seed_all = manual_seed


def empty_cache() -> None:
    """Does nothing, because there is no GPU memory to free."""


def is_bf16_supported() -> bool:
    """Always False, since there is no GPU."""
    return False


def memory_allocated(device: object = None) -> int:
    """The bytes in use on a GPU, which is always 0."""
    return 0


max_memory_allocated = memory_allocated


def synchronize(*args: object, device: object = None) -> None:
    """Raises an error, since it needs a GPU."""
    check_device("cuda")


current_device = get_device_name = set_device = synchronize


class FloatTensor:
    """A tensor type for a GPU. Old scripts can name it, but creating one raises an error."""

    def __init__(self, *data_or_sizes: object) -> None:
        raise TypeError("tinygrad_nlp runs on the CPU only: leave out the .cuda of this type")


BoolTensor = ByteTensor = DoubleTensor = HalfTensor = IntTensor = LongTensor = FloatTensor
