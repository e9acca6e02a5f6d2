import os
import platform
import subprocess
import sys

import pytest

PAGES = 10_000
PROGRAM = f"""
import resource, numpy, tinygrad_nlp
for _ in range(2):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    graph = [numpy.ones(100 * resource.getpagesize(), "B") for _ in range({PAGES} // 100)]
    del graph
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_freed_memory_is_used_again_unless_the_user_has_set_otherwise():
    def fresh_pages(**settings):
        plain = {k: v for k, v in os.environ.items() if not k.startswith(("MALLOC_", "GLIBC_"))}
        return int(subprocess.check_output([sys.executable, "-c", PROGRAM], env=plain | settings))

    assert fresh_pages() < fresh_pages(MALLOC_TRIM_THRESHOLD_="0") / 10
