"""A quick estimate of a layout's LUTs, made before it has coefficients or a circuit."""

import numpy as np

from hwneuron.approx.polynomial.datapath import Layout
from hwneuron.approx.window import Window


def layout_luts(layout: Layout) -> float:
    cells, p = layout.cells, layout.precision
    segments, domain = cells.segments, cells.segments.domain
    spans = np.ptp(segments.coefficients, axis=0) * 2.0 ** np.array(layout.fractions)
    widths = [int(span).bit_length() for span in spans]
    # The top bits of a smooth sequence are nearly free; each other bit is a random function of the index.
    per_bit = max(segments.count / 13, 1)
    free = max(segments.index_bits - 3, 0)
    luts = sum(max(width - free, 0) * per_bit + min(width, free) * per_bit / 4 for width in widths)

    level = domain.levels.width
    if layout.degree:
        top_row = layout.rates.width + p.guard - p.rate - 1
        luts += _rows(top_row, layout.rates.width, cells.offset_bits) + level + p.base
    if layout.degree == 2:
        luts += _rows(widths[2] + p.rate - p.bend - 1, widths[2], p.bend_bits) + layout.rates.width
    if domain.folded:
        luts += cells.offset_bits + segments.index_bits + 3 * layout.lift + layout.nudge
    if domain.mirror or domain.window.before or domain.window.after:
        luts += level
    return luts + _edges(domain.window)


def _rows(top_row: int, factor: int, count: int) -> int:
    return sum(min(max(top_row - row, 0), factor) + 1 for row in range(count))


def _edges(window: Window) -> float:
    """A comparison costs by the bits above its threshold's trailing zeros."""
    width = window.goal.problem.input.width
    edges = [window.codes.lo] * bool(window.before) + [window.codes.hi + 1] * bool(window.after)
    return sum((width - (edge & -edge).bit_length()) / 2 for edge in edges if edge)
