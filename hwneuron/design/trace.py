"""The points of a design that its plot shows."""

from typing import TYPE_CHECKING

import numpy as np

from hwneuron.approx import Accuracy, Problem
from hwneuron.design.runner import Runner
from hwneuron.fixed import Range, integer_array
from hwneuron.fixed.sampling import scatter

if TYPE_CHECKING:
    from hwneuron.report.plot import Trace

_POINTS = 1 << 14


def trace(problem: Problem, accuracy: Accuracy, runner: Runner) -> "Trace":
    from hwneuron.report.plot import Trace

    shown = _interesting(problem, accuracy)
    if shown.size <= _POINTS:
        codes = shown.values()
    else:
        worst = integer_array([min(max(accuracy.worst_code, shown.lo), shown.hi), *shown])
        codes = np.unique(np.concatenate([scatter(shown, _POINTS, np.random.default_rng(0)), worst]))
    x, outputs = problem.input.to_real(codes), runner.codes(codes)
    reference = problem.shape(x).clip(problem.output.min, problem.output.max)
    error = problem.ideal(codes, max(accuracy.limit, 1) / 256).error_of(outputs)
    return Trace(x, reference, problem.output.to_real(outputs), error)


def _interesting(problem: Problem, accuracy: Accuracy) -> Range:
    """Over all of a wide input, the bend of the function would be thinner than a pixel."""
    reach = int(problem.shape.reach / problem.input.step) + 1
    near = max([reach, *(abs(edge) for edge in accuracy.edges)]) * 5 // 4
    codes = problem.input.codes
    return Range(-near, near).overlap(codes) if codes.magnitude > 8 * near else codes
