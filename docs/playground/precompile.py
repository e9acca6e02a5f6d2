"""Write bytecode for the modules that a run and a grading import. precompile.mjs runs this.

Without it, most of the page's start would go into compiling them. Other modules stay as source.
"""

import importlib
import py_compile
import sys

sys.dont_write_bytecode = True
importlib.invalidate_caches()
for name in ("bridge", "tinygrad_nlp.exercises", "numpy.random", "argparse", "pkgutil"):
    importlib.import_module(name)
importlib.import_module("tinygrad_nlp.compat").install()

# A file's date is lost on its way into the page, so the bytecode must not depend on it.
ALWAYS_VALID = py_compile.PycInvalidationMode.UNCHECKED_HASH

for file in {str(getattr(module, "__file__", "")) for module in list(sys.modules.values())}:
    _, is_standard, inside = file.partition(".zip/")
    if is_standard:  # in a zip, Python looks for bytecode beside the source
        source = f"/standard/{inside}"
        py_compile.compile(source, f"{source}c", file, True, invalidation_mode=ALWAYS_VALID)
    elif "/site-packages/" in file and file.endswith(".py"):
        py_compile.compile(file, doraise=True, invalidation_mode=ALWAYS_VALID)
