"""The programs that read the emitted HDL: simulators, Yosys and nextpnr."""

from hwneuron.eda.cosimulate import SIMULATORS, cosimulate, simulator
from hwneuron.eda.mismatch import MismatchError
from hwneuron.eda.module import Module
from hwneuron.eda.synthesis import Synthesis

__all__ = ["SIMULATORS", "MismatchError", "Module", "Synthesis", "cosimulate", "simulator"]
