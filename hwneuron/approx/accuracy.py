"""The error of a circuit against its function: measured on every input, or proved from its regions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hwneuron.approx.candidate import INPUT, OUTPUT, Candidate, Region
from hwneuron.approx.goal import Goal
from hwneuron.circuit import Emulator
from hwneuron.errors import TargetError
from hwneuron.fixed import Integers, Range
from hwneuron.fixed.sampling import scatter, spread

EXHAUSTIVE_BITS = 24
_BLOCK = 1 << 16
_SAMPLES = 1 << 18


@dataclass(frozen=True)
class Accuracy:
    """Errors in output steps, against the function clipped to the output's range."""

    limit: float
    bound: float  # holds on every input
    worst: float  # the largest that was seen
    worst_code: int
    mean: float  # of the absolute error
    rms: float
    inputs: int  # behind the mean and the RMS
    exhaustive: bool
    # Input codes at which the logic changes, where tests and plots should look closely.
    edges: tuple[int, ...]


def measure(goal: Goal, candidate: Candidate) -> Accuracy:
    """Raises TargetError unless the candidate meets the goal on every input."""
    problem, emulator = goal.problem, Emulator(candidate.circuit)
    limit, codes = float(goal.tolerance), problem.input.codes
    worst, worst_code, met = -1.0, codes.lo, True

    def look_at(inputs: Integers) -> np.ndarray:
        nonlocal worst, worst_code, met
        outputs = emulator.run({INPUT: inputs})[OUTPUT]
        errors = abs(problem.ideal(inputs, goal.precision).error_of(outputs))
        if errors.max() > worst:
            worst, worst_code = float(errors.max()), int(inputs[errors.argmax()])
        # Float64 can put a correctly rounded output a hair over half a step.
        over = errors > limit
        if met and over.any():
            met = limit >= 0.5 and np.array_equal(outputs[over], problem.nearest(inputs[over]))
            errors[over] = np.minimum(errors[over], limit) if met else errors[over]
        return errors

    edges = tuple(region.codes.lo for region in candidate.regions[1:])
    exhaustive = problem.input.width <= EXHAUSTIVE_BITS
    if exhaustive:
        blocks = _blocks(codes)
    else:
        for region in candidate.regions:
            for inputs in _deciding_inputs(goal, region):
                look_at(inputs)
        look_at(spread(codes, edges, _BLOCK))
        blocks = iter([scatter(codes, _SAMPLES, np.random.default_rng(0))])
    count, total, squares = 0, 0.0, 0.0
    for errors in map(look_at, blocks):
        count, total, squares = count + len(errors), total + errors.sum(), squares + np.square(errors).sum()

    worst = min(worst, limit) if met else worst
    bound = worst if exhaustive else max(worst, *(region.bound or 0.0 for region in candidate.regions))
    if not met or bound > limit:
        step = problem.output.step
        where = f", at x = {problem.input.to_real(worst_code):g}" if bound == worst else ""
        raise TargetError(
            f"{candidate.method} has an error of {bound * step:.6g}{where}, and the limit is {limit * step:.6g}."
        )
    mean, rms = float(total / count), float(np.sqrt(squares / count))
    return Accuracy(limit, bound, worst, worst_code, mean, rms, count, exhaustive, edges)


def _blocks(codes: Range) -> Iterator[Integers]:
    for start in range(codes.lo, codes.hi + 1, _BLOCK):
        yield Range(start, min(start + _BLOCK - 1, codes.hi)).values()


def _deciding_inputs(goal: Goal, region: Region) -> Iterator[Integers]:
    """Where the output is constant and the function monotone, the error is greatest at an end."""
    yield goal.problem.critical(region.codes)
    if region.bound is None:
        bits, (lo, hi) = region.ignored_bits, region.codes
        for cells in _blocks(Range((lo >> bits) + 1, hi >> bits)):
            starts = cells.astype(region.codes.dtype) << bits
            yield starts
            if bits:
                yield starts - 1
