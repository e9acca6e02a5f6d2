"""`torch.accelerator`, as PyTorch has it on a machine with none."""

from tinygrad_nlp.compat.cuda import device_count, is_available

__all__ = ["current_accelerator", "device_count", "is_available"]


def current_accelerator(check_available: bool = False) -> None:
    """None, since only the CPU is used."""
