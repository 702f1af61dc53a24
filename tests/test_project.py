"""The gallery, the examples and the snippets in the docs."""

import doctest
import runpy
from pathlib import Path

import pytest

import hwneuron as hw
from hwneuron.hdl.verilog import to_verilog
from tools.gallery import CORES

ROOT = Path(__file__).parents[1]
PAGES = [path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if ">>> " in path.read_text("utf-8")]


@pytest.mark.parametrize("name", CORES)
def test_the_gallery_loads_verifies_and_emits_the_same_verilog(name):
    design = hw.load(ROOT / "rtl" / name)
    assert hw.verify(ROOT / "rtl" / name).exhaustive != isinstance(design, hw.StochasticDesign)
    assert to_verilog(design.circuit, design.interface, design.header()) == design.verilog


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_examples_run(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_the_docs_show_real_output(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = path.read_text("utf-8").replace("\n```", "\n\n```")
    snippets = doctest.DocTestParser().get_doctest(text, {}, path.name, str(path), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(snippets)
    assert (failed, attempted > 0) == (0, True)


def test_every_exported_name_exists():
    assert [getattr(hw, name).__name__ for name in hw.__all__] == hw.__all__
