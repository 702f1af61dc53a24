"""Finding the table in a delimited text file: its separator, its header and its columns."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.data.numbers import NumberReader
from hwneuron.errors import InputError

Row = tuple[int, list[str]]  # its line number, and its cells
_HEAD_LINES = 100
_ROWS_AT_ONCE = 1 << 14
# A mistyped or missing number must be reported, not taken for a heading.
_LIKE_DATA = re.compile(r"['=(\[]?[-+\u2212]?\s*([.,]?\d|(nan|inf|infinity|n/?a|null|none|true|false)$|#)", re.I)
_NUMBER = re.compile(r"\b\d+[.,]\d|\b\d+\s*$")
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")  # a spreadsheet's #DIV/0! is a cell


def read_text(lines: Iterable[str], names: Sequence[str], exact: bool) -> tuple[NDArray[Any], bool]:
    """The chosen columns, and whether a header named them."""
    lines = iter(lines)
    head = list(islice(lines, _HEAD_LINES))
    separator = _separator(head)
    rows = _rows(chain(head, lines), separator)
    opening = list(islice(rows, _HEAD_LINES))
    start = _first_data_row(opening, names)
    header = opening[start - 1][1] if start else None
    if start == len(opening):
        raise InputError("it has no rows of numbers.")
    named = header is not None and all(_position(header, name) is not None for name in names)
    if header and not named and opening[start - 1][0] + 1 == opening[start][0] and _NUMBER.search(" ".join(header)):
        raise InputError(
            f"line {opening[start - 1][0]} could be a heading or a mistyped row. "
            f"Correct it, or put a header that names {', '.join(names)} above the rows."
        )
    columns, count = _columns(header, opening[start], names)
    # Under a header of one column, a comma cannot separate columns.
    rejoin = separator == "," and count == 1 and named

    numbers = NumberReader(exact)
    rows = chain(opening[start:], rows)
    blocks = []
    while block := list(islice(rows, _ROWS_AT_ONCE)):
        block = [row if len(row[1]) == count else _regular(row, count, rejoin) for row in block]
        blocks.append(np.stack([numbers.column(block, column) for column in columns], axis=1))
    numbers.finish()
    return np.concatenate(blocks), named


def _separator(head: list[str]) -> str:
    if head and (declared := re.fullmatch(r'"?sep=(.)"?\s*', head[0], re.I)):
        head[0] = "\n"
        return declared[1]
    lines = [line for line in head if any(map(str.isdigit, line)) and not _COMMENT.match(line)][-5:]
    for separator in ";\t|,":
        if lines and all(separator in line for line in lines):
            return separator
    return " " if lines and all(re.search(r"\d\s+[-+]?\d", line) for line in lines) else ","


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are neither blank nor comments, without their empty last cells."""
    kept = ("\n" if "#" in line and _COMMENT.match(line) else line for line in lines)
    reader = csv.reader(map(str.lstrip, kept) if separator == " " else kept, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _first_data_row(opening: list[Row], names: Sequence[str]) -> int:
    for index, (_, cells) in enumerate(opening):
        if all(_position(cells, name) is not None for name in names):
            return index + 1
    numeric = (any(_LIKE_DATA.match(cell.strip()) for cell in cells) for _, cells in opening)
    return next((index for index, found in enumerate(numeric) if found), len(opening))


def _position(header: list[str], name: str) -> int | None:
    found = [index for index, cell in enumerate(header) if cell.strip().casefold() == name.casefold()]
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {name}. Rename all but one.")
    return found[0] if found else None


def _columns(header: list[str] | None, first: Row, names: Sequence[str]) -> tuple[list[int], int]:
    """The positions to read, and the number of columns in the table."""
    named = [position for name in names if (position := _position(header or [], name)) is not None]
    if header and len(named) == len(names):
        return named, len(header)
    line, cells = first
    if len(cells) != len(names):
        raise InputError(
            f"line {line} has {len(cells)} columns, and the design takes {len(names)}. Add a header line that "
            f"names {', '.join(names)}: that picks from several columns, and allows decimal commas in one."
        )
    return list(range(len(names))), len(names)


def _regular(row: Row, count: int, rejoin: bool) -> Row:
    line, cells = row
    if rejoin:
        return line, [",".join(cells)]
    if len(cells) > count:
        raise InputError(f"line {line} has {len(cells)} columns, and the table has {count}.")
    return line, cells + [""] * (count - len(cells))
