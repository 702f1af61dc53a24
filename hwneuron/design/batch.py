"""Running a design on a file of samples, with no digit lost at any width."""

from pathlib import Path

import numpy as np

from hwneuron.data import Rows, read_rows
from hwneuron.design.design import Design
from hwneuron.fixed import Overflow, Rounding
from hwneuron.fixed.rounding import DEFAULT_MODES

# Beyond these widths, float64 would lose digits that decide an input's rounding, or bits of an output.
_FLOAT_INPUT_BITS, _FLOAT_OUTPUT_BITS = 32, 53


def run_file(design: Design, path: Path, codes: bool, rounding: Rounding, overflow: Overflow) -> tuple[Rows, int]:
    """The outputs, shaped like the inputs, and how many inputs lay outside their format."""
    names = [field.name for field in design.interface.inputs]
    # Only the default modes are indifferent to digits far below a step, and to those of a value far out of range.
    usual = (rounding, overflow) == DEFAULT_MODES
    rows = read_rows(path, names, exact=design.input.width > _FLOAT_INPUT_BITS or not usual)
    if codes:
        return Rows(design.run_codes(rows.values), rows.has_header), 0
    if design.output.width <= _FLOAT_OUTPUT_BITS:
        outputs = design.run(rows.values, rounding, overflow)
    else:
        exact = np.vectorize(design.output.to_decimal, otypes=[object])
        outputs = exact(design.run_codes(design.input.quantize(rows.values, rounding, overflow)))
    return Rows(outputs, rows.has_header), design.input.count_clipped(rows.values, rounding)
