"""Finding the table in a delimited text file: its separator, its header and its columns."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwneuron.data.columns import IGNORE_HINT, Columns, Names, pick_columns, position_of
from hwneuron.data.numbers import NumberReader, as_number
from hwneuron.errors import InputError

Row = tuple[int, list[str]]  # its line number, and its cells
_HEAD_LINES, _MOST_OPENING_LINES = 100, 1 << 16
_CELLS_AT_ONCE = 1 << 18
_ROWS_AT_ONCE = 256  # rows that live longer are scanned by the garbage collector, again and again
# A mistyped or missing number must be reported, not taken for a heading.
_LIKE_DATA = re.compile(r"['=(\[]?[-+\u2212]?\s*([.,]?\d|(nan|inf|infinity|n/?a|null|none|true|false)$|#)", re.I)
_WITH_UNIT = re.compile(r"\d+[ _]?(?!e\d)[^\W\d].*", re.I)  # a heading such as 400nm
_NUMBER = re.compile(r"\b\d+[.,]\d|\b\d+\s*$")
_TITLE = re.compile(r"[^\W\d]+ [^;\t|,]*")  # begins with a word, and has no separator
# A spreadsheet's errors are cells, in any language: #DIV/0!, #¡VALOR!, #N/D, #NV, or ##### in a narrow column.
_CAPITALS = r"[^\sa-z1-9,;|]{0,20}"
_ERROR = rf"(?=[¡¿]?[^\W\d_])({_CAPITALS}[/!?]{_CAPITALS}|NV|YOK|HIÁNYZIK|NENÍ_K_DISPOZICI)([,;|\t]|\s*$)"
_COMMENT = re.compile(rf"\s*#(?![A-Z/0]+[!?]|N/A|{_ERROR}|#*[,;]\w)")  # and a lone # is a heading
_ROWS_THAT_TELL = 3  # a header of numbers from a row
_SURELY_NUMBERED = 8  # so many cells that count from 0 are never taken for data


class Rows(NamedTuple):
    values: NDArray[Any]  # one row a sample; flat if that is how a one-column .npy came
    has_header: bool  # that names the inputs
    labels: list[Any] | None = None
    headings: list[str] | None = None  # of the columns that were read
    unused: Sequence[int] = ()  # the columns of `values` that were to be ignored
    indexed: bool = False  # a DataFrame's index was skipped


def read_text(
    lines: Iterable[str],
    wanted: Names | None,
    exact: bool,
    label: str | None,
    ignore: Sequence[str],
    aliases: Names,
    read_labels: bool,
) -> Rows:
    lines = iter(lines)
    head = list(islice(lines, _HEAD_LINES))
    separator, hashed = _separator(head), set[int]()
    rows, seen = _rows(chain(head, lines), separator, hashed), list[Row]()
    while len(seen) - len(hashed) < _HEAD_LINES and len(seen) < _MOST_OPENING_LINES and (row := next(rows, None)):
        seen.append(row)
    opening = plain = [row for row in seen if row[0] not in hashed]
    if aliases and wanted and not any(_has(cells, wanted) for _, cells in plain):
        wanted = aliases if any(_has(cells, aliases) for _, cells in plain) else wanted
    names, start = _first_data_row(opening, wanted, label)
    if start == len(opening):  # every row may begin with #
        opening = [row for row in seen if row[0] not in hashed or _mostly_numbers(row[1][1:])][:_HEAD_LINES]
        names, start = _first_data_row(opening, wanted, label)
    if start == len(opening):
        for line, cells in plain:
            if _mostly_numbers(cells):
                raise InputError(f"line {line} has too few numbers: the design takes {len(names)} in each row.")
        raise InputError("it has no rows of numbers.")
    (line, first), (above, header) = opening[start], opening[start - 1] if start else (0, None)
    named = header is not None and _has(header, names)
    lone = header and not named and len(names) == 1 and above + 1 == line and header != ["0", "1"]
    if header and lone and not _has(header, [label]) and _NUMBER.search(" ".join(header)):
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
    written = head[line - 1].count(separator) + 1 if line <= len(head) and separator != " " else 0
    if header and (_has(header, [label]) or (not wanted and written == len(header))):
        count = max(count, len(header))
    header = header if header and len(header) == count else None
    filled = {index for cells in (header or [], *table) for index, cell in enumerate(cells) if cell.strip()}
    spacers = set(range(count)) - filled if not wanted or count > len(names) + bool(label) else set()
    columns = pick_columns(header, count, wanted, label, f"line {line}", spacers, ignore)
    # Under a header of one column, a comma cannot separate columns.
    rejoin = separator == "," and count == 1 and named

    is_row = _hashed_row_test({cells[0].strip() for at, cells in plain if at > above}, columns, count)
    kept = (row for row in chain(seen, rows) if row[0] > above and (row[0] not in hashed or is_row(row[1])))
    numbers, blocks, labels = NumberReader(exact), [], list[str]()
    while block := list(islice(kept, min(max(_CELLS_AT_ONCE // count, 1), _ROWS_AT_ONCE))):
        block = [row if len(row[1]) == count else _regular(row, count, rejoin) for row in block]
        blocks.append(np.stack([_feature(numbers, block, index, columns, wanted) for index in columns.features], 1))
        labels += [_label(row, columns.label) for row in block] if read_labels and columns.label is not None else []
    if not blocks:
        raise InputError("it has no rows of numbers.")
    numbers.check_labels(labels)
    numbers.finish()
    return Rows(np.concatenate(blocks), named, labels or None, columns.headings, columns.unused, columns.indexed)


def _feature(
    numbers: NumberReader, block: list[Row], index: int, columns: Columns, wanted: Names | None
) -> NDArray[Any]:
    try:
        return numbers.column(block, index)
    except InputError as error:
        if columns.features.index(index) in columns.unused:
            raise InputError(f"{error} To ignore such a column, give every column a heading of its own.") from None
        if wanted or _mostly_numbers([cells[index] for _, cells in block]):
            raise
        raise InputError(f"{error} {IGNORE_HINT}") from None


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(as_number(cell) is not None for cell in cells) >= max(len(cells), 1)


def _has(cells: Sequence[str], names: Names) -> bool:
    return all(position_of(cells, name) is not None for name in names)


def _hashed_row_test(firsts: set[str], columns: Columns, count: int) -> Callable[[list[str]], bool]:
    """Tells a row whose first cell begins with # from a comment. `firsts` are the first cells of other rows."""
    numeric = columns.label != 0 and _mostly_numbers(list(firsts))

    def is_row(cells: list[str]) -> bool:
        commented_out = numeric or cells[0].strip().lstrip("# ") in firsts
        if commented_out or 0 in columns.features or not max(columns.features) < len(cells) <= count:
            return False
        return _mostly_numbers([cells[index] for index in columns.features])  # so that a bad cell is reported

    return is_row


def _label(row: Row, column: int) -> str:
    if not (text := row[1][column].strip()):
        raise InputError(f"line {row[0]}, column {column + 1} has no label. Fill it in, or remove the row.")
    return text


def _separator(head: list[str]) -> str:
    if head and (declared := re.fullmatch(r'"?sep=(.)"?\s*', head[0], re.I)):
        head[0] = "\n"
        return declared[1]
    lines = [line for line in head if any(map(str.isdigit, line))]
    lines = ([line for line in lines if not _COMMENT.match(line)] or lines)[-5:]
    lines = list(dropwhile(_TITLE.fullmatch, lines))
    for separator in ";\t|,":
        if lines and all(separator in line for line in lines):
            return separator
    return " " if lines and all(re.search(r"\d\s+[-+]?\d", line) for line in lines) else ","


def _rows(lines: Iterable[str], separator: str, hashed: set[int]) -> Iterator[Row]:
    """The rows that are not blank, without their empty last cells. `hashed` gets the lines that may be comments."""

    def noted(number: int, line: str) -> str:
        try:
            next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:  # a comment's open quote must not swallow the lines after it
            return "\n"
        if separator == " " and line.split()[0] == "#":
            return "\n"
        hashed.add(number)
        return line

    kept = (noted(n, line) if "#" in line and _COMMENT.match(line) else line for n, line in enumerate(lines, 1))
    reader = csv.reader(map(str.lstrip, kept) if separator == " " else kept, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield reader.line_num, cells


def _first_data_row(opening: list[Row], wanted: Names | None, label: str | None) -> tuple[Names, int]:
    """With the inputs' names, or as many Nones as the table has features."""
    names = wanted or [None] * max(max((len(cells) for _, cells in opening[-5:]), default=0) - bool(label), 1)
    table = [[cell.strip() for cell in cells] for _, cells in opening]
    start = next((index for index, cells in enumerate(table) if _is_data(cells, len(names))), len(table))
    # Names that are numbers may also turn up among the data.
    last = start if all(as_number(name or "") is not None for name in names) else len(table)
    by_label = [label] if label and not label.strip().lstrip("-").isdigit() else [None]
    for index, cells in enumerate(table):
        if (index <= last and _has(cells, names)) or _has(cells, by_label):
            return names, index + 1
    headed = 0 < start < len(table) and len(table[start - 1]) >= len(table[start])
    return names, start + (not headed and _is_numbered_header(opening[start:], training=not wanted))


def _is_numbered_header(rows: list[Row], training: bool) -> bool:
    """Whether the first row is like 0,1,2,3 or 400,500,600,kind, and unlike the rows below it."""
    if len(rows) < 2:
        return False
    first, *rest = ([cell.strip() for cell in cells] for _, cells in rows)
    places = [index for index, cell in enumerate(first) if cell.isdecimal()]
    numbers, words = (
        [float(first[index]) for index in places],
        {cell for cell in first if cell and not cell.isdecimal()},
    )
    # A row of inputs such as 0,1 is too likely to be data.
    if len(numbers) < 3 - training or numbers != sorted(set(numbers)) or any(map(_LIKE_DATA.match, words)):
        return False
    unlike = [not any("".join(cells[i : i + 1]).lstrip("-").isdecimal() for cells in rest) for i in places]
    several, counts = len(rest) >= _ROWS_THAT_TELL, numbers == list(range(len(numbers)))
    if words:
        return several and all(unlike) and words.isdisjoint(chain(*rest))
    long = len(numbers) >= _SURELY_NUMBERED
    if counts and (not first[0] or (several and (long or any(unlike)))):
        return True
    may_count = counts and (long or (several and training))
    stands_out = all(unlike) and (counts or len(rest) >= _SURELY_NUMBERED)
    if (may_count or stands_out) and len(numbers) > 2:
        raise InputError(f"line {rows[0][0]} could number the columns or be a row. Give the columns a header of words.")
    return False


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
