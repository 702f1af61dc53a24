"""A graph of stochastic units, each of which knows its float reference and its hardware."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import msgspec

from hwneuron.fixed import Floats, Format
from hwneuron.stochastic.workshop import Wired, Workshop

BIT = Format(False, 1, 0)
Span = tuple[float, float]


class Unit(msgspec.Struct, frozen=True, tag=str.lower, tag_field="unit"):
    # Whether each pulse takes a random draw of its own.
    draws: ClassVar[bool] = False

    def expect(self, operands: list[Floats], settled: bool) -> Floats:
        """The mean output, from those of the operands: on each clock from reset, or `settled` on each row alone."""
        raise NotImplementedError

    def wire(self, shop: Workshop, operands: list[Wired]) -> Wired:
        raise NotImplementedError

    @property
    def memory(self) -> int:
        """The clocks until its mean has settled."""
        return 0


@dataclass(frozen=True, eq=False, repr=False)
class Stream:
    """The output of a unit. Pass it to other units, multiply it with `*`, or give it to `build`."""

    unit: Unit
    operands: tuple["Stream", ...] = ()
    # For pulses, the levels that "never" and "always" stand for. None for a word.
    span: Span | None = None

    def __mul__(self, other: "Stream") -> "Stream":
        from hwneuron.stochastic.compose import multiply

        return multiply(self, other)

    def __repr__(self) -> str:
        carries = "words" if self.span is None else "pulses for {:g} to {:g}".format(*self.span)
        return f"<Stream of {carries}>"

    def level(self, mean: Floats) -> Floats:
        """What a firing rate, or a mean word, stands for."""
        return mean if self.span is None else self.span[0] + (self.span[1] - self.span[0]) * mean

    @cached_property
    def graph(self) -> list["Stream"]:
        return in_order([self])


def in_order(outputs: Iterable[Stream]) -> list[Stream]:
    """Every stream behind these, each after its operands."""
    done: dict[Stream, None] = {}
    pending = list(outputs)[::-1]
    while pending:
        waiting = [operand for operand in pending[-1].operands if operand not in done]
        if pending[-1] in done or not waiting:
            done[pending.pop()] = None
        else:
            pending += reversed(waiting)
    return list(done)
