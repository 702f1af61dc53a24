"""Which columns of a table are a design's inputs, and which holds the labels."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from hwneuron.errors import InputError, unknown_name

Names = Sequence[str | None]  # None for an input that has no name
_SHOWN = 6


class Columns(NamedTuple):
    features: list[int]
    label: int | None
    by_name: bool  # the header named every input
    names: list[str] | None  # the features' headings, if each has its own


def default_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def position_of(header: Sequence[str], name: str | None) -> int | None:
    found = [index for index, cell in enumerate(header) if name and cell.strip().casefold() == name.strip().casefold()]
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
) -> Columns:
    """By name if the header has every input's, else all but the label's and empty ones. `where` is for errors."""
    labelled = None if label is None else _label_position(header, count, label)
    others = [index for index in range(count) if index != labelled and index not in spacers]
    indexed = bool(
        header and re.fullmatch(r"|unnamed: 0", header[0].strip().casefold()) and 0 in others
    )  # by a DataFrame
    names = [None] * max(len(others) - indexed, 1) if names is None else names
    positions = [position_of(header or [], name) for name in names]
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
    headings = [header[index].strip() for index in features if index < len(header)] if header else []
    own = len({heading.casefold() for heading in headings if not re.fullmatch(r"\d*", heading)}) == len(features)
    return Columns(features, labelled, by_name, headings if own else None)


def _label_position(header: Sequence[str] | None, count: int, label: str) -> int:
    if (named := position_of(header or [], label)) is not None:
        return named
    if not re.fullmatch(r"\s*-?\d+\s*", label):
        if header:
            raise unknown_name("label column", label, [cell.strip() for cell in header[:: max(len(header) // 40, 1)]])
        raise InputError(f"it has no header, so no column is named {label}. Give the column's number, from 0.")
    if not -count <= int(label) < count:
        raise InputError(f"it has {count} columns, numbered from 0, so there is no column {label}.")
    return int(label) % count


def _miscount(count: int, names: Names, labelled: bool, where: str) -> str:
    message = f"{where} has {count} columns{' beside the label' * labelled}, and the design takes {len(names)}."
    if count == len(names) + 1 and not labelled and len(names) > 1:
        return f"{message} If one holds labels, name it with --label."
    if None in names:
        return message
    listed = ", ".join(map(str, names[:_SHOWN])) + ", ..." * (len(names) > _SHOWN)
    remedy = f"Add a header line that names {listed}: that picks from several columns, and allows decimal commas in one"
    return f"{message} {remedy}."
