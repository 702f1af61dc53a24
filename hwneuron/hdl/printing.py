"""How MyHDL's converter prints our blocks as Verilog.

Left alone, it leaves every extension and truncation to Verilog's rules, and lint then warns of each.
"""

import ast
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

from myhdl.conversion._misc import _kind
from myhdl.conversion._toVerilog import _ConvertVisitor, opmap

from hwneuron.hdl.sized import Wire, case_statement, limits_of, literal, resized


def explicit_widths() -> AbstractContextManager[Any]:
    """It serves the statements of `blocks`, and no others."""
    return patch.multiple(_ConvertVisitor, visit_Assign=_assign, visit_Compare=_compare, accessIndex=_word_of_ram)


def _assign(visitor: Any, node: Any) -> None:
    target = node.targets[0]
    is_ram = isinstance(target.value, ast.Subscript)
    y = _named(visitor, target.value.value)[0] if is_ram else _named(visitor, target.value)
    assigns = "<=" if visitor.okSigAss and visitor.tree.kind != _kind.SIMPLE_ALWAYS_COMB else "="
    match node.value:
        case ast.Subscript(value=table, slice=ast.Call(args=[index])) if isinstance(_named(visitor, table), tuple):
            lines = case_statement(y, assigns, _named(visitor, index), _named(visitor, table))
            visitor.write(f"\n{visitor.ind}".join(lines))
        case ast.Subscript(slice=ast.Call()):
            visitor.write(f"{y} {assigns} ")
            visitor.visit(node.value)
            visitor.write(";")
        case _:
            visitor.visit(target)
            visitor.write(f" {assigns} {_expression(visitor, node.value, len(y))};")


def _compare(visitor: Any, node: ast.Compare) -> None:
    visitor.write(_expression(visitor, node, 1))


def _word_of_ram(visitor: Any, node: Any) -> None:
    bits = max((len(_named(visitor, node.value)) - 1).bit_length(), 1)
    visitor.visit(node.value)
    visitor.write(f"[{resized(_named(visitor, node.slice.args[0]), bits)}]")


def _expression(visitor: Any, node: ast.expr, width: int) -> str:
    """Exactly this many bits of it."""
    match node:
        case ast.Constant(value=int(value)):
            return literal(value, width)
        case ast.Name():
            return resized(_named(visitor, node), width)
        case ast.Subscript(value=source, slice=ast.Slice(upper=ast.Name() as low)):
            return resized(_named(visitor, source), width, shift=-_named(visitor, low))
        case ast.BinOp(left=source, op=ast.LShift(), right=amount):
            return resized(_named(visitor, source), width, shift=_named(visitor, amount))
        case ast.BinOp(left=source, op=ast.RShift(), right=amount):
            return resized(_named(visitor, source), width, shift=-_named(visitor, amount))
        case ast.BinOp(left=ast.Name() as left, op=ast.Add() | ast.Sub() | ast.Mult() as op, right=right):
            # Synthesis takes off a sign extension again only if the arithmetic is signed.
            operands = _named(visitor, left), _named(visitor, right)
            signed = any(limits_of(operand).signed for operand in operands)
            a, b = (resized(operand, _operand_width(op, operand, width), signed) for operand in operands)
            return f"{a} {opmap[type(op)]} {b}"
        case ast.BinOp(left=left, op=op, right=right):
            return f"{_expression(visitor, left, width)} {opmap[type(op)]} {_expression(visitor, right, width)}"
        case ast.Compare(left=left, ops=[relation], comparators=[right]):
            operands = _named(visitor, left), _named(visitor, right)
            both = limits_of(operands[0]).hull(limits_of(operands[1]))
            a, b = (resized(operand, both.width, both.signed) for operand in operands)
            return f"{a} {opmap[type(relation)]} {b}"
        case ast.IfExp(test=condition, body=if_one, orelse=if_zero):
            a, b = (_expression(visitor, side, width) for side in (if_one, if_zero))
            return a if a == b else f"{_expression(visitor, condition, 1)} ? {a} : {b}"
    raise NotImplementedError(f"no block has the expression {ast.unparse(node)}")


def _operand_width(op: ast.operator, operand: Wire, width: int) -> int:
    """A factor keeps its own width: that is the form which every tool maps to a DSP block, and lint expects it."""
    return min(len(operand), width) if isinstance(op, ast.Mult) and not isinstance(operand, int) else width


def _named(visitor: Any, node: Any) -> Any:
    return visitor.tree.symdict[node.id]
