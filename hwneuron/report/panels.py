"""What one pair of axes shows, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

Style = Literal["line", "dashed", "points", "dots", "bars", "plus", "minus", "nodes", "steps", "ports"]


@dataclass(frozen=True)
class Series:
    x: ArrayLike
    y: ArrayLike
    label: str = ""
    style: Style = "line"
    width: float | None = None  # of a line, if not its style's


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series] = ()
    image: ArrayLike | None = None  # rows of values from 0 to 1, the first at the bottom
    log: str = ""  # the axes that are logarithmic
    bare: bool = False  # a drawing, with no axes
    least_height: float = 0.0  # so that noise about zero looks as small as it is
