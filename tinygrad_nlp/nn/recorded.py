"""Helpers with which a layer shows its steps while `explain.recording` records a forward pass."""

from tinygrad_nlp.engine.grad_mode import mode


def is_recorded() -> bool:
    """Whether a pass is being recorded. A layer then avoids fused ops, which hide their steps."""
    return mode.observer is not None and mode.grad_enabled and mode.observer.is_recording()


def begin_part(name: str) -> None:
    """Put a prefix such as "step3" before the names of the tensors that the caller creates next.

    The prefix lasts until the caller begins another part, or returns. "" means no prefix.
    """
    if mode.observer and mode.grad_enabled:
        mode.observer.part_began(name)
