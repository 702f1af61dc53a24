"""Running a command: exit statuses, and errors as text or JSON."""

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
        message, status, details = str(error), error.exit_status, error.details()
    except typer.TyperException as error:
        message, status = _usage_message(error.format_message(), arguments), 2
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)
    except OSError as error:
        message, status = f"{error.strerror}{f': {error.filename}' if error.filename else ''}.", 2
    except MemoryError:
        message, status = "the memory ran out. Free some, or try a smaller job.", 2
    print(f"error: {message}", file=sys.stderr)
    if "--json" in arguments:
        print(json.dumps({"ok": False, "message": message, "exit_status": status, **details}))
    sys.exit(status)


def _usage_message(problem: str, arguments: Sequence[str]) -> str:
    problem += "." * (not problem.endswith((".", "?", ")")))
    if any(re.match(r"-(?!-).*\bx\b", word) for word in arguments):
        return f'{problem} Put brackets round an expression that begins with a minus: "(-x^2)".'
    return f"{problem} See `hwneuron --help`."
