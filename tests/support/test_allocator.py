import os
import platform
import subprocess
import sys

import pytest

PAGES = 10_000
PROGRAM = f"""
import resource, sys, numpy, tinygrad_nlp as torch
if sys.argv[1] == "train":
    torch.optim.SGD([torch.ones(1)])
for _ in range(2):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    graph = [numpy.ones(100 * resource.getpagesize(), "B") for _ in range({PAGES} // 100)]
    del graph
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's: use Linux")
def test_training_keeps_freed_memory_but_neither_an_import_nor_against_the_users_setting():
    def fresh_pages(action, **settings):
        plain = {k: v for k, v in os.environ.items() if not k.startswith(("MALLOC_", "GLIBC_"))}
        return int(
            subprocess.check_output([sys.executable, "-c", PROGRAM, action], env=plain | settings)
        )

    in_training = fresh_pages("train")
    assert in_training < fresh_pages("import") / 10
    assert in_training < fresh_pages("train", MALLOC_TRIM_THRESHOLD_="0") / 10
