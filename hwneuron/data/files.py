"""Reading and writing rows of numbers, by the file's suffix."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.data.columns import Names, pick_columns
from hwneuron.data.text import Rows, read_text
from hwneuron.errors import InputError

_ROWS_AT_ONCE = 1 << 16
# A spreadsheet would run such a cell. Apostrophes count, so that no two names get the same heading.
_FORMULA = re.compile(r"['\s]*[-=+@]")


def read_rows(
    path: Path,
    names: Names | None,
    exact: bool = False,
    label: str | None = None,
    *,
    ignore: Sequence[str] = (),
    aliases: Names = (),
    read_labels: bool = True,
) -> Rows:
    """The columns with these names, or all but the label's if the count matches or there are no names.

    `exact` keeps every decimal digit. A header may have the `aliases` in place of the names.
    """
    try:
        if _is_npy(path):
            return _read_npy(path, names, label, ignore)
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = chain([_as_named(file.readline(), [*(names or ()), *aliases, label, *ignore])], file)
            return read_text(lines, names, exact, label, ignore, aliases, read_labels)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or as .npy.") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None


def write_rows(path: Path, blocks: Iterable[NDArray[Any]], count: int, header: Sequence[str] = ()) -> None:
    """Write `count` rows as they come. A .npy file has no header."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".npz", ".parquet", ".mat"):
        raise InputError(f"{path} would hold CSV text, whatever its name. Write a .csv or a .npy file.")
    if not _is_npy(path):
        with path.open("w", encoding="utf-8") as text:
            text.writelines(csv_lines(blocks, header))
        return
    blocks = iter(blocks)
    first = next(blocks, np.empty(0))
    if first.dtype == object:
        raise InputError(f"{path} cannot hold values this wide without losing bits. Write a CSV file.")
    with path.open("wb") as binary:
        layout = {"descr": first.dtype.str, "fortran_order": False, "shape": (count, *first.shape[1:])}
        np.lib.format.write_array_header_1_0(binary, layout)
        binary.writelines(np.ascontiguousarray(block).data for block in chain([first], blocks))


def csv_lines(blocks: Iterable[NDArray[Any]], header: Sequence[str] = ()) -> Iterator[str]:
    """The text of a CSV file, many lines at a time."""
    if header:
        yield ",".join(_quoted(as_text(name)) for name in header) + "\n"
    for block in blocks:
        for start in range(0, len(block), _ROWS_AT_ONCE):
            part = block[start : start + _ROWS_AT_ONCE]
            columns = (map(str, column) for column in part.reshape(len(part), -1).T.tolist())
            yield "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def as_text(name: str) -> str:
    """A cell that a spreadsheet shows, and does not run."""
    return f"'{name}" if _FORMULA.match(name) else name


def _quoted(cell: str) -> str:
    """Wherever any reader could see a separator or a comment in it."""
    return cell if re.fullmatch(r"[\w. ]+", cell) else '"' + cell.replace('"', '""') + '"'


def _as_named(line: str, names: Names) -> str:
    """A header without the apostrophes that `csv_lines` put before these names."""
    originals = {_quoted(as_text(name)): _quoted(name) for name in names if name and _FORMULA.match(name)}
    return re.sub(r'"(?:[^"]|"")*"', lambda cell: originals.get(cell[0], cell[0]), line) if originals else line


def _is_npy(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def _read_npy(path: Path, names: Names | None, label: str | None, ignore: Sequence[str]) -> Rows:
    try:
        # Mapping the file checks its size against its header before any memory is taken.
        values: NDArray[Any] = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except Exception as error:  # NumPy's header parser lets several kinds of error through
        if isinstance(error, OSError):
            raise
        raise InputError(f"this is not a whole .npy file of numbers ({error}).") from None
    if values.dtype.kind not in "biuf":
        raise InputError(f"its values are {values.dtype}, and real numbers are needed.")
    columns = len(names) + (label is not None) if names else math.prod(values.shape[1:])
    if values.ndim == 0 or math.prod(values.shape[1:]) != columns or (values.ndim > 2 and columns == 1):
        hint = " If a column holds labels, give its number with --label." * (
            values.shape[1:] == (columns + 1,) and label is None
        )
        raise InputError(f"its shape is {values.shape}, but one row a sample is (N, {columns}).{hint}")
    if values.size == 0:
        raise InputError("it has no rows.")
    table = values.reshape(len(values), -1)
    if np.isnan(table.min()):
        row, column = np.argwhere(np.isnan(table))[0] + 1
        raise InputError(f"row {row}{f', column {column}' * (columns > 1)} is NaN. Remove or replace it.")
    picked = pick_columns(None, columns, names, label, "it", ignore=ignore)
    if picked.label is None:
        return Rows(values if values.ndim == 1 else table, has_header=False, unused=picked.unused)
    return Rows(table[:, picked.features], False, table[:, picked.label].tolist(), unused=picked.unused)
