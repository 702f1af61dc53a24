"""An activation with its parameters chosen."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.activations.catalogue import ACTIVATIONS
from hwneuron.activations.shape import Shape
from hwneuron.errors import InputError, unknown_name

_LARGEST_PARAMETER = 1e30


@dataclass(frozen=True)
class Activation:
    """A float reference. Call it on numbers or arrays."""

    name: str
    parameters: Mapping[str, float]
    shape: Shape = field(compare=False, repr=False)

    def __call__(self, x: ArrayLike) -> NDArray[np.float64]:
        return self.shape(x)[()]

    def __str__(self) -> str:
        settings = ", ".join(f"{name}={value:g}" for name, value in self.parameters.items())
        return f"{self.name}({settings})" if settings else self.name

    @property
    def definition(self) -> str:
        return inspect.getdoc(ACTIVATIONS[self.name]) or ""


def activation(name: str, /, **parameters: float | str) -> Activation:
    """The built-in activation of this name. A parameter may be text, such as "0.25" or "1/6"."""
    key = str(name).strip().lower().replace("-", "_")
    if key not in ACTIVATIONS:
        raise unknown_name("activation", name, ACTIVATIONS)
    values = {p.name: p.default for p in inspect.signature(ACTIVATIONS[key]).parameters.values()}
    for parameter, value in parameters.items():
        if not values:
            raise InputError(f"{key} has no parameters, so {parameter!r} cannot be set.")
        if parameter not in values:
            raise unknown_name(f"{key} parameter", parameter, values)
        values[parameter] = _number(parameter, value)
    return Activation(key, values, ACTIVATIONS[key](**values))


def _number(name: str, value: float | str) -> float:
    text = str(value).strip().lower()
    try:
        number = float(Fraction(text) if "/" in text else {"true": 1, "false": 0}.get(text, value))
    except (ArithmeticError, TypeError, ValueError):
        number = math.nan
    if not (number == 0 or 1 / _LARGEST_PARAMETER <= abs(number) <= _LARGEST_PARAMETER):
        raise InputError(f"{name} must be zero or a number of size 1e-30 to 1e30, such as 0.25 or 1/6, not {value!r}.")
    return number
