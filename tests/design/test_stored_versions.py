"""Folders that each format version wrote, less their reports. They are never made again: later code must open them."""

import shutil
from pathlib import Path

import pytest

import hwneuron as hw
from hwneuron.design.manifest import FORMAT_VERSION


@pytest.mark.parametrize("name", ["function", "expression", "pulse", "engine"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_folder_opens_whole(version, name, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "stored" / f"version_{version}.zip", tmp_path)
    design = hw.load(tmp_path / name)
    assert (design.edited, bool(design.verifications)) == ((), True)
    # This replays the stored vectors in today's emulator, and runs the stored Verilog.
    assert hw.verify(tmp_path / name, vectors=16).simulator == "builtin"
    copy = hw.load(design.save(tmp_path / "copy"))
    assert (copy.sources, copy.vhdl_sources) == (design.sources, design.vhdl_sources)
