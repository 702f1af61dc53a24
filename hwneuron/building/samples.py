"""A network's sample rows, labels and input ranges, from whatever form they were given in."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hwneuron.data import Rows, read_rows
from hwneuron.data.columns import IGNORE_HINT, Names, own_names, pick_columns
from hwneuron.data.numbers import NumberReader
from hwneuron.errors import InputError
from hwneuron.fixed import Floats
from hwneuron.network import Network

# Within this, every square and every step is a finite float32.
_LARGEST = 1e15
_SURELY_A_COUNTER = 20  # rows
_ID = re.compile(r"(?i:(.*[\W_])?id)|.*[a-z]I[dD]|(?i:unnamed: [\d.]+)|")
_COUNTER = re.compile(r"(row|sample|record|case|obs|serial)?[\W_]*(index|idx|row|no|nr|num|number|#)?\.?", re.I)


class Samples(NamedTuple):
    values: Floats | None = None
    labels: Sequence[Any] | None = None
    names: Sequence[str] | None = None  # of the features, if a header gave them
    source: str | None = None  # for the command line: a file's name without its folder, which is the user's own affair
    label: str | None = None
    ignored: Sequence[str] = ()  # the columns that training must not learn from


def read_samples(data: Any, label: Any, network: Network | None, ignore: Sequence[str] | None = None) -> Samples:
    """`data` is a file, an array or a DataFrame. `label` is one of its columns, by name or number, or the labels.

    `ignore` is for training: those columns, and any that number the rows, are left out or made constant.
    """
    column = str(label) if isinstance(label, str | int | np.integer) else None
    if data is None:
        if label is not None:
            raise InputError("--label needs --data.")
        return Samples()
    names = None if network is None else network.inputs or [None] * network.sizes[0]
    if isinstance(data, str | os.PathLike):
        rows, source = read_rows(Path(data), names, label=column, ignore=ignore or ()), Path(data).name
    else:
        rows, source = _from_array(data, names, column, ignore or ()), "<rows>"
    values, labels = np.asarray(rows.values, np.float64), rows.labels
    values = values[:, None] if values.ndim == 1 else values
    if label is not None and column is None:
        if math.prod(np.shape(label)[1:]) > 1:
            remedy = "They serve only the report, and can be left out." if ignore is None else "Give each row's class."
            raise InputError(f"the labels must be one column, and not one-hot. {remedy}")
        # NumPy would turn a NaN among words into the word "nan".
        labels = np.ravel(np.array(label, object) if isinstance(label, list | tuple) else label).tolist()
    if labels is not None and len(labels) != len(values):
        raise InputError(f"there are {len(values):,} rows, but {len(labels):,} labels.")
    if labels is not None and (column is None or source == "<rows>"):
        numbers = NumberReader(exact=False)
        numbers.check_labels(list(map(str, labels)))
        numbers.finish()
    if (bad := np.argwhere(~(abs(values) <= _LARGEST))).size:
        row, feature = bad[0]
        raise InputError(
            f"row {row + 1}, feature {feature + 1} of the data is {values[row, feature]}. Remove or replace it."
        )
    if len(values) < 2:
        raise InputError(
            "one row cannot show how the inputs vary. Give more"
            + (", or their ranges with --range." if network else ".")
        )
    if ignore is None:
        titled = not any(map(str.isdecimal, rows.headings or ()))  # a number makes a poor name for a port
        return Samples(values, labels, own_names(rows.headings) if titled else None, source, column)
    values, kept_names, ignored = _learnable(rows, values, ignore, fixed_inputs=network is not None)
    return Samples(values, labels, kept_names, source, column, ignored)


def _learnable(
    rows: Rows, values: Floats, ignore: Sequence[str], fixed_inputs: bool
) -> tuple[Floats, list[str] | None, list[str]]:
    """The features that training may learn from, their names, and what was left out or else made constant."""
    headings = rows.headings or []
    counters = [i for i, heading in enumerate(headings) if i not in rows.unused and _counts_rows(heading, values[:, i])]
    kept = [index for index in range(values.shape[1]) if index not in (*counters, *rows.unused)]
    if not kept:  # a table of one value against its index
        counters, kept = [], counters
    ignored = [
        *["the index"] * rows.indexed,
        *ignore,
        *(headings[index] or "the column with no heading" for index in counters),
    ]
    if not fixed_inputs and headings and (left := own_names([headings[index] for index in kept])):
        return values[:, kept], left, ignored
    if not own_names(headings) and 0 in kept and _starts_with_a_counter(values[:, kept]):
        kept, ignored = kept[1:], [*ignored, "the first feature, which counts the rows"]
    values = np.where(np.isin(range(values.shape[1]), kept), values, values.mean(axis=0))
    return values, own_names(headings), ignored


def _starts_with_a_counter(values: Floats) -> bool:
    """With no heading to tell by, an id is a first feature that counts the rows in order, from 0 or 1."""
    counts = len(values) >= _SURELY_A_COUNTER and values[0, 0] in (0, 1) and (np.diff(values[:, 0]) == 1).all()
    return bool(counts and np.ptp(values[:, 1:], axis=0).any())


def _counts_rows(heading: str, values: Floats) -> bool:
    """An id may have gaps. Under a heading such as "index", which could be a quantity, there must be none."""
    gaps = np.diff(np.sort(values))
    if _ID.fullmatch(heading):
        return bool(gaps.all() and (values % 1 == 0).all())
    return bool(_COUNTER.fullmatch(heading) and (gaps == 1).all())


def _from_array(data: Any, names: Names | None, column: str | None, ignore: Sequence[str]) -> Rows:
    headings = [str(name) for name in data.columns] if hasattr(data, "columns") else None
    hint = ""
    try:
        table = np.asarray(data)
        table = table[:, None] if table.ndim == 1 else table.reshape(len(table), -1)
        picked = pick_columns(headings, table.shape[1], names, column, "the data", ignore=ignore)
        labels = None if picked.label is None else table[:, picked.label].tolist()
        hint = f" {IGNORE_HINT}" * (names is None and not picked.unused)
        return Rows(
            table[:, picked.features].astype(np.float64),
            picked.by_name,
            labels,
            picked.headings,
            picked.unused,
            picked.indexed,
        )
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"the data must be a table of numbers, one row a sample: {error}.{hint}") from None


def read_ranges(given: Any, count: int) -> Floats | None:
    """From "LO:HI,LO:HI", a pair, or pairs: one for all the inputs, or one for each."""
    if given is None:
        return None
    try:
        text = given.replace("\N{MINUS SIGN}", "-").strip(" ,;") if isinstance(given, str) else None
        pairs = np.array(
            given if text is None else [part.split(":") for part in re.split("[,;]", text)], np.float64, ndmin=2
        )
    except (TypeError, ValueError):
        pairs = np.empty((0, 0))
    if pairs.shape[1:] != (2,) or not (abs(pairs) <= _LARGEST).all():
        raise InputError(f"ranges are written LO:HI or LO:HI,LO:HI,..., with decimal points, and not {given!r}.")
    if len(pairs) not in (1, count):
        raise InputError(f"the model has {count} inputs, so it takes one range or {count}, and not {len(pairs)}.")
    if (backwards := pairs[pairs[:, 0] > pairs[:, 1]]).size:
        raise InputError("the range {:g}:{:g} ends below its start.".format(*backwards[0]))
    return np.broadcast_to(pairs, (count, 2)).T.copy()
