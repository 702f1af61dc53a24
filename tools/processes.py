"""The time and the memory of a whole process."""

import os
import subprocess
import sys
import tempfile
import time


def python(*words: str, folder: str | None = None) -> tuple[bytes, float, int]:
    """What it printed, its seconds, and its peak in MB. A failure ends the benchmark."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen([sys.executable, *words], cwd=folder, stdout=output).pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        printed = output.read()
    if status:
        raise SystemExit(f"{' '.join(words)} failed. {printed.decode()}")
    return printed, seconds, usage.ru_maxrss // 1024
