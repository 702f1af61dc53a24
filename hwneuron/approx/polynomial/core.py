"""A fitted layout as a circuit."""

from collections.abc import Callable, Sequence

import numpy as np

from hwneuron.approx.candidate import Candidate
from hwneuron.approx.polynomial.datapath import Arithmetic, Layout
from hwneuron.approx.polynomial.fitting import Choices
from hwneuron.circuit import Value, select
from hwneuron.fixed import Integers, Range

_CIRCUIT = Arithmetic(
    select,
    lambda op, value: value.wrap(op.width, op.signed),
    lambda value, name: value.named(name),
)
_COEFFICIENTS = ("base", "slope", "bend")
_SHAPES = ("flat", "linear", "quadratic")

# From the segment's index to its coefficients.
Lookup = Callable[[Value], Sequence[Value]]


def candidate(layout: Layout, lookup: Lookup) -> Candidate:
    segments = layout.cells.segments
    details = f"{segments.count:,} {_SHAPES[layout.degree]} segment{'s' * (segments.count > 1)}"
    details += ", folded by symmetry" * segments.domain.folded
    return segments.domain.window.candidate("pwl", details, lambda x: _core(layout, lookup, x), layout.cells.dropped)


def _core(layout: Layout, lookup: Lookup, x: Value) -> Value:
    cells, p = layout.cells, layout.precision
    segments, domain = cells.segments, cells.segments.domain
    negative = x.is_negative().named("negative")
    width = cells.offset_bits + segments.index_bits
    position = x.wrap(width, low=cells.dropped).named("position")
    if domain.folded:
        position = select(negative, (position ^ ((1 << width) - 1)).named("mirrored"), position).named("folded")
    index = position.wrap(segments.index_bits, low=cells.offset_bits).named("segment")
    bits = [position.bit(i).named(f"offset{i}") for i in range(cells.offset_bits)]
    base, *higher = (value.named(name) for value, name in zip(lookup(index), _COEFFICIENTS, strict=False))

    total: Value = (base << (p.guard - p.base)) + layout.rise(_CIRCUIT, higher, bits, negative)
    levels = domain.levels
    if domain.mirror:
        levels = levels.hull(Range(domain.mirror - levels.hi, domain.mirror - levels.lo))
    level = total.named("total").wrap(levels.width, levels.signed, p.guard).named("level")
    if domain.mirror:
        level = select(negative, (level ^ domain.mirror).named("inverted"), level).named("unfolded")
    return (level << domain.coarse) | domain.filler


def round_tables(layout: Layout, found: Choices) -> Lookup:
    """Tables of the coefficients with the most trailing zeros, which take the least logic."""
    rates = layout.rates
    bases = _roundest(found.lo, found.hi)
    score = _trailing_zeros(bases) + _trailing_zeros(found.higher).sum(axis=0)
    if layout.degree:
        score -= 64 * ((found.higher[0] < rates.lo) | (found.higher[0] > rates.hi))
    best = np.where(found.lo <= found.hi, score, -1000).argmax(axis=1)
    rows = np.arange(len(best))
    order = addresses(layout)
    tables = [column[rows, best][order].tolist() for column in (bases, *found.higher)]
    return lambda index: [index.lookup(values) for values in tables]


def addresses(layout: Layout) -> Integers:
    """The segment at each table address. An unused address repeats one that differs from it in one bit."""
    segments = layout.cells.segments
    size = 1 << segments.index_bits
    order = np.full(size, -1)
    order[(np.arange(segments.count) + segments.numbers.lo % size) % size] = np.arange(segments.count)
    for bit in reversed(range(segments.index_bits)):
        order = np.where(order < 0, order[np.arange(size) ^ (1 << bit)], order)
    return order


def _roundest(lo: Integers, hi: Integers) -> Integers:
    best = hi
    for zeros in range(1, int((hi - lo).max(initial=0)).bit_length() + 8):
        rounded = hi >> zeros << zeros
        best = np.where(rounded >= lo, rounded, best)
    return best


def _trailing_zeros(values: Integers) -> Integers:
    return np.minimum(np.bitwise_count(((values & -values) - 1).astype(np.uint64)), 8).astype(np.int64)
