"""The stand-alone, self-checking Verilog testbench."""

from hwneuron.hdl.interface import Interface
from hwneuron.hdl.templates import render
from hwneuron.hdl.vectors import Vectors


def testbench_name(interface: Interface) -> str:
    return f"tb_{interface.top}"


def vectors_file(interface: Interface) -> str:
    return f"{interface.top}_vectors.hex"


def testbench_files(interface: Interface, vectors: Vectors) -> dict[str, str]:
    """The testbench that reads these vectors, by file name."""
    name = testbench_name(interface)
    text = render("testbench.v", name=name, interface=interface, vectors=vectors, file=vectors_file(interface))
    return {f"{name}.v": text}
