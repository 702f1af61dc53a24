"""What the commands share. Each imports what it needs when it runs, so that --help is instant."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from hwneuron.errors import InputError

INTERRUPTED = 130  # as a shell reports Ctrl-C

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else, on standard output.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="A design folder.")]
Simulator = Annotated[str, Option("--sim", metavar="NAME", help="builtin, icarus, verilator, ghdl or myhdl.")]
Target = Annotated[str | None, Option(metavar="T", help="The FPGA family: ice40, ecp5 or xilinx.")]
Device = Annotated[str | None, Option(metavar="D", help="The part, such as hx8k or up5k; see `hwneuron list`.")]
Label = Annotated[str | None, Option(metavar="COLUMN", help="The column of labels: its heading, or its number from 0.")]
DropMissing = Annotated[bool, Option("--drop-missing", help="Leave out the rows that have missing cells, such as ?.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Use at most N workers.  [default: one for each core]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on the Dask cluster with this scheduler.")]


def _print_version(asked: bool) -> None:
    if asked:
        from hwneuron import __version__

        print(f"hwneuron {__version__}")
        raise typer.Exit


@app.callback()
def hwneuron(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """From a neuron's maths to verified FPGA RTL.

    Try: hwneuron build sigmoid --in s12f8 --out u12f12
    """


def read_settings(settings: list[str]) -> dict[str, str]:
    parameters = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, such as rho=0.5, not {setting!r}.")
        parameters[name.strip()] = value
    return parameters


def show(as_json: bool, data: dict[str, Any], text: str) -> None:
    # A value too wide for a float is a Decimal, and goes out as a string with every digit.
    print(json.dumps({"ok": True, **data}, default=str) if as_json else text)
