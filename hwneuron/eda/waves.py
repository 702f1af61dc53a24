"""Waveforms as a VCD file, for the simulators that run inside Python."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from vcd import VCDWriter

from hwneuron.fixed import Integers


def write_vcd(path: Path, top: str, widths: Mapping[str, int], values: Mapping[str, Integers]) -> None:
    """One nanosecond a vector."""
    with path.open("w", encoding="utf-8") as file, VCDWriter(file, timescale="1 ns", date="") as writer:
        wires = [writer.register_var(top, name, "wire", size=widths[name]) for name in values]
        columns = [np.asarray(codes, dtype=object) % (1 << widths[name]) for name, codes in values.items()]
        time = 0
        for time, row in enumerate(zip(*columns, strict=True)):
            for wire, value in zip(wires, row, strict=True):
                writer.change(wire, time, value)
        writer.flush(time + 1)
