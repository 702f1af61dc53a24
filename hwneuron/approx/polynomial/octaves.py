"""Positions spaced as floating-point numbers are, for functions that calm down away from zero.

Below 2**(bits + 1), a position is the magnitude itself. Each octave above that gets 2**bits positions.
"""

from dataclasses import dataclass

import numpy as np

from hwneuron.circuit import Value, select
from hwneuron.fixed import Integers, Range


@dataclass(frozen=True)
class Octaves:
    bits: int

    def count(self, largest: int) -> int:
        """How many octaves lie above the evenly spaced part."""
        return max(largest.bit_length() - self.bits - 1, 0)

    def position(self, magnitude: int) -> int:
        octave = self.count(magnitude)
        return (magnitude >> octave) + (octave << self.bits)

    def first_magnitude(self, positions: Integers) -> Integers:
        octave = np.maximum((positions >> self.bits) - 1, 0)
        return (positions - (octave << self.bits)) << octave

    def spans(self, largest: int) -> list[Range]:
        """The magnitudes in each octave, from the evenly spaced part up."""
        ends = [(2 << (self.bits + octave)) - 1 for octave in range(self.count(largest) + 1)]
        return [Range((end + 1) // 2 if octave else 0, end) for octave, end in enumerate(ends)]

    def encode(self, magnitude: Value, largest: int, dropped: int) -> Value:
        """The position without its `dropped` low bits, which `magnitude` has lost already."""
        bits = self.bits - dropped
        position = magnitude.wrap(bits + 1).named("octave0")
        for octave in range(1, self.count(largest) + 1):
            inside = (magnitude.wrap(bits, low=octave) | ((octave + 1) << bits)).named(f"octave{octave}")
            position = select(magnitude.bit(bits + octave), inside, position).named("scaled")
        return position
