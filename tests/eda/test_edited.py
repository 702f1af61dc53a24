"""Edits that change what a simulator does, though synthesis would read the file as before."""

import re
import shutil

import pytest

import hwneuron as hw
from tests.support import need

EDITS = {
    "blocking": (r"(?<=\w) <= ", " = ", 0),
    "sensitivity": (r"always @\((?!posedge)[^)]*\)|always @\*", "always @(rst)", 1),
    "delay": (r"assign y =", "assign #1000 y =", 1),
    "unsigned": (r"\bsigned (?=\[)", "", 0),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    design = hw.build("tanh", "s8f4", "s8f7", method="pwl", stages=4, vhdl=True, effort="low", sim=None)
    return design.save(tmp_path_factory.mktemp("saved"), page=False)


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "copy")


def edit(path, pattern, replacement, count=1):
    text, made = re.subn(pattern, replacement, path.read_text(), count=count)
    assert made
    path.write_text(text)


@pytest.mark.parametrize("simulator", ["builtin", "myhdl"])
@pytest.mark.parametrize("kind", EDITS)
def test_an_edit_that_icarus_fails_passes_nowhere(folder, kind, simulator):
    need("icarus")
    edit(folder / "tanh.v", *EDITS[kind])
    with pytest.raises(hw.VerificationError):
        hw.verify(folder, simulator)


@pytest.mark.parametrize("options", [{"sim": "verilator"}, {"sim": "ghdl"}, {"gate_level": True}])
def test_nor_in_a_simulator_that_ignores_it_or_reads_something_else(folder, options):
    need("icarus")
    need(options.get("sim"))
    edit(folder / "tanh.v", *EDITS["sensitivity"])
    with pytest.raises(hw.VerificationError):
        hw.verify(folder, **options)


def test_edited_vhdl_is_simulated_too(folder):
    need("ghdl")
    edit(folder / "tanh.vhd", r"(?m)^(\s*y <= .*);", r"\1 after 1000 ns;")
    with pytest.raises(hw.VerificationError, match="ghdl"):
        hw.verify(folder)


@pytest.mark.parametrize("simulator", ["builtin", "myhdl"])
def test_a_harmless_edit_passes_in_icarus_and_not_without_it(folder, simulator, monkeypatch):
    need("icarus")
    edit(folder / "tanh.v", "endmodule", "endmodule  // mine")
    record = hw.verify(folder, simulator)
    assert (record.simulator, record.exhaustive) == ("icarus", True)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(hw.ToolError, match=r"tanh\.v was edited.*apt-get install iverilog"):
        hw.verify(folder, simulator)


def test_a_file_as_it_was_built_needs_no_other_simulator(folder, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert hw.verify(folder).simulator == "builtin"
