"""How the tools are driven for each family of FPGAs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from hwneuron.eda.devices import Device


@dataclass(frozen=True)
class Backend:
    """From a netlist to a bitstream."""

    logic_cell: str
    resources: Mapping[str, str]  # which of `fit.RESOURCES` each of nextpnr's cell types is
    flip_flop: tuple[str, str, str]  # the primitive, and its clock and data pins
    pin_format: str  # the suffix of a pin file, and nextpnr's option for one
    pin_line: str
    routed: str  # nextpnr's option that writes what the packer reads
    packer: str
    suffix: str


@dataclass(frozen=True)
class Family:
    synth: str
    cells: Mapping[str, Mapping[str, int]]  # for each count, patterns of cell types, and how many each stands for
    models: str  # of the cells, among Yosys's files
    unmodelled: tuple[str, ...] = ()  # the counts whose cells have ports there, and no behaviour
    backend: Backend | None = None
    luts_in_a_carry: int = 0
    dsp_option: str = ""
    before_map_ram: str = ""  # commands to run ahead of that step of the script

    def script(self, device: Device, top: str | None) -> str:
        command = " ".join([self.synth, *[self.dsp_option] * bool(device.dsps), f"-top {top}" if top else ""])
        if self.before_map_ram:
            command = f"{command} -run :map_ram; {self.before_map_ram}; {command} -run map_ram:"
        # ABC's check of its own mapping changes no cell, and aborts on a few valid designs.
        return f"scratchpad -set abc9.verify 0; {command}"

    def counts(self, kinds: Mapping[str, int]) -> dict[str, int]:
        return {
            name: sum(n * sizes[like] for kind, n in kinds.items() for like in sizes if re.fullmatch(like, kind))
            for name, sizes in self.cells.items()
        }


def _cells(*patterns: str | dict[str, int]) -> dict[str, dict[str, int]]:
    sizes = ({pattern: 1} if isinstance(pattern, str) else pattern for pattern in patterns)
    return dict(zip(("luts", "carries", "flip_flops", "brams", "dsps"), sizes, strict=True))


FAMILIES = {
    "ice40": Family(
        "synth_ice40",
        _cells("SB_LUT4", "SB_CARRY", "SB_DFF.*", "SB_RAM40.*", "SB_MAC16"),
        "ice40/cells_sim.v",
        dsp_option="-dsp",
        # Yosys 0.71 reorders a block RAM's contents with XORs, so an undefined, unused bit wipes out one that is used.
        before_map_ram="memory_libmap -lib +/ice40/brams.txt; setundef -zero -params t:$__ICE40_RAM4K_",
        backend=Backend(
            logic_cell="ICESTORM_LC",
            resources={"ICESTORM_LC": "logic_cells", "ICESTORM_RAM": "brams", "ICESTORM_DSP": "dsps"},
            flip_flop=("SB_DFF", "C", "D"),
            pin_format="pcf",
            pin_line="set_io {port} {pin}",
            routed="--asc",
            packer="icepack",
            suffix="bin",
        ),
    ),
    "ecp5": Family(
        "synth_ecp5",
        _cells("LUT4", "CCU2C", "TRELLIS_FF", "P?DPW?16KD", "MULT18X18D"),
        "ecp5/cells_sim.v",
        unmodelled=("brams", "dsps"),
        luts_in_a_carry=2,
        backend=Backend(
            logic_cell="TRELLIS_COMB",
            resources={
                "TRELLIS_COMB": "logic_cells",
                "TRELLIS_FF": "flip_flops",
                "DP16KD": "brams",
                "MULT18X18D": "dsps",
            },
            flip_flop=("TRELLIS_FF", "CLK", "DI"),
            pin_format="lpf",
            pin_line='LOCATE COMP "{port}" SITE "{pin}";',
            routed="--textcfg",
            packer="ecppack",
            suffix="bit",
        ),
    ),
    "xilinx": Family(
        "synth_xilinx -flatten -noiopad -noclkbuf",
        _cells(
            {r"LUT\d|INV|SRL.*|RAM64X1S": 1, "RAM64X1D|RAM128X1S": 2, "RAM(32|64)M|RAM128X1D|RAM256X1S": 4},
            r"CARRY\d",
            "FD.*",
            {"RAMB18.*": 1, "RAMB36.*": 2},
            "DSP48.*",
        ),
        "xilinx/cells_sim.v",
        unmodelled=("brams",),
    ),
}
