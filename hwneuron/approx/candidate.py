"""What a method delivers: a circuit, and the facts from which its error follows on any input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from hwneuron.circuit import Builder, Circuit, Value, estimate_luts, select
from hwneuron.fixed import Format, Range

INPUT, OUTPUT = "x", "y"
MAX_TABLE_BITS = 16


@dataclass(frozen=True)
class Region:
    """Input codes that one piece of logic serves."""

    codes: Range
    # The logic ignores this many low input bits, so its output is constant on each aligned cell...
    ignored_bits: int = 0
    # ...or it follows a straight line, within this many output steps of the function.
    bound: float | None = None


@dataclass(frozen=True)
class Branch:
    region: Region
    logic: Callable[[Value], Value | int]


@dataclass(frozen=True)
class Candidate:
    method: str
    details: str
    circuit: Circuit
    regions: tuple[Region, ...]

    @cached_property
    def luts(self) -> float:
        return estimate_luts(self.circuit)


def assemble(method: str, details: str, branches: Sequence[Branch], source: Format, result: Format) -> Candidate:
    """Join branches that cover the input's range in ascending order."""
    builder = Builder()
    x = builder.input(INPUT, source.codes)

    def output(branch: Branch) -> Value:
        value = branch.logic(x)
        # Outside its own region a branch may give anything, so only the output's bits are kept.
        return builder.constant(value) if isinstance(value, int) else value.wrap(result.width, result.signed)

    y = output(branches[-1])
    for branch in reversed(branches[:-1]):
        y = select(below(x, branch.region.codes.hi + 1), output(branch), y).named("result")
    return Candidate(method, details, builder.finish(**{OUTPUT: y}), tuple(b.region for b in branches))


def below(x: Value, threshold: int) -> Value:
    """x < threshold, from as few bits as decide it."""
    name = f"below_{'minus_' * (threshold < 0)}{abs(threshold)}"
    if threshold == 0:
        return x.is_negative().named("negative")
    zeros = (threshold & -threshold).bit_length() - 1
    x, threshold = (x >> zeros).named("x_high"), threshold >> zeros
    bits = abs(threshold).bit_length()
    if x.range.width <= bits + 3:
        return x.less(threshold).named(name)
    # The bits above a small threshold need only be compared with the sign, which takes no carry chain.
    near = (x >> bits).equals(threshold >> bits).named("near")
    return select(near, x.wrap(bits).less(threshold % (1 << bits)), x.is_negative().named("negative")).named(name)
