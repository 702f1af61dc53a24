"""A function as straight pieces plus a curve.

The pieces are exact rationals, so a step or a ramp is exact at any width. The curve holds only what
is left over, so it keeps its sign and its digits where the function hugs a line.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.activations.maths import Maths, float_maths


def exact(value: float | Fraction) -> Fraction:
    """The rational that a parameter stands for: 0.01 means 1/100, and 1/6 a sixth."""
    simple = Fraction(value).limit_denominator(10**6)
    return simple if isinstance(value, float) and float(simple) == value else Fraction(value)


class Line(NamedTuple):
    """slope * x + intercept, from `start` up to the next line. With `after`, from just past `start`."""

    slope: Fraction
    intercept: Fraction
    start: Fraction | None = None
    after: bool = False


def line(
    slope: float | Fraction,
    intercept: float | Fraction,
    start: float | Fraction | None = None,
    after: bool = False,
) -> Line:
    return Line(exact(slope), exact(intercept), None if start is None else exact(start), after)


class Logistic(NamedTuple):
    """gain * sigmoid((x - theta) / rho) + offset."""

    theta: Fraction
    rho: Fraction
    gain: int = 1
    offset: int = 0


@dataclass(frozen=True)
class Shape:
    lines: tuple[Line, ...] = (line(0, 0),)
    curve: Callable[[Maths, Any], Any] | None = None
    # Between these points and the starts of the lines, the function and its curve are both monotone.
    # Error bounds for wide inputs rest on that.
    turns: tuple[float, ...] = ()
    # The default input format covers [-reach, reach).
    reach: float = 8.0
    # Set where the function is a scaled sigmoid, which is what PLAN approximates.
    logistic: Logistic | None = None

    def __call__(self, x: ArrayLike) -> NDArray[np.float64]:
        values = np.asarray(x, dtype=np.float64)
        result = np.full(values.shape, np.nan)
        with np.errstate(over="ignore", under="ignore"):
            for slope, intercept, start, after in self.lines:
                edge = -np.inf if start is None else float(start)
                piece = float(slope) * values + float(intercept) if slope else float(intercept)
                np.copyto(result, piece, where=values > edge if after else values >= edge)
            result += self.curve_at(values)
        return result

    def curve_at(self, x: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.curve is None:
            return np.zeros(x.shape)
        largest = np.finfo(np.float64).max  # stands in for infinity, which times zero would be NaN
        with np.errstate(over="ignore", under="ignore"):
            return np.asarray(self.curve(float_maths(), np.clip(x, -largest, largest)))
