"""Keeping the memory that one training step frees for the next step to use.

The backward pass frees a whole graph at once. Linux's C library then returns that memory to the
system, and the next forward pass requests it again, one page at a time. This can take a third of
the time of a transformer's training step.
"""

import ctypes
import functools
import os
import sys

# The numbers of these settings in glibc's malloc.h.
TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3

USER_SETTINGS = "MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_", "GLIBC_TUNABLES"


@functools.cache
def keep_freed_memory() -> None:
    """Keep up to 256 MB, for arrays up to 32 MB. Settings that the user has made are left alone."""
    if sys.platform == "linux" and not any(name in os.environ for name in USER_SETTINGS):
        mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
        if mallopt and mallopt(MMAP_THRESHOLD, 32 * 2**20):
            mallopt(TRIM_THRESHOLD, 256 * 2**20)
