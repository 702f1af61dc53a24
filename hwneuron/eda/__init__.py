"""The programs that read the emitted HDL: simulators and Yosys."""

from hwneuron.eda.cosimulate import SIMULATORS, cosimulate, simulator
from hwneuron.eda.mismatch import MismatchError
from hwneuron.eda.module import Module

__all__ = ["SIMULATORS", "MismatchError", "Module", "cosimulate", "simulator"]
