import json

import numpy as np
import pytest

from hwneuron.circuit import Builder, evaluate
from hwneuron.circuit.fabric import FABRICS
from hwneuron.circuit.parts import kept
from hwneuron.circuit.rams import estimate_rams, fit_roms
from hwneuron.eda.programs import scratch
from hwneuron.eda.wasm import run_yosys
from hwneuron.fixed import Format, Range
from hwneuron.hdl import Field, Interface
from hwneuron.hdl.verilog import to_verilog

ICE40 = FABRICS["ice40"]


def check_rom(depth, width, kind):
    rng, builder, index = np.random.default_rng(depth), Builder(), Format.holding(Range(0, depth - 1), 0)
    values = rng.integers(-(1 << width - 1), 1 << width - 1, depth) & ~2  # one bit is constant
    address = builder.input("x", index.codes).clamp(Range(0, depth - 1))
    entry = address.lookup(values.tolist())
    held = {
        "rom": kept(entry),
        "register": entry.delayed(),
        "enable": kept(entry, address.equals(0) | address.equals(0) ^ 1),
    }
    circuit = fit_roms(builder.finish(y=held[kind]), ICE40)
    assert evaluate(circuit, {"x": np.arange(depth + 1) % depth})["y"][1:].tolist() == values.tolist()

    interface = Interface("dut", (Field("x", index),), (Field("y", Format(True, width, 0)),), "clk", "rst")
    with scratch({"dut.v": to_verilog(circuit, interface)}) as folder:
        run_yosys("read_verilog dut.v; synth_ice40; write_json dut.json", folder)
        cells = json.loads((folder / "dut.json").read_text())["modules"]["dut"]["cells"].values()
    rams = [cell["parameters"] for cell in cells if cell["type"] == "SB_RAM40_4K"]
    words = [ram[f"INIT_{row:X}"][bit : bit + 16] for ram in rams for row in range(16) for bit in range(0, 256, 16)]
    assert [word for word in words if 0 < word.count("x") < 16] == []
    assert len(rams) == estimate_rams(circuit, ICE40) > 0


@pytest.mark.parametrize(("depth", "width", "kind"), [(1024, 6, "register"), (981, 23, "rom"), (200, 12, "enable")])
def test_a_rom_leaves_no_word_of_its_blocks_half_defined_in_a_plain_yosys_run(depth, width, kind):
    check_rom(depth, width, kind)
