"""The methods by name, and the choice among their candidates."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from hwneuron.approx.accuracy import EXHAUSTIVE_BITS, Accuracy, measure
from hwneuron.approx.candidate import Candidate
from hwneuron.approx.direct import direct
from hwneuron.approx.goal import HALF_STEP, UNDER_ONE_STEP, Goal
from hwneuron.approx.plan import plan, plan_tolerance
from hwneuron.approx.polynomial import pwl
from hwneuron.approx.problem import Problem
from hwneuron.approx.table import table
from hwneuron.errors import InputError, TargetError, unknown_name
from hwneuron.fixed.sampling import spread


@dataclass(frozen=True)
class Method:
    description: str
    candidates: Callable[[Goal], list[Candidate]]
    default_tolerance: Callable[[Problem], Fraction] = lambda problem: UNDER_ONE_STEP


@dataclass(frozen=True)
class Approximation:
    candidate: Candidate
    accuracy: Accuracy


def _auto(goal: Goal) -> list[Candidate]:
    found, refusals = [], []
    for method in (direct, table, plan, pwl):
        try:
            found += method(goal)
        except (InputError, TargetError) as refusal:  # another method may still apply
            refusals.append(refusal)
    if not any(candidate.method != "plan" for candidate in found) and not _plan_suffices(goal):
        raise refusals[-1]
    return [candidate for candidate in found if candidate.method != "plan" or _plan_suffices(goal)]


def _plan_suffices(goal: Goal) -> bool:
    return goal.problem.shape.logistic is not None and goal.tolerance >= plan_tolerance(goal.problem)


METHODS = {
    "auto": Method("the smallest of the others that meets the error", _auto),
    "direct": Method("comparisons, shifts and adds, for steps and straight pieces", direct),
    "table": Method("a correctly rounded lookup table", table),
    "pwl": Method("piecewise linear, fitted to the error asked for", pwl),
    "plan": Method("the classic shift-and-add sigmoid, within 0.01895; also tanh", plan, plan_tolerance),
}


def approximate(problem: Problem, method: str = "auto", max_error: float | None = None) -> Approximation:
    """The smallest circuit that the method finds, with its error checked."""
    if method not in METHODS:
        raise unknown_name("method", method, METHODS)
    if max_error is None:
        tolerance = METHODS[method].default_tolerance(problem)
    elif 0 <= max_error < math.inf:
        tolerance = min(Fraction(max_error) / problem.output.to_fraction(1), Fraction(problem.output.codes.size))
    else:
        raise InputError(f"the maximum error must be zero or a positive number, not {max_error}.")
    goal = Goal(problem, tolerance)
    if tolerance < HALF_STEP:
        _require_reachable(goal)
    best = min(METHODS[method].candidates(goal), key=lambda candidate: candidate.luts)
    try:
        return Approximation(best, measure(goal, best))
    except TargetError as miss:
        remedy = "Use auto or pwl" if method == "plan" else "Give the output more fraction bits"
        raise TargetError(f"{miss} {remedy}, or allow a larger error.") from None


def _require_reachable(goal: Goal) -> None:
    """Refuse at once if rounding alone already breaks the limit."""
    problem = goal.problem
    inputs = spread(problem.input.codes, problem.knots[1:], 1 << EXHAUSTIVE_BITS // 2)
    part = problem.ideal(inputs).part
    rounding = float(np.minimum(abs(part), abs(1 - part)).max())
    if rounding > goal.tolerance:
        output = problem.output
        advice = f"Allow an error of {output.step / 2:.17g}"
        if goal.tolerance:
            more = (math.ceil(HALF_STEP / goal.tolerance) - 1).bit_length()
            advice += f", or use the output {'s' if output.signed else 'u'}{output.width + more}f{output.frac + more}"
        raise TargetError(
            f"{output} cannot reach an error of {float(goal.tolerance) * output.step:.6g}: rounding to its "
            f"step of {output.step:.6g} already costs {rounding * output.step:.6g}. {advice}."
        )
