"""The stand-alone, self-checking Verilog testbench."""

from importlib import resources

from hwneuron.hdl.interface import Interface


def testbench_name(interface: Interface) -> str:
    return f"tb_{interface.top}"


def vectors_file(interface: Interface) -> str:
    return f"{interface.top}_vectors.hex"


def testbench_files(interface: Interface, count: int) -> dict[str, str]:
    """The testbench for `count` vectors, by file name."""
    from jinja2 import StrictUndefined, Template

    source = resources.files("hwneuron.hdl").joinpath("testbench.v.jinja").read_text(encoding="ascii")
    template = Template(
        source, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    name = testbench_name(interface)
    return {f"{name}.v": template.render(name=name, interface=interface, count=count, vectors=vectors_file(interface))}
