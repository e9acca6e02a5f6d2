"""`torch.accelerator`, which behaves as in PyTorch on a machine without an accelerator."""

from tinygrad_nlp.compat.cuda import device_count, is_available

__all__ = ["current_accelerator", "device_count", "is_available"]


def current_accelerator(check_available: bool = False) -> None:
    """None, since only the CPU is used."""
