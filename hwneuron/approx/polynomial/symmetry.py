"""The ways to present a function to a polynomial core, found from its values alone."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hwneuron.approx.candidate import MAX_TABLE_BITS
from hwneuron.approx.goal import Goal
from hwneuron.approx.polynomial.domain import Domain
from hwneuron.approx.polynomial.octaves import Octaves
from hwneuron.approx.polynomial.segments import Segments
from hwneuron.approx.window import windows

_LARGEST_LEVEL = 1 << 42
_PROBES = 256
# With no more even segments than this, spacing them by octave cannot repay its logic.
_FEW_SEGMENTS = 128
_MOST_OCTAVES = 40


def domains(goal: Goal) -> Iterator[Domain]:
    # A loose tolerance needs none of the output's low bits.
    coarsest = max(math.floor(2 * goal.tolerance).bit_length() - 1, 0)
    spacing: dict[bool, Octaves | None] = {}
    for window in windows(goal):
        for coarse in range(coarsest, max(coarsest - 3, -1), -1):
            plain = Domain(window, coarse)
            if plain.levels.magnitude >= _LARGEST_LEVEL:
                continue
            for mirror in dict.fromkeys((None, _find_mirror(plain))):
                domain = replace(plain, mirror=mirror)
                start, end = domain.ideal(np.array(domain.positions, dtype=domain.position_type))
                domain = replace(domain, flipped=bool(end < start))
                yield domain
                if domain.magnitudes.lo >= 0:
                    if domain.folded not in spacing:
                        spacing[domain.folded] = _find_octaves(domain)
                    if spacing[domain.folded]:
                        yield replace(domain, octaves=spacing[domain.folded])


def _find_mirror(domain: Domain) -> int | None:
    """The symmetry about zero, if there is one."""
    codes = domain.window.codes
    reach = min(codes.hi, -codes.lo)
    if 4 * reach < codes.size:
        return None
    probes = [reach * i // _PROBES for i in range(_PROBES + 1)]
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


def _find_octaves(domain: Domain) -> Octaves | None:
    """The spacing that needs the fewest linear segments, if that is far fewer than even spacing needs."""
    best, fewest = None, _segments_needed(domain, 1 << MAX_TABLE_BITS)
    if fewest <= _FEW_SEGMENTS:
        return None
    fewest //= 2
    width = domain.magnitudes.width
    for bits in range(max(width - _MOST_OCTAVES, 1), width - 2):
        spaced = replace(domain, octaves=Octaves(bits))
        if _resolves(spaced, bits) and (count := _segments_needed(spaced, fewest)) <= fewest:
            best, fewest = Octaves(bits), count
    return best


def _resolves(domain: Domain, bits: int) -> bool:
    """Whether the function moves little enough across the inputs that share a position."""
    first, last = max(domain.positions.lo, 2 << bits), domain.positions.hi
    probes = np.array([first + (last - first) * i // _PROBES for i in range(_PROBES)], dtype=domain.position_type)
    return bool(abs(domain.ideal(probes + 1) - domain.ideal(probes)).max() <= domain.tolerance / 3)


def _segments_needed(domain: Domain, most: int) -> int:
    """More than `most` if that is so."""
    for bits in range(domain.longest_segment, -1, -1):
        segments = Segments(domain, bits, 1)
        if segments.count > most or segments.misfit.max() <= max(domain.tolerance, 0.5) / 2:
            break
    return segments.count
