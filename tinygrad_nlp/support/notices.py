"""Telling the user, once, that something works differently here than in PyTorch."""

import functools
import logging


@functools.cache
def say_once(message: str) -> None:
    """It is logged, since course code often switches all warnings off."""
    logging.getLogger(__name__).warning(message)
