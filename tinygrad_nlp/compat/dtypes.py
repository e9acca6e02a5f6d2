"""The changes that `install` makes to the dtypes, which are NumPy's own objects."""

import gc
import sys

import numpy as np

from tinygrad_nlp.support.dtypes import bfloat16, float32


def adapt_dtypes() -> None:
    """Use float32 in place of bfloat16, and give every dtype the attribute `is_floating_point`."""
    bfloat16.stand_in = float32
    # NumPy's dtype allows neither a subclass nor setattr, so this writes into the class's own dict.
    (attributes,) = gc.get_referents(vars(np.dtype))
    attributes["is_floating_point"] = property(lambda dtype: dtype.kind == "f")
    # Python may remember that the name was missing. The function's name changed in Python 3.13.
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
