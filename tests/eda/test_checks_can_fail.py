import re
import subprocess

import numpy as np
import pytest

import hwneuron as hw
from hwneuron.eda import Module, cosimulate
from hwneuron.hdl import Vectors
from hwneuron.hdl.verilog import to_verilog
from tests.random_circuits import random_case
from tests.support import need

READERS = ["builtin", "icarus", "verilator"]


@pytest.fixture(scope="module")
def design():
    return hw.build("tanh", "s8f4", "s8f7", method="table", sim=None)


@pytest.fixture
def folder(design, tmp_path):
    return design.save(tmp_path / "dé sign")


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1)
    assert count == 1
    path.write_text(text)


@pytest.mark.parametrize("simulator", READERS)
def test_one_edited_constant_is_found(folder, simulator):
    need(simulator)
    # Address 240 is x = -1, and tanh(-1) * 128 = -97.48.
    edit(folder / "tanh.v", r"240: entry = \(-97\)", "240: entry = (-98)")
    with pytest.raises(hw.MismatchError, match=r"x = -1 \(code -16\).*expected.*code -97.*actual.*code -98") as caught:
        hw.verify(folder, simulator)
    assert (caught.value.inputs, caught.value.expected, caught.value.actual) == ({"x": -16}, -97, -98)


@pytest.mark.parametrize("simulator", ["builtin", "icarus"])
@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        ("endmodule", ""),
        (r"assign y = .*", ""),
        (r"assign y = .*", "assign y = 8'bx;"),
        (r"default: .*", ""),
        ("module tanh", "module other"),
        (r"(?s)output signed \[7:0\] y;.*?y;", "output signed [8:0] y;"),
    ],
)
def test_broken_verilog_fails(folder, simulator, pattern, replacement):
    need(simulator)
    edit(folder / "tanh.v", pattern, replacement)
    with pytest.raises(hw.VerificationError):
        hw.verify(folder, simulator)


@pytest.mark.parametrize("simulator", ["builtin", "icarus", "myhdl"])
def test_a_wrong_expectation_or_no_vectors_fails(simulator):
    need(simulator)
    case = random_case(3, size=12)
    module = Module(case.interface, {"dut.v": to_verilog(case.circuit, case.interface)}, case.circuit)
    flipped = case.vectors.codes["y0"] ^ (np.arange(case.vectors.count) == 9).astype(int)
    with pytest.raises(hw.MismatchError, match="vector 9"):
        cosimulate(simulator, module, Vectors({**case.vectors.codes, "y0": flipped}))
    with pytest.raises(hw.VerificationError, match="no vectors"):
        cosimulate(simulator, module, Vectors({name: codes[:0] for name, codes in case.vectors.codes.items()}))


def test_an_edited_testbench_fails_verify(folder):
    edit(folder / "tb_tanh.v", "!== next_y", "!== out_y")
    with pytest.raises(hw.VerificationError, match=r"tb_tanh\.v"):
        hw.verify(folder)


def standalone(folder):
    need("icarus")
    command = re.search(r"iverilog .*", (folder / "tb_tanh.v").read_text())[0]
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, check=False)


def test_the_testbench_stands_alone(folder):
    result = standalone(folder)
    assert result.returncode == 0
    assert "PASS: 256 vectors" in result.stdout


@pytest.mark.parametrize(
    ("pattern", "replacement"), [("\n00 00\n", "\n00 01\n"), ("\n00 00\n", "\n"), ("(?s)\n.*", "\n"), ("(?s).*", "")]
)
def test_damaged_vectors_fail_verify_and_the_testbench(folder, pattern, replacement):
    edit(folder / "tanh_vectors.hex", pattern, replacement)
    with pytest.raises(hw.VerificationError, match=r"tanh_vectors\.hex"):
        hw.verify(folder)
    result = standalone(folder)
    assert result.returncode != 0
    assert "FAIL" in result.stdout
    assert "PASS" not in result.stdout


@pytest.mark.parametrize("simulator", [*READERS, "myhdl"])
def test_waveforms_on_request(folder, tmp_path, simulator):
    need(simulator)
    record = hw.verify(folder, simulator, vcd=tmp_path / "waves.vcd")
    assert (record.vectors, record.exhaustive, record.reads_verilog) == (256, True, simulator != "myhdl")
    waves = (tmp_path / "waves.vcd").read_text()
    symbol = re.search(r"\$var +\w+ +8 (\S+) y\b", waves)[1]
    assert f"b10011111 {symbol}\n" in waves  # -97


def test_a_missing_simulator_says_how_to_get_it(design, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(hw.ToolError, match="apt-get install iverilog"):
        design.verify("icarus")
    assert design.verify("builtin").exhaustive
