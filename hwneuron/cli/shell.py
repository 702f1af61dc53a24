"""Running a command: exit statuses, and errors as text or JSON."""

import errno
import io
import json
import logging
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import typer

from hwneuron.cli import build, folder, listing, sweep, train  # noqa: F401 - each adds its commands
from hwneuron.cli.app import INTERRUPTED, app
from hwneuron.errors import HwneuronError


def main(given: Sequence[str] | None = None) -> NoReturn:
    arguments = sys.argv[1:] if given is None else list(given)
    if given is None:  # as a program of its own, it tidies up after `kill` as after Ctrl-C
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # With `python -u`, the rest of a write that a full disk cuts short would be lost with no error.
        if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
            sys.stdout = io.TextIOWrapper(io.BufferedWriter(sys.stdout.buffer), sys.stdout.encoding)
    logging.basicConfig(format="%(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may have letters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    details: dict[str, object] = {}
    try:
        status = app(arguments or ["--help"], prog_name="hwneuron", standalone_mode=False)
        sys.stdout.flush()
        if status != INTERRUPTED:
            sys.exit(status or 0)
        message = "interrupted."
    except HwneuronError as error:
        message, status, details = _with_remedy(str(error), error), error.exit_status, error.details()
    except typer.TyperException as error:
        message, status = _usage_message(error.format_message(), arguments), 2
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        _abandon_output()
        sys.exit(0)
    except OSError as error:
        cause = f"{error.strerror}: {error.filename}" if error.filename else error.strerror or error
        message, status = _with_remedy(f"{cause}.", error), 2
    except MemoryError:
        message, status = "the memory ran out. Free some, or try a smaller job.", 2
    print(f"error: {message}", file=sys.stderr)
    try:
        if "--json" in arguments:
            print(json.dumps({"ok": False, "message": message, "exit_status": status, **details}))
        sys.stdout.flush()
    except OSError:
        _abandon_output()
    sys.exit(status)


def _abandon_output() -> None:
    """Otherwise Python would try to flush it again at exit, and print a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _with_remedy(message: str, error: BaseException | None) -> str:
    """A limit on the size of files can stop any write, in any command."""
    while error is not None:
        if isinstance(error, OSError) and error.errno == errno.EFBIG:
            return f"{message} Raise the limit of `ulimit -f`."
        error = error.__context__
    return message


def _usage_message(problem: str, arguments: Sequence[str]) -> str:
    problem += "." * (not problem.endswith((".", "?", ")")))
    if any(re.match(r"-(?!-).*\bx\b", word) for word in arguments):
        return f'{problem} Put brackets round an expression that begins with a minus: "(-x^2)".'
    return f"{problem} See `hwneuron --help`."
