"""What converting a circuit to Verilog and to VHDL have in common."""

import re
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import myhdl

from hwneuron.hdl.blocks import Process, block
from hwneuron.hdl.lowering import Lowering, instantiate
from hwneuron.hdl.names import printable
from hwneuron.hdl.sized import Wire


class _Top(myhdl.HdlClass):
    # A method of an HdlClass is the one kind of block whose ports need not be spelled out in its source.
    def __init__(self, lowering: Lowering) -> None:
        self.lowering = lowering

    @block
    def hdl(self, *ports: Wire) -> Process:
        return instantiate(self.lowering)


def convert(converter: Any, name: str, ports: Mapping[str, Wire], lowering: Lowering, **settings: object) -> str:
    """The text from one of MyHDL's converters. The settings must leave it one file to write."""
    top = _Top(lowering).hdl(*ports.values())
    # MyHDL deletes "self_" from each name, in one pass. A port must keep it, so it gets one more to lose.
    top.sigdict = {port.replace("self_", "selself_f_"): wire for port, wire in ports.items()} | lowering.signals
    before = {key: getattr(converter, key) for key in converter.__slots__ if key != "portmap"}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        # An input that the function ignores is no fault.
        warnings.filterwarnings("ignore", r"Port is not used|Signal is driven but not read: \w+_bit", UserWarning)
        try:
            # The converter is shared with the user's own code: start from its defaults, and put it back.
            type(converter).__init__(converter)
            for key, value in {"name": name, "directory": folder, "no_myhdl_header": True, **settings}.items():
                setattr(converter, key, value)
            converter(top)
        finally:
            for key, value in before.items():
                setattr(converter, key, value)
        (written,) = Path(folder).iterdir()
        return written.read_text(encoding="ascii")


def sorted_lists(text: str, opening: str) -> str:
    """Fix the order of the sensitivity lists that follow `opening`, which depends on Python's hash seed."""
    return re.sub(rf"(?<={opening}\()[^()]*(?=\))", lambda found: ", ".join(sorted(found[0].split(", "))), text)


def comment(mark: str, lines: Iterable[str]) -> str:
    return "".join(f"{mark} {printable(line)}".rstrip() + "\n" for line in lines)
