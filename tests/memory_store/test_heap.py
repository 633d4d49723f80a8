import platform
import subprocess
import sys

import pytest


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is trimmed")
def test_memory_that_was_freed_around_what_is_still_used_goes_back_to_the_system():
    program = """if True:
        import time, psutil
        from nca.memory_store import heap

        def megabytes():
            return psutil.Process().memory_info().rss // 1_000_000

        before = megabytes()
        still_used = [b"x" * 50_000 for _ in range(1000)][99::100]
        assert megabytes() > before + 40
        heap.TRIM_SECONDS = 0.01
        heap.keep_trimming()
        while megabytes() > before + 10:
            time.sleep(0.01)
    """
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
