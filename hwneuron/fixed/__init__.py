"""Fixed-point formats, rounding and overflow, exact at any width."""

from hwneuron.fixed.format import Format
from hwneuron.fixed.integers import Floats, Integers, Range, integer_array
from hwneuron.fixed.rounding import Overflow, Rounding

__all__ = ["Floats", "Format", "Integers", "Overflow", "Range", "Rounding", "integer_array"]
