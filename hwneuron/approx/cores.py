"""Activation cores as parts of a larger circuit."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from hwneuron.activations import Shape
from hwneuron.approx.candidate import INPUT, OUTPUT
from hwneuron.approx.formats import pose
from hwneuron.approx.methods import Approximation, approximate
from hwneuron.approx.strategy import Strategy
from hwneuron.circuit import Value
from hwneuron.circuit.passes import inline
from hwneuron.fixed import Format


@dataclass
class Cores:
    """Searches for each core once, however often it is used."""

    strategy: Strategy
    method: str = "auto"  # for curves; straight pieces always take the smallest
    monotone: bool = False
    _found: dict[Hashable, Approximation] = field(default_factory=dict)

    def find(
        self,
        key: Hashable,
        shape: Shape,
        formats: tuple[Format, Format],
        max_error: float | None = None,
        probability: bool = False,
    ) -> Approximation:
        """Saturated to its output. Equal keys mean equal shapes."""
        key, result = (key, formats, max_error, probability), formats[1]
        if key not in self._found:
            # A saturated unit must not fire, or miss, once in every few thousand slots.
            pinned = tuple(map(int, result.quantize([-1 * result.signed, 1]))) if probability else ()
            problem, method = pose(shape, *formats, clip=True), self.method if shape.curve else "auto"
            self._found[key] = approximate(problem, method, max_error, self.monotone, self.strategy, pinned)
        return self._found[key]


def wire_core(core: Approximation, x: Value, prefix: str = "") -> Value:
    return inline(core.candidate.circuit, x.builder, {INPUT: x}, prefix=prefix)[OUTPUT]
