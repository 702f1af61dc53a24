"""What the units of one module share while they are built: its ports, its noise, and the search for cores."""

from dataclasses import dataclass, field
from fractions import Fraction

from hwneuron.activations import Shape
from hwneuron.activations.shape import line
from hwneuron.approx import Approximation, approximate
from hwneuron.approx.candidate import INPUT, OUTPUT
from hwneuron.approx.formats import pose
from hwneuron.approx.strategy import Strategy
from hwneuron.circuit import Builder, Value
from hwneuron.circuit.passes import inline
from hwneuron.fixed import Format, Range
from hwneuron.stochastic.noise import Noise


@dataclass(frozen=True)
class Wired:
    """A unit's hardware, and how far its mean can be from the reference: infinite where no bound is known."""

    values: list[Value]
    format: Format
    error: float = 0.0
    noisy: bool = False  # a word that varies about its mean, which any curve or product then shifts

    @property
    def value(self) -> Value:
        return self.values[0]


@dataclass
class Workshop:
    builder: Builder
    noise: Noise
    ports: dict[str, Value]
    strategy: Strategy
    method: str = "auto"
    monotone: bool = False
    notes: dict[str, None] = field(default_factory=dict)  # for the report, each once and in order
    _cores: dict[object, Approximation] = field(default_factory=dict)

    def core(self, x: Wired, key: object, shape: Shape, output: Format, max_error: float | None = None) -> Wired:
        """An activation core, saturated to its output. Equal keys mean equal shapes, and share one search."""
        key = (key, x.format, output, max_error)
        if key not in self._cores:
            method = self.method if shape.curve else "auto"
            problem = pose(shape, x.format, output, clip=True)
            # A saturated unit must not fire, or miss, once in every few thousand slots.
            ends = tuple(map(int, output.quantize([-1 * output.signed, 1])))
            self._cores[key] = approximate(problem, method, max_error, self.monotone, self.strategy, ends)
        found = self._cores[key]
        self.notes[f"a core by {found.candidate.method} ({found.candidate.details})"] = None
        value = inline(found.candidate.circuit, self.builder, {INPUT: x.value})[OUTPUT]
        return Wired([value], output, found.accuracy.bound * output.step)

    def share(self, x: Wired, ends: Range, output: Format) -> Wired:
        """How far x is from one end to the other: exactly 0 and 1 at the ends, and held there beyond them."""
        foot, top = map(x.format.to_fraction, ends)
        slope = Fraction(1) / (top - foot)
        return self.core(x, ends, Shape((line(0, 0), line(slope, -foot * slope, foot), line(0, 1, top))), output)

    def fire(self, probability: Value, bits: int, source: str = "lfsr") -> Value:
        """1 with the probability `probability / 2**bits`: never at 0 or below, always at 1 or above.

        The carry of a sum needs no inverted operand, as a comparison would.
        """
        if bits:
            probability = ((probability + self.noise.uniform(bits, source)).named("trial") >> bits).named("carry")
        return self.builder.constant(0).less(probability).named("fired")


def probability_format(bits: int) -> Format:
    """It holds 1 as well as 0."""
    return Format(False, bits + 1, bits)
