"""Cells of text as numbers, with a point or a comma as the decimal mark."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwneuron.errors import InputError

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# No format has a step or a range beyond ten to this power.
_LARGEST_EXPONENT = 3000


class NumberReader:
    """Reads one file's cells. A comma is a decimal mark only if the file as a whole bears that out."""

    def __init__(self, exact: bool) -> None:
        self._exact = exact
        self._has_point = self._has_clear_comma = False
        self._first_comma = ""

    def column(self, rows: Sequence[tuple[int, list[str]]], index: int) -> NDArray[Any]:
        texts = [cells[index] for _, cells in rows]
        joined = "".join(texts)
        self._has_point |= "." in joined
        if not self._exact and "_" not in joined:
            with suppress(ValueError):
                values = np.array(texts, dtype=np.float64)
                if not np.isnan(values).any():
                    return values
        numbers = [self._cell(cells[index], f"line {line}, column {index + 1}") for line, cells in rows]
        return np.array(numbers, dtype=object if self._exact else np.float64)

    def finish(self) -> None:
        if self._first_comma and (self._has_point or not self._has_clear_comma):
            raise InputError(
                f"{self._first_comma} is ambiguous: its comma could mark decimals or thousands. "
                "Write every number with a decimal point and no thousands separator."
            )

    def _cell(self, text: str, place: str) -> float | Decimal:
        plain = text.strip().replace("\N{MINUS SIGN}", "-")
        plain = {"true": "1", "false": "0"}.get(plain.lower(), plain)
        if not plain:
            raise InputError(f"{place} is empty. Fill it in, or remove the row.")
        if "," in plain:
            self._first_comma = self._first_comma or f"{plain!r} at {place}"
            self._has_clear_comma |= not _GROUPED.fullmatch(plain)
            plain = plain.replace(",", ".")
        with suppress(ValueError, ArithmeticError):
            value = float(plain)
            if "_" not in plain and not math.isnan(value):
                exact = self._exact and abs(Decimal(plain).adjusted()) < _LARGEST_EXPONENT
                return Decimal(plain) if exact else value
        raise InputError(f"{place} holds {text.strip()!r}, which is not a number.")
