"""A circuit as the text of a Verilog-2001 module, converted by MyHDL."""

import re
from collections.abc import Sequence

import myhdl

from hwneuron.circuit import Circuit, ops
from hwneuron.hdl.conversion import comment, convert, sorted_lists
from hwneuron.hdl.global_state import alone, port_signals
from hwneuron.hdl.interface import Interface
from hwneuron.hdl.lowering import Lowering

_WAIVERS = """\
// Each wire is exactly as wide as its values need, so operands differ in width and some bits go unread.
/* verilator lint_save */
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSED */
/* verilator lint_off SYMRSVDWORD */
"""
_LUT_MODULE = """

// One 4-input table. As a module of its own it stays one LUT: synthesis would make a larger network of these.
/* verilator lint_off DECLFILENAME */
(* keep_hierarchy = "yes" *)
module {name} #(parameter [15:0] TRUTH = 0) (output y, input [3:0] address);
assign y = TRUTH >> address;
endmodule"""


def to_verilog(circuit: Circuit, interface: Interface, header: Sequence[str] = ()) -> str:
    """`header` becomes the opening comment."""
    interface.check(circuit)
    lut_module = f"{interface.top}__lut"  # no other top can have two underscores in a row
    with alone():
        ports = port_signals(interface)
        lowering = Lowering(circuit, interface, ports, lut_module, verilog_only=True)
        body = convert(myhdl.toVerilog, interface.top, ports, lowering, no_testbench=True).rstrip()
    if any(isinstance(node.op, ops.Lut) for node in circuit.nodes):
        body += _LUT_MODULE.format(name=lut_module)
    return f"{comment('//', header)}\n{_WAIVERS}\n{_tidy(body)}\n\n/* verilator lint_restore */\n"


def _tidy(text: str) -> str:
    text = sorted_lists(text, "@")
    text = re.sub(r"\n{3,}", "\n\n", re.sub(r";(?=\w+__lut )", ";\n", text.strip()))
    # No word is used that was read while being written. Synthesis would add logic to define it.
    text = re.sub(r"(?m)^(?=reg .*\[0:\d+-1\];$(?!\ninitial))", "(* no_rw_check *) ", text)
    statement = r"(?:assign|\w+__lut) "
    return re.sub(rf"(?m)^({statement}.*;)\s+(?={statement})", r"\1\n", text)
