"""The inputs that a polynomial core must serve, folded in two where the function is symmetric."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hwneuron.approx.goal import Goal
from hwneuron.approx.window import Window, windows
from hwneuron.fixed import Floats, Integers, Range
from hwneuron.fixed.integers import working_type

# Stands for "no limit" where a cell lies outside the window. Core values stay far below it.
FREE = 1 << 50
_LARGEST_VALUE = 1 << 42
_SYMMETRY_PROBES = 64


@dataclass(frozen=True, eq=False)
class Domain:
    """The core computes a `level` from a `position`.

    Unfolded, the position is the input code. Folded, a negative code x has the position ~x, and its
    level is inverted in the bits of `mirror`. The output is the level followed by `coarse` fixed bits.
    """

    window: Window
    coarse: int
    mirror: int | None = None  # 0 for an even function; -1 or 2**n - 1 for one that is odd about a level

    @property
    def goal(self) -> Goal:
        return self.window.goal

    @property
    def folded(self) -> bool:
        return self.mirror is not None

    @property
    def filler(self) -> int:
        """The fixed low bits: mid-way, so that mirroring the level mirrors the output."""
        return (1 << self.coarse) >> 1

    @property
    def tolerance(self) -> float:
        return float(self.goal.tolerance / (1 << self.coarse))

    @property
    def positions(self) -> Range:
        codes = self.window.codes
        return Range(0, max(codes.hi, ~codes.lo)) if self.folded else codes

    @cached_property
    def levels(self) -> Range:
        """Covers every level that the window allows."""
        lo, hi = self.goal.allowed(self.goal.problem.critical(self.window.codes))
        return Range((int(lo.min()) - self.filler) >> self.coarse, (int(hi.max()) - self.filler) >> self.coarse)

    def bounds(self, first: Integers, last: Integers) -> tuple[Integers, Integers]:
        """The levels allowed on each run of positions. Axis 0 is the side of the fold."""
        sides = [(first, last), (~last, ~first)][: 1 + self.folded]
        lo = np.full((len(sides), *first.shape), -FREE)
        hi = np.full(lo.shape, FREE)
        codes = self.window.codes
        for side, (start, end) in enumerate(sides):
            start, end = np.maximum(start, codes.lo), np.minimum(end, codes.hi)
            live = start <= end
            if live.any():
                low, high = self.goal.allowed_throughout(start[live], end[live])
                low, high = -((self.filler - low) >> self.coarse), (high - self.filler) >> self.coarse
                if side and self.mirror:
                    if self.mirror > 0:  # only there is inverting bits the same as subtracting
                        low, high = np.maximum(low, 0), np.minimum(high, self.mirror)
                    low, high = self.mirror - high, self.mirror - low
                lo[side][live], hi[side][live] = low, high
        return lo, hi

    def ideal(self, positions: Integers) -> Floats:
        """The function in levels, from whichever side of the fold covers more."""
        codes = self.window.codes
        reflect = self.folded and ~codes.lo > codes.hi
        whole, part, _ = self.goal.problem.ideal(-positions if reflect else positions, self.goal.precision)
        levels = (whole.astype(np.float64) + part) / 2.0**self.coarse
        return self.mirror + 1 - levels if reflect and self.mirror else levels

    @cached_property
    def position_type(self) -> type[Any]:
        return working_type(4 * self.goal.problem.input.codes.size)


def domains(goal: Goal) -> Iterator[Domain]:
    # A loose tolerance needs none of the output's low bits.
    coarsest = max(math.floor(2 * goal.tolerance).bit_length() - 1, 0)
    for window in windows(goal):
        for coarse in range(coarsest, max(coarsest - 3, -1), -1):
            plain = Domain(window, coarse)
            if plain.levels.magnitude < _LARGEST_VALUE:
                yield plain
                mirror = _find_mirror(plain)
                if mirror is not None:
                    yield Domain(window, coarse, mirror)


def _find_mirror(domain: Domain) -> int | None:
    """The symmetry about zero that the function's values show, if any."""
    codes = domain.window.codes
    reach = min(codes.hi, -codes.lo)
    if 4 * reach < codes.size:
        return None
    probes = [reach * i // _SYMMETRY_PROBES for i in range(_SYMMETRY_PROBES + 1)]
    right = np.array(probes, dtype=domain.position_type)
    up, down = domain.ideal(right), domain.ideal(-right)
    slack = 2 * max(domain.tolerance, 1)
    if abs(up - down).max() <= slack:
        return 0
    total = float(np.median(up + down))
    for mirror in (-1, (1 << round(math.log2(max(total, 2)))) - 1):
        if abs(up + down - (mirror + 1)).max() <= slack:
            return mirror
    return None
