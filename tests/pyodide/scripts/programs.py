"""Runs each program that is named, as `tinygrad-nlp run` does."""

import sys

from tinygrad_nlp import compat

for name in sys.argv[1:]:
    sys.modules.pop("course", None)  # importing it sets the seed
    assert compat.run(name) == 0
