"""`torch.cuda`, as PyTorch has it on a machine with no GPU."""

__all__ = ["device_count", "empty_cache", "is_available", "manual_seed", "manual_seed_all"]


def is_available() -> bool:
    return False


def device_count() -> int:
    return 0


def manual_seed(seed: int) -> None:
    """It seeds the GPUs, and there are none."""


manual_seed_all = manual_seed


def empty_cache() -> None:
    """It frees the GPUs' memory, and there is none."""
