"""The integer coefficients with which a layout meets the error on every cell."""

from itertools import product
from typing import NamedTuple

import numpy as np

from hwneuron.approx.polynomial.datapath import Arithmetic, Layout
from hwneuron.fixed import Integers

_ARRAYS = Arithmetic(np.where, lambda op, value: op.apply(value), lambda value, name: value)
# How far from the real-valued fit each higher coefficient is tried, by degree.
_RADII = ((), (4,), (4, 2))
_ELEMENTS_AT_ONCE = 1 << 19
_SUSPECTS = 4


class Choices(NamedTuple):
    """By segment and trial: the higher coefficients, and the bases that work with them (none if lo > hi)."""

    higher: Integers  # axis 0 is the power of t, from 1 up
    lo: Integers
    hi: Integers


def choices(layout: Layout, which: Integers) -> Choices:
    cells, p = layout.cells, layout.precision
    fitted = cells.segments.coefficients[which, 1:] * 2.0 ** np.array(layout.fractions[1:])
    trials = np.array(list(product(*(range(-r, r + 1) for r in _RADII[layout.degree]))), dtype=np.int64)
    higher = np.rint(fitted).astype(np.int64).T[:, :, None] + trials.T[:, None, :]

    # Each offset bit has an axis of its own, so broadcasting shares the partial sums between offsets.
    count = cells.offset_bits
    bits = [np.arange(2).reshape(2, *[1] * (position + 2)) for position in range(count)]
    sides = 1 + cells.segments.domain.folded
    negative = np.arange(sides).reshape(sides, *[1] * (count + 2))
    rise = layout.rise(_ARRAYS, list(higher), bits, negative)

    lo, hi = (end.reshape(sides, *[2] * count, len(which), 1) for end in cells.bounds(which))
    shape = (-1, len(which), len(trials))
    least = ((lo << p.guard) - rise).reshape(shape).max(axis=0)
    most = ((((hi + 1) << p.guard) - 1) - rise).reshape(shape).min(axis=0)
    coarser = p.guard - p.base
    return Choices(higher, -(-least >> coarser), most >> coarser)


def plausible(layout: Layout) -> bool:
    """Whether the layout fits the segments that gave trouble before."""
    segments = layout.cells.segments
    suspects = segments.troublesome
    if not suspects:
        steepest = abs(segments.coefficients[:, min(segments.degree, 1)]).argmax()
        suspects += {int(segments.misfit.argmax()): None, int(steepest): None}
    for number in suspects[:_SUSPECTS]:
        found = choices(layout, np.array([number]))
        if not (found.lo <= found.hi).any():
            _suspect(suspects, number)
            return False
    return True


def fit(layout: Layout) -> Choices | None:
    """The choices for every segment, or None if one of them has none."""
    if not plausible(layout):
        return None
    cells = layout.cells
    trials = int(np.prod([2 * radius + 1 for radius in _RADII[layout.degree]]))
    batches = min(-(-cells.count * trials // _ELEMENTS_AT_ONCE), cells.segments.count)
    shape = (cells.segments.count, trials)
    result = Choices(np.empty((layout.degree, *shape), np.int64), *np.empty((2, *shape), np.int64))
    for batch in range(batches):
        # Interleaved batches meet a failing stretch early.
        which = np.arange(batch, cells.segments.count, batches)
        found = choices(layout, which)
        slack = (found.hi - found.lo).max(axis=1)
        if slack.min() < 0:
            _suspect(cells.segments.troublesome, int(which[slack.argmin()]))
            return None
        result.higher[:, which], result.lo[which], result.hi[which] = found
    return result


def _suspect(suspects: list[int], number: int) -> None:
    suspects[:] = [number, *(other for other in suspects if other != number)]
