"""The activations written straight from their definitions in mpmath, sharing nothing with the package."""

from fractions import Fraction

import mpmath
import numpy as np
from scipy import special

mp = mpmath.mp.clone()
mp.prec = 400

SELU_ALPHA, SELU_GAMMA = 1.6732632423543772848170429916717, 1.0507009873554804934193349852946


def _clip(value):
    return min(max(value, 0), 1)


def _softplus(x):
    return mp.log1p(mp.exp(x))


EXACT = {
    "step": lambda x, theta=0, strict=0: int(x > theta if strict else x >= theta),
    "sign": lambda x, theta=0: 1 if x >= theta else -1,
    "signum": lambda x, theta=0: (x > theta) - (x < theta),
    "linear": lambda x: x,
    "piecewise_linear": lambda x, theta=0.5: _clip(0.5 + x / (2 * theta)),
    "sigmoid": lambda x, theta=0, rho=1: 1 / (1 + mp.exp(-(x - theta) / rho)),
    "tanh": lambda x: (mp.exp(x) - mp.exp(-x)) / (mp.exp(x) + mp.exp(-x)),
    "gaussian_cdf": lambda x, theta=0, sigma=1: mp.erfc(-(x - theta) / sigma / mp.sqrt(2)) / 2,
    "relu": lambda x: max(x, 0),
    "leaky_relu": lambda x, alpha=None: x if x >= 0 else x / 100 if alpha is None else x * alpha,
    "elu": lambda x, alpha=1: x if x >= 0 else alpha * (mp.exp(x) - 1),
    "selu": lambda x: SELU_GAMMA * (x if x >= 0 else SELU_ALPHA * (mp.exp(x) - 1)),
    "softplus": _softplus,
    "softsign": lambda x: x / (1 + abs(x)),
    "gelu": lambda x: x * mp.erfc(-x / mp.sqrt(2)) / 2,
    "silu": lambda x: x / (1 + mp.exp(-x)),
    "mish": lambda x: x * mp.tanh(_softplus(x)),
    "hard_sigmoid": lambda x: _clip((x + 3) / 6),
    "hard_swish": lambda x: x * min(max(x + 3, 0), 6) / 6,
    "exp": mp.exp,
}

# The same in float64, for checks on many inputs at once.
FLOAT = {
    "step": lambda x: 1.0 * (x >= 0),
    "sign": lambda x: np.where(x >= 0, 1.0, -1.0),
    "signum": np.sign,
    "linear": lambda x: x,
    "piecewise_linear": lambda x: np.clip(x + 0.5, 0, 1),
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "tanh": np.tanh,
    "gaussian_cdf": lambda x: special.erfc(-x / np.sqrt(2)) / 2,
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x: np.maximum(x, x / 100),
    "elu": lambda x: np.maximum(x, 0) + np.exp(np.minimum(x, 0)) - 1,
    "selu": lambda x: SELU_GAMMA * (np.maximum(x, 0) + SELU_ALPHA * (np.exp(np.minimum(x, 0)) - 1)),
    "softplus": lambda x: np.logaddexp(0, x),
    "softsign": lambda x: x / (1 + abs(x)),
    "gelu": lambda x: x * special.erfc(-x / np.sqrt(2)) / 2,
    "silu": lambda x: x * (1 + np.tanh(x / 2)) / 2,
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "hard_sigmoid": lambda x: np.clip(x / 6 + 0.5, 0, 1),
    "hard_swish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "exp": lambda x: np.exp(np.minimum(x, 700)),
}
STRAIGHT = ("step", "sign", "signum", "linear", "piecewise_linear", "relu", "leaky_relu", "hard_sigmoid")


def exact_steps(name, source, result, code, **parameters):
    """The function at an input code, in output steps, clipped to the output's range."""
    value = mp.ldexp(EXACT[name](mp.ldexp(int(code), -source.frac), **parameters), result.frac)
    return mp.mpf(min(max(value, result.codes.lo), result.codes.hi))


def float_errors(name, source, result, codes, outputs):
    """Absolute errors in output steps."""
    values = FLOAT[name](codes * 2.0**-source.frac).clip(result.min, result.max)
    return abs(outputs - values * 2.0**result.frac)


def rounded(value, mode):
    """One Fraction to an integer, by the definition of each mode."""
    half = Fraction(1, 2)
    return {
        "ties_even": round(value),
        "ties_away": int(value + half) if value >= 0 else int(value - half),
        "ties_pos": (value + half) // 1,
        "floor": value // 1,
        "to_zero": int(value),
    }[mode]
