"""A child process that was started after `install` finds this file when it imports `torch`."""

import sys

try:
    from tinygrad_nlp.compat import install
except ImportError as error:
    raise ImportError(
        f"The program that started this one uses tinygrad_nlp as torch, but {sys.executable} "
        "cannot import it. Install it there. In a notebook, you can also write "
        "`!{sys.executable} train.py` to use the notebook's own Python."
    ) from error

del sys.modules["torch"]
install()
