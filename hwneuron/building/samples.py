"""A network's sample rows, labels and input ranges, from whatever form they were given in."""

import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hwneuron.data import read_rows
from hwneuron.data.columns import Names, pick_columns
from hwneuron.errors import InputError
from hwneuron.fixed import Floats
from hwneuron.network import Network

# Within this, every square and every step is a finite float32.
_LARGEST = 1e15


class Samples(NamedTuple):
    values: Floats | None = None
    labels: Sequence[Any] | None = None
    names: Sequence[str] | None = None  # of the features, if a header gave them
    source: str | None = None  # for the command line: a file's name without its folder, which is the user's own affair
    label: str | None = None


def read_samples(data: Any, label: Any, network: Network | None) -> Samples:
    """`data` is a file, an array or a DataFrame. `label` is one of its columns, by name or number, or the labels."""
    column = str(label) if isinstance(label, str | int | np.integer) else None
    if data is None:
        if label is not None:
            raise InputError("--label needs --data.")
        return Samples()
    names = None if network is None else network.inputs or [None] * network.sizes[0]
    if isinstance(data, str | os.PathLike):
        rows = read_rows(Path(data), names, label=column)
        found = Samples(rows.values.reshape(len(rows.values), -1), rows.labels, rows.names, Path(data).name, column)
    else:
        found = _from_array(data, names, column)
    if label is not None and column is None:
        if math.prod(np.shape(label)[1:]) > 1:
            raise InputError("the labels must be one column. They serve only the report, and can be left out.")
        found = found._replace(labels=np.ravel(label).tolist())
    values = np.asarray(found.values, np.float64)
    if found.labels is not None and len(found.labels) != len(values):
        raise InputError(f"there are {len(values):,} rows, but {len(found.labels):,} labels.")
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
    return found._replace(values=values)


def _from_array(data: Any, names: Names | None, column: str | None) -> Samples:
    headings = [str(name) for name in data.columns] if hasattr(data, "columns") else None
    try:
        table = np.asarray(data)
        table = table[:, None] if table.ndim == 1 else table.reshape(len(table), -1)
        picked = pick_columns(headings, table.shape[1], names, column, "the data")
        labels = None if picked.label is None else table[:, picked.label].tolist()
        return Samples(table[:, picked.features].astype(np.float64), labels, picked.names, "<rows>", column)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"the data must be a table of numbers, one row a sample: {error}.") from None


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
