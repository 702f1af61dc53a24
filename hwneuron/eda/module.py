"""What a simulator is given."""

from collections.abc import Mapping
from dataclasses import dataclass

from hwneuron.circuit import Circuit
from hwneuron.hdl import Interface


@dataclass(frozen=True)
class Module:
    interface: Interface
    verilog: Mapping[str, str]  # text by file name
    circuit: Circuit  # read only by MyHDL's simulator, which cannot read Verilog
