"""Verilog for constants, wires and tables, with every width spelled out."""

from collections.abc import Iterator, Sequence
from typing import Any

from hwneuron.fixed import Range

# A MyHDL signal or, as an operand, an integer.
Wire = Any
# Icarus searches a case statement line by line, so it is given a long one in groups of at least this many entries.
_GROUP_BITS = 5


def limits_of(operand: Wire) -> Range:
    if isinstance(operand, int):
        return Range(operand, operand)
    return Range.of_bits(len(operand), (operand.min or 0) < 0)


def literal(value: int, width: int, signed: bool = False) -> str:
    """The low bits of the value."""
    word = value % (1 << width)
    if not signed:
        return f"{width}'d{word}"
    sign = 1 << (width - 1)
    if word < sign:
        return f"{width}'sd{word}"
    # The lowest number has no positive counterpart to negate.
    return f"{width}'sh{word:x}" if word == sign else f"-{width}'sd{2 * sign - word}"


def resized(operand: Wire, width: int, signed: bool = False, shift: int = 0) -> str:
    """The low `width` bits of the operand times 2**shift. With `signed`, arithmetic reads them as signed."""
    if isinstance(operand, int):
        return literal(operand << shift if shift > 0 else operand >> -shift, width, signed or operand < 0)
    own = limits_of(operand)
    if (shift, width) == (0, own.width) and (own.signed or not signed):
        return str(operand)
    zeros = min(max(shift, 0), width)
    low = max(-shift, 0)
    taken = max(min(own.width - low, width - zeros), 0)
    fill = width - zeros - taken
    parts = []
    if fill and own.signed:
        sign = _slice(operand, own.width - 1, 1)
        parts.append(sign if fill == 1 else f"{{{fill}{{{sign}}}}}")
    elif fill:
        parts.append(literal(0, fill))
    if taken:
        parts.append(_slice(operand, low, taken))
    if zeros:
        parts.append(literal(0, zeros))
    bits = parts[0] if len(parts) == 1 else f"{{{', '.join(parts)}}}"
    return f"$signed({bits})" if signed else bits


def case_statement(y: Wire, assigns: str, index: Wire, values: Sequence[int], grouped: bool = False) -> Iterator[str]:
    """The lines that look up a table. The last entry stands for all after it.

    With `grouped`, Icarus picks a group of entries first. Other tools see one statement, which they know as a ROM.
    """
    name, word, bits = str(y), limits_of(y), len(index)
    low = max(bits // 2, _GROUP_BITS)
    last_group = (len(values) - 1) >> low if grouped else 0
    if last_group:
        yield from _for_icarus(f"case ({_slice(index, low, bits - low)}) {literal(0, bits - low)}:")
    yield f"case ({index})"
    for address, value in enumerate(values):
        group, row = divmod(address, 1 << low)
        if last_group and group and not row:
            label = "default" if group == last_group else literal(group, bits - low)
            yield from _for_icarus(f"endcase {label}: case ({index})")
        label = "default" if address == len(values) - 1 else literal(address, bits)
        yield f"    {label}: {name} {assigns} {literal(value, word.width, word.signed)};"
    yield "endcase"
    if last_group:
        yield from _for_icarus("endcase")


def _for_icarus(text: str) -> list[str]:
    return ["`ifdef __ICARUS__", text, "`endif"]


def _slice(wire: Wire, low: int, count: int) -> str:
    if count == len(wire):
        return str(wire)
    return f"{wire}[{low}]" if count == 1 else f"{wire}[{low + count - 1}:{low}]"
