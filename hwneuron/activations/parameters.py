"""Reading the value of a parameter."""

import math
import re
from fractions import Fraction

from hwneuron.errors import InputError

_LARGEST = 1e30


def parameter_value(name: str, value: float | str) -> float:
    text = str(value).strip().lower()
    try:
        number = float(Fraction(text) if "/" in text else {"true": 1, "false": 0}.get(text, value))
    except (ArithmeticError, TypeError, ValueError):
        number = math.nan
    if not (number == 0 or 1 / _LARGEST <= abs(number) <= _LARGEST):
        raise InputError(f"{name} must be zero or a number of size 1e-30 to 1e30, such as 0.25 or 1/6, not {value!r}.")
    if re.fullmatch(r"[-+]?\d+", text) and int(text) != number:
        raise InputError(f"{name} = {text} has more digits than a parameter holds. The nearest is {int(number)}.")
    return number
