"""A worker starts afresh, but with its parent's sys.path. There `import torch` finds this."""

import sys

from tinygrad_nlp.compat import install

del sys.modules["torch"]
install()
