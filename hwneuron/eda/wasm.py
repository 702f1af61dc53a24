"""Yosys and nextpnr, from their WebAssembly builds on PyPI."""

import logging
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hwneuron.eda.programs import last_lines, run, scratch
from hwneuron.errors import ToolError
from hwneuron.locks import lock

_LOG = logging.getLogger(__name__)


def run_yosys(script: str, folder: Path) -> subprocess.CompletedProcess[str]:
    return run_tool("yosys", ["-q", "-p", script], folder)


def run_tool(tool: str, arguments: Sequence[str], folder: Path) -> subprocess.CompletedProcess[str]:
    """Paths in the arguments must be relative: these builds have a private /tmp, where writes vanish."""
    _warm_up(tool)
    return run([*_command(tool), *arguments], folder)


def _command(tool: str) -> list[str]:
    name = tool.replace("-", "_")
    return [sys.executable, "-P", "-c", f"import sys, yowasp_{name} as tool; sys.exit(tool.run_{name}(sys.argv[1:]))"]


@cache
def _warm_up(tool: str) -> None:
    """Have the tool compile itself, one process at a time: it writes its cache without a lock."""
    with lock(tool), scratch({}) as folder:
        with subprocess.Popen(
            [*_command(tool), "-V"], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            lines = []
            for line in process.stdout or ():
                lines.append(line)
                if line.startswith("Preparing"):
                    _LOG.warning("Compiling %s for this machine. This happens once, and can take a minute.", tool)
        if process.returncode:
            output = last_lines(subprocess.CompletedProcess(tool, process.returncode, "".join(lines)))
            raise ToolError(f"{tool} does not start. Reinstall yowasp-{tool} with pip. It said:\n{output}")
