"""One set of elementary functions in two precisions, so that each formula is written once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any


@dataclass(frozen=True)
class Maths:
    exp: Callable[[Any], Any]
    expm1: Callable[[Any], Any]
    log1p: Callable[[Any], Any]
    tanh: Callable[[Any], Any]
    logistic: Callable[[Any], Any]
    normal_cdf: Callable[[Any], Any]
    where: Callable[[Any, Any, Any], Any]


@cache
def float_maths() -> Maths:
    """For float64 arrays."""
    import numpy as np
    from scipy import special

    return Maths(np.exp, np.expm1, np.log1p, np.tanh, special.expit, special.ndtr, np.where)


@cache
def precise_maths(bits: int) -> tuple[Any, Maths]:
    """An mpmath context of this precision, and the functions for its scalars."""
    import mpmath

    mp = mpmath.mp.clone()
    mp.prec = bits
    return mp, Maths(mp.exp, mp.expm1, mp.log1p, mp.tanh, mp.sigmoid, mp.ncdf, lambda c, a, b: a if c else b)
