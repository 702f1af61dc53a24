"""Choosing the vectors for a co-simulation, and the record of one that passed."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hwneuron.circuit import Circuit, evaluate
from hwneuron.eda.cosimulate import Simulator
from hwneuron.errors import InputError
from hwneuron.fixed import Range
from hwneuron.fixed.sampling import spread
from hwneuron.hdl import Interface, Vectors

MAX_VECTORS = 1 << 24
# For the stand-alone testbench, and for a run that writes waveforms.
STORED_VECTORS = 1 << 16


@dataclass(frozen=True)
class Verification:
    simulator: str
    vectors: int
    exhaustive: bool
    reads_verilog: bool
    sha256: str  # of the HDL that it speaks for


def fingerprint(sources: Mapping[str, str]) -> str:
    return hashlib.sha256("".join(sources.values()).encode(errors="surrogateescape")).hexdigest()


def vector_count(codes: Range, simulator: Simulator, asked: int | None, waves: bool) -> int:
    if asked is not None:
        if not isinstance(asked, int | np.integer) or not 1 <= asked <= MAX_VECTORS:
            raise InputError(f"the number of vectors must be a whole number from 1 to {MAX_VECTORS:,}, not {asked}.")
        return min(int(asked), codes.size)
    count = codes.size if codes.width <= simulator.exhaustive_bits else simulator.samples
    return min(count, STORED_VECTORS) if waves else count


def make_vectors(circuit: Circuit, interface: Interface, edges: Sequence[int], count: int) -> Vectors:
    """Every input in ascending order if `count` allows, with the emulator's outputs."""
    (field,) = interface.inputs
    # The last input stays on until its result is out.
    inputs = {field.name: np.pad(spread(field.format.codes, edges, count), (0, interface.latency), mode="edge")}
    return Vectors(inputs | evaluate(circuit, inputs))
