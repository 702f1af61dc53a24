"""A best-first search for the smallest layouts that meet the error."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import count

from hwneuron.approx.accuracy import EXHAUSTIVE_BITS
from hwneuron.approx.candidate import MAX_TABLE_BITS, Candidate
from hwneuron.approx.goal import Goal
from hwneuron.approx.polynomial.core import candidate, round_tables
from hwneuron.approx.polynomial.datapath import Layout, Precision
from hwneuron.approx.polynomial.domain import Domain, domains
from hwneuron.approx.polynomial.fitting import Choices, fit, plausible
from hwneuron.approx.polynomial.segments import Cells, Segments
from hwneuron.approx.polynomial.size import layout_luts
from hwneuron.errors import InputError

_MOST_OFFSET_BITS = 12
_GENEROUS = Precision(guard=8, base=8, rate=6, spare=2, slope=6, bend=4, bend_bits=_MOST_OFFSET_BITS)
_MEAGRE = Precision(guard=0, base=0, rate=-3, spare=0, slope=-3, bend=-4, bend_bits=1)
# The parts of Precision that matter at each degree.
_KNOBS = ((), ("guard", "base", "rate", "spare"), Precision._fields)
# Layouts are estimated only roughly, so the search goes on a little past the first that fits.
_OVERSHOOT, _MOST_FITS, _CELL_BUDGET = 1.1, 12, 1 << 22


def pwl(goal: Goal) -> list[Candidate]:
    found = [candidate(layout, round_tables(layout, fitted)) for layout, fitted in smallest_layouts(goal, (0, 1))]
    if not found:
        problem = goal.problem
        raise InputError(
            f"no piecewise fit from {problem.input} to {problem.output} meets this error within the limits of "
            f"{1 << MAX_TABLE_BITS:,} segments and {EXHAUSTIVE_BITS} significant input bits. "
            "Allow a larger error, or use narrower formats."
        )
    return found


def smallest_layouts(goal: Goal, degrees: Sequence[int]) -> Iterator[tuple[Layout, Choices]]:
    """Layouts that fit, about smallest first, each with its choices of coefficients."""
    order = count()
    queue: list[tuple[float, int, bool, Layout]] = []
    seen: set[Layout] = set()

    def offer(layout: Layout, opened: bool) -> None:
        if not opened or layout not in seen:
            seen.update([layout] * opened)
            heapq.heappush(queue, (layout_luts(layout), next(order), opened, layout))

    @cache
    def viable(generous: Layout, failed_segment: int) -> bool:
        """Whether more precision can help. The answer may change with each segment that fails."""
        return plausible(generous)

    for domain in domains(goal):
        for degree in degrees:
            for layout in _families(domain, degree):
                offer(layout, opened=False)

    cutoff, fits, cells = math.inf, 0, 0
    while queue and queue[0][0] <= cutoff and fits < _MOST_FITS and cells < _CELL_BUDGET:
        luts, _, opened, layout = heapq.heappop(queue)
        if not opened:
            if floor := _least_precision(layout):
                offer(floor, opened=True)
        elif (found := fit(layout)) is not None:
            cutoff, fits, cells = min(cutoff, luts * _OVERSHOOT + 4), fits + 1, cells + layout.cells.count
            yield layout, found
        elif viable(_with(layout, **_GENEROUS._asdict()), layout.cells.segments.troublesome[0]):
            for knob in _KNOBS[layout.degree]:
                offer(_with(layout, **{knob: getattr(layout.precision, knob) + 1}), opened=True)


def _families(domain: Domain, degree: int) -> Iterator[Layout]:
    """Each way of cutting the domain that could work, at too little precision: a lower bound on its size."""
    cuts = 0
    for bits in range((domain.positions.size - 1).bit_length(), -1, -1):
        segments = Segments(domain, bits, degree)
        if segments.index_bits > MAX_TABLE_BITS or (cuts >= 3 and segments.index_bits > 6):
            return
        if degree == 0:
            drops = [bits]
        else:
            # Across an ignored bit, the function may move by no more than the tolerance allows.
            steepest = max(*map(abs, segments.slopes), 1e-9)
            most = min(bits + math.floor(math.log2(2 * max(domain.tolerance, 0.5) / steepest)), bits - degree)
            drops = list({max(most - less, 0): None for less in range(4)})
        cut = [Cells(segments, dropped) for dropped in drops]
        cut = [c for c in cut if degree <= c.offset_bits <= _MOST_OFFSET_BITS and c.count <= 1 << EXHAUSTIVE_BITS]
        if segments.misfit.max() > max(domain.tolerance, 0.5) or not cut:
            continue
        cuts += 1
        for cells in cut:
            for nudge in (False, True)[: 1 + (domain.folded and degree > 0 and cells.dropped == 0)]:
                for lift in (False, True)[: 1 + bool(domain.mirror)]:
                    yield _with(Layout(cells, _MEAGRE, nudge, lift))


def _least_precision(layout: Layout) -> Layout | None:
    """Each knob as low as it can go while the others are generous. None if even that fails."""
    generous = _with(layout, **_GENEROUS._asdict())
    if not plausible(generous):
        return None
    least = {}
    for knob in _KNOBS[layout.degree]:
        values = range(getattr(layout.precision, knob), getattr(generous.precision, knob))
        least[knob] = next((v for v in values if plausible(_with(generous, **{knob: v}))), values.stop)
    return _with(layout, **least)


def _with(layout: Layout, **changes: int) -> Layout:
    """The layout with other precisions, kept within the limits and consistent with each other."""
    wanted = layout.precision._replace(**changes)
    knobs = _KNOBS[layout.degree]
    p = Precision(**{knob: min(getattr(wanted, knob), getattr(_GENEROUS, knob)) for knob in knobs})
    p = p._replace(base=min(p.base, p.guard), bend_bits=min(p.bend_bits, layout.cells.offset_bits))
    if layout.degree == 2:
        p = p._replace(slope=min(p.slope, p.rate))
    return replace(layout, precision=p)
