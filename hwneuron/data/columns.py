"""Which columns of a table are a design's inputs, and which holds the labels."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from hwneuron.errors import InputError, unknown_name

Names = Sequence[str | None]  # None for an input that has no name
_SHOWN = 6
IGNORE_HINT = "If the column is not a feature, leave it out with --ignore."


class Columns(NamedTuple):
    features: list[int]
    label: int | None
    by_name: bool  # the header named every input
    headings: list[str] | None  # of the features
    unused: list[int]  # those among the features that were to be ignored, but keep their place
    indexed: bool  # a DataFrame's index was skipped


def default_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def own_names(headings: Sequence[str] | None) -> list[str] | None:
    """The headings, if each names its column. 400 and 500 do, and 0, 1, 2 only count the columns."""
    if not headings or len({heading.casefold() for heading in headings if heading}) < len(headings):
        return None
    return None if all(cell.isdecimal() and float(cell) <= len(headings) + 1 for cell in headings) else list(headings)


def position_of(header: Sequence[str], name: str | None) -> int | None:
    found = [index for index, cell in enumerate(header) if name and cell.strip().casefold() == name.strip().casefold()]
    exact = [index for index in found if header[index].strip() == name]
    found = exact if len(exact) == 1 else found
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are named {name}. Rename all but one.")
    return found[0] if found else None


def pick_columns(
    header: Sequence[str] | None,
    count: int,
    names: Names | None,
    label: str | None,
    where: str,
    spacers: Collection[int] = (),
    ignore: Sequence[str] = (),
) -> Columns:
    """By name if the header has every input's, else all but the label's and empty ones. `where` is for errors."""
    labelled = None if label is None else _position(header, count, label, "label column")
    ignored = {_position(header, count, column, "column") for column in ignore}
    if labelled in ignored:
        raise InputError(f"column {label} holds the labels, and cannot be ignored.")
    others = [index for index in range(count) if index != labelled and index not in spacers]
    indexed = bool(
        header and re.fullmatch(r"|unnamed: 0", header[0].strip().casefold()) and 0 in others
    )  # by a DataFrame
    kept = [index for index in others[indexed:] if index not in ignored]
    if ignored and not kept:
        raise InputError("--ignore leaves no features.")
    # Only by their names can the others be found in this table again. Without names, an ignored column keeps its place.
    if ignored and own_names(_headings(header, kept)) and (names is None or len(names) == len(kept)):
        others = others[:indexed] + kept
    names = [None] * max(len(others) - indexed, 1) if names is None else names
    positions = _positions(header or [], names)
    features, by_name = [position for position in positions if position is not None], None not in positions
    if not by_name:
        features = others[indexed and len(others) == len(names) + 1 :]
        if len(features) != len(names):
            raise InputError(_miscount(len(features), names, labelled is not None, where))
        # Made-up names, x0, x1 and so on, say nothing against a header that differs from them.
        if any(position is not None for position in positions) and list(names) != default_names(len(names)):
            raise InputError(f"the header names some of the inputs, but has no column {names[positions.index(None)]}.")
    elif labelled in features:
        raise InputError(f"column {label} is one of the model's inputs, and cannot be the label.")
    unused = [place for place, index in enumerate(features) if index in ignored]
    return Columns(features, labelled, by_name, _headings(header, features), unused, indexed and 0 not in features)


def in_order(x: Any, names: Sequence[str]) -> Any:
    """A DataFrame's columns, or the entries of one of its rows, are picked as a file's are. All else passes."""
    if not hasattr(x, "iloc") or (len(names) == 1 and x.ndim == 1):
        return x
    header = list(map(str, x.axes[-1]))
    features = pick_columns(header, len(header), names, None, "the frame").features
    return np.asarray(x.take(features, axis=x.ndim - 1), np.float64)


def _positions(header: Sequence[str], names: Names) -> list[int | None]:
    """Where nothing else tells against it, petal_width stands for "petal width (cm)"."""
    cells, wanted = ([_bare(text or "") for text in texts] for texts in (header, names))
    places = {cell: index for index, cell in enumerate(cells)}
    counts = Counter(cells)
    if len(set(wanted)) == len(wanted) and all(name and counts[name] == 1 for name in wanted):
        return [places[name] for name in wanted]
    found = [position_of(header, name) for name in names]
    # Of the names T and t, a lone column t is only the second.
    pairs, uses = zip(found, names, strict=True), Counter(found)
    return [at if at is None or uses[at] == 1 or header[at].strip() == name else None for at, name in pairs]


def _bare(name: str) -> str:
    return re.sub(r"[\s_]|(?<=.)[(\[][^()\[\]]*[)\]]\s*$", "", name.casefold())


def _headings(header: Sequence[str] | None, columns: Sequence[int]) -> list[str] | None:
    return [header[index].strip() for index in columns] if header else None


def _position(header: Sequence[str] | None, count: int, label: str, kind: str) -> int:
    if (named := position_of(header or [], label)) is not None:
        return named
    if not re.fullmatch(r"\s*-?\d+\s*", label):
        if header:
            raise unknown_name(kind, label, [cell.strip() for cell in header[:: max(len(header) // 40, 1)]])
        raise InputError(f"it has no header, so no column is named {label}. Give the column's number, from 0.")
    if not -count <= int(label) < count:
        raise InputError(f"it has {count} columns, numbered from 0, so there is no column {label}.")
    return int(label) % count


def _miscount(count: int, names: Names, labelled: bool, where: str) -> str:
    message = f"{where} has {count} columns{' beside the label' * labelled}, and the design takes {len(names)}."
    extra = count == len(names) + 1 and not labelled
    message += " If one holds labels, name it with --label." * extra
    if None in names or (extra and len(names) > 1):
        return message
    listed = ", ".join(map(str, names[:_SHOWN])) + ", ..." * (len(names) > _SHOWN)
    remedy = f"Add a header line that names {listed}: that picks from several columns, and allows decimal commas in one"
    return f"{message} {remedy}."
