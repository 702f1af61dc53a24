"""Finding the table in a delimited text file: its separator, its header and its columns."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.data.columns import Names, pick_columns, position_of
from hwneuron.data.numbers import NumberReader
from hwneuron.errors import InputError

Row = tuple[int, list[str]]  # its line number, and its cells
_HEAD_LINES = 100
_CELLS_AT_ONCE = 1 << 18
# A mistyped or missing number must be reported, not taken for a heading.
_LIKE_DATA = re.compile(r"['=(\[]?[-+\u2212]?\s*([.,]?\d|(nan|inf|infinity|n/?a|null|none|true|false)$|#)", re.I)
_WITH_UNIT = re.compile(r"\d+[ _]?(?!e\d)[^\W\d].*", re.I)  # a heading such as 400nm
_NUMBER = re.compile(r"\b\d+[.,]\d|\b\d+\s*$")
_TITLE = re.compile(r"[^\W\d]+ [^;\t|,]*")  # begins with a word, and has no separator
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")  # a spreadsheet's #DIV/0! is a cell


class Rows(NamedTuple):
    values: NDArray[Any]  # one row a sample; flat if that is how a one-column .npy came
    has_header: bool  # that names the inputs
    labels: list[Any] | None = None
    names: list[str] | None = None  # the headings of the columns that were read


def read_text(lines: Iterable[str], wanted: Names | None, exact: bool, label: str | None) -> Rows:
    lines = iter(lines)
    head = list(islice(lines, _HEAD_LINES))
    separator = _separator(head)
    rows = _rows(chain(head, lines), separator)
    opening = list(islice(rows, _HEAD_LINES))
    names = wanted or [None] * max(max((len(cells) for _, cells in opening[-5:]), default=0) - bool(label), 1)
    start = _first_data_row(opening, names, label)
    if start == len(opening):
        raise InputError("it has no rows of numbers.")
    (line, first), header = opening[start], opening[start - 1][1] if start else None
    named = header is not None and all(position_of(header, name) is not None for name in names)
    lone = header and not named and len(names) == 1 and opening[start - 1][0] + 1 == line
    if header and lone and _NUMBER.search(" ".join(header)):
        raise InputError(
            f"line {line - 1} could be a heading or a mistyped row. "
            f"Correct it, or put a header that names {names[0] or 'the column'} above the rows."
        )
    # Empty last cells are gone by now, so the first row alone may be too short to show the table's width.
    table = [cells for _, cells in opening[start:]]
    count = (
        len(header or ())
        if named
        else max(len(first), min(len(names) + bool(label), max(map(len, [header or [], *table]))))
    )
    header = header if header and len(header) == count else None
    filled = {index for cells in (header or [], *table) for index, cell in enumerate(cells) if cell.strip()}
    spacers = set(range(count)) - filled if not wanted or count > len(names) + bool(label) else set()
    columns = pick_columns(header, count, wanted, label, f"line {line}", spacers)
    # Under a header of one column, a comma cannot separate columns.
    rejoin = separator == "," and count == 1 and named

    numbers = NumberReader(exact)
    rows = chain(opening[start:], rows)
    blocks, labels = [], list[str]()
    while block := list(islice(rows, max(_CELLS_AT_ONCE // count, 1))):
        block = [row if len(row[1]) == count else _regular(row, count, rejoin) for row in block]
        blocks.append(np.stack([numbers.column(block, column) for column in columns.features], axis=1))
        labels += [] if columns.label is None else [_label(row, columns.label) for row in block]
    numbers.finish()
    return Rows(np.concatenate(blocks), named, labels or None, columns.names)


def _label(row: Row, column: int) -> str:
    if not (text := row[1][column].strip()):
        raise InputError(f"line {row[0]}, column {column + 1} has no label. Fill it in, or remove the row.")
    return text


def _separator(head: list[str]) -> str:
    if head and (declared := re.fullmatch(r'"?sep=(.)"?\s*', head[0], re.I)):
        head[0] = "\n"
        return declared[1]
    lines = [line for line in head if any(map(str.isdigit, line)) and not _COMMENT.match(line)][-5:]
    lines = list(dropwhile(_TITLE.fullmatch, lines))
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


def _first_data_row(opening: list[Row], names: Names, label: str | None) -> int:
    by_label = [label] if label and not label.strip().lstrip("-").isdigit() else [None]
    for index, (_, cells) in enumerate(opening):
        for wanted in (names, by_label):
            if all(position_of(cells, name) is not None for name in wanted):
                return index + 1
    numeric = (_is_data([cell.strip() for cell in cells], len(names)) for _, cells in opening)
    return next((index for index, found in enumerate(numeric) if found), len(opening))


def _is_data(cells: list[str], inputs: int) -> bool:
    """A title has too few cells to be a row, and a header too few that look like numbers."""
    like = [cell for cell in cells if _LIKE_DATA.match(cell) and (inputs == 1 or not _WITH_UNIT.fullmatch(cell))]
    return len(like) >= min((inputs + 1) // 2, max(len(cells) // 2, 1 + (inputs > 2)))


def _regular(row: Row, count: int, rejoin: bool) -> Row:
    line, cells = row
    if rejoin:
        return line, [",".join(cells)]
    if len(cells) > count:
        raise InputError(f"line {line} has {len(cells)} columns, and the table has {count}.")
    return line, cells + [""] * (count - len(cells))
