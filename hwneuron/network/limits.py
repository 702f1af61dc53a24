"""The error that each output is allowed."""

import math
from typing import NamedTuple

import numpy as np

from hwneuron.fixed import Floats, Format
from hwneuron.network.firing import Response
from hwneuron.network.goal import QuantisationGoal
from hwneuron.network.model import Network

DEFAULT_SHARE_OF_SPAN = 0.01
_ROUNDOFF = 1e-12  # of the largest output: what varies by less is a constant
_CONSTANT_BITS = 16


class Constant(NamedTuple):
    code: int
    step: float


class ErrorLimits(NamedTuple):
    errors: Floats
    constants: dict[int, Constant]  # by output


def error_limits(network: Network, goal: QuantisationGoal, usual: Floats, unusual: Floats) -> ErrorLimits:
    """The outputs on the `usual` rows give the spans. Those on the `unusual` ones show which are truly constant."""
    noise = _ROUNDOFF * max(abs(usual).max(), 1e-300)
    spans, widest = np.ptp(usual, axis=0), np.ptp(np.concatenate([usual, unusual]), axis=0)
    spans = np.where(spans > noise, spans, widest)
    for kind, neurons in network.layers[-1].groups:
        spans[neurons] = 1.0 if goal.output == "probabilities" else _whole_range(kind) or spans[neurons]
    errors = DEFAULT_SHARE_OF_SPAN * spans

    constants = {}
    for index, (given, number) in enumerate(zip(goal.max_errors, goal.output_formats, strict=True)):
        if goal.output == "scores" and widest[index] <= noise and not network.is_stochastic:
            constants[index] = _constant(float(usual[0, index]), noise, number, given)
            errors[index] = constants[index].step / 2 + noise
        if given is not None:
            errors[index] = given
    return ErrorLimits(errors, constants)


def _whole_range(kind: Response) -> float | None:
    """Of a bounded activation."""
    sizes = np.geomspace(1e-3, 1e12, 1501)
    x = np.concatenate([-sizes, [0], sizes])
    with np.errstate(all="ignore"):
        y = kind(x)
    if not np.isfinite(y).all() or np.ptp(y) > 1.001 * np.ptp(y[abs(x) <= 1e6]):
        return None
    return float(np.ptp(y).round(9))


def _constant(value: float, noise: float, number: Format | None, error: float | None) -> Constant:
    if number:
        return Constant(round(value / number.step), number.step)
    if abs(value) <= noise:
        return Constant(0, 2.0**-_CONSTANT_BITS)
    step = 2.0 ** (math.frexp(value)[1] - _CONSTANT_BITS)
    while error is not None and abs(round(value / step) * step - value) > error:
        step /= 2
    return Constant(round(value / step), step)
