"""What a layer does for the stepper, while `explain.recording` takes a pass down."""

from tinygrad_nlp.engine.grad_mode import mode


def is_recorded() -> bool:
    """If so, a layer takes its textbook form: a fused op would hide its steps."""
    return mode.observer is not None and mode.grad_enabled and mode.observer.is_recording()


def begin_part(name: str) -> None:
    """Put a name such as "step3" before the names of the tensors that the caller makes next.

    It lasts until the caller begins another part, or returns. "" is no part.
    """
    if mode.observer and mode.grad_enabled:
        mode.observer.part_began(name)
