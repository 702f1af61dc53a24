from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from apytypes import APyFixed, APyFixedArray, OverflowMode, QuantizationMode
from hypothesis import given
from hypothesis import strategies as st

from hwneuron import Format, InputError, Overflow, Rounding
from hwneuron.fixed import Range
from hwneuron.fixed.sampling import spread
from tests.oracle import rounded

APY_ROUNDING = {
    "ties_even": QuantizationMode.TIES_EVEN,
    "ties_away": QuantizationMode.TIES_AWAY,
    "ties_pos": QuantizationMode.TIES_POS,
    "floor": QuantizationMode.TO_NEG,
    "to_zero": QuantizationMode.TO_ZERO,
}
APY_OVERFLOW = {"saturate": OverflowMode.SAT, "wrap": OverflowMode.WRAP}

widths = st.sampled_from([1, 2, 8, 31, 32, 33, 50, 51, 53, 54, 62, 63, 64, 65, 128]) | st.integers(1, 200)
formats = st.builds(Format, st.booleans(), widths, st.integers(-70, 140))
signed_formats = st.builds(Format, st.just(True), widths, st.integers(-70, 140))
modes = st.tuples(st.sampled_from(Rounding), st.sampled_from(Overflow))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("ties_even", [0, 2, -2]),
        ("ties_pos", [1, 3, -2]),
        ("ties_away", [1, 3, -3]),
        ("floor", [0, 2, -3]),
        ("to_zero", [0, 2, -2]),
    ],
)
def test_ties(mode, expected):
    assert Format.parse("s8f0").quantize([0.5, 2.5, -2.5], mode).tolist() == expected


def test_a_saturated_value_is_counted():
    number = Format.parse("s10f6")
    assert number.quantize(8.99) == 511
    assert number.count_clipped([8.99, 7.99, -8.0, -8.001, -np.inf, 0]) == 2


@given(signed_formats, signed_formats, modes, st.data())
def test_conversion_agrees_with_apytypes(source, target, mode, data):
    code = data.draw(st.integers(*source.codes))
    rounding, overflow = mode
    # Widened first: APyTypes rounds within its own word, which a long shift would empty.
    theirs = APyFixed(code % source.codes.size, bits=source.width, frac_bits=source.frac)
    theirs = theirs.cast(int_bits=400, frac_bits=200).cast(
        bits=target.width, frac_bits=target.frac, quantization=APY_ROUNDING[rounding], overflow=APY_OVERFLOW[overflow]
    )
    assert int(source.convert([code], target, rounding, overflow)[0]) % target.codes.size == theirs.to_bits()


@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("overflow", Overflow)
def test_float_arrays_agree_with_apytypes(rounding, overflow):
    values = np.concatenate([np.random.default_rng(1).normal(0, 6, 2000), np.arange(-5000, 5000) / 512])
    theirs = APyFixedArray.from_float(values, int_bits=8, frac_bits=90).cast(
        bits=12, frac_bits=8, quantization=APY_ROUNDING[rounding], overflow=APY_OVERFLOW[overflow]
    )
    assert (Format.parse("s12f8").quantize(values, rounding, overflow) % 4096).tolist() == theirs.to_bits()


@given(formats, modes, st.data())
def test_every_kind_of_number_is_taken_exactly(number, mode, data):
    near_a_tie = st.integers(*number.codes).map(lambda code: float(number.to_fraction(2 * code + 1) / 2))
    kinds = [st.floats(allow_nan=False, allow_infinity=False), near_a_tie, st.integers(), st.fractions()]
    values = data.draw(st.one_of(*(st.lists(kind, min_size=1) for kind in [*kinds, st.one_of(kinds)])))
    rounding, overflow = mode
    lo, hi = number.codes
    unbounded = [rounded(Fraction(value) * Fraction(2) ** number.frac, rounding) for value in values]
    expected = [(n - lo) % 2**number.width + lo if overflow == "wrap" else min(max(n, lo), hi) for n in unbounded]
    assert number.quantize(values, rounding, overflow).tolist() == expected
    assert number.count_clipped(values, rounding) == sum(not lo <= n <= hi for n in unbounded)


@given(formats, st.data())
def test_codes_read_back(number, data):
    code = data.draw(st.integers(*number.codes))
    value = code * Fraction(2) ** -number.frac
    assert Fraction(number.to_decimal(code)) == value
    assert number.to_real([code])[0] == float(value)
    assert number.quantize([number.to_decimal(code)])[0] == code


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.longdouble, np.int8, np.uint64, bool])
def test_any_numeric_dtype(dtype):
    assert Format.parse("s40f30").quantize(np.ones((2, 1), dtype)).tolist() == [[2**30], [2**30]]


def test_infinities_saturate():
    assert Format.parse("s80f0").quantize([np.inf, -np.inf]).tolist() == [2**79 - 1, -(2**79)]
    assert Format.parse("u8f8").quantize([np.inf, Decimal("-Infinity")]).tolist() == [255, 0]


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (lambda f: f.quantize([1.0, np.nan]), "NaN"),
        (lambda f: f.quantize(np.inf, overflow="wrap"), "cannot wrap"),
        (lambda f: f.quantize(["1.0"]), "real numbers"),
        (lambda f: f.quantize([1j]), "real numbers"),
        (lambda f: f.quantize([None]), "real number"),
        (lambda f: f.quantize(1, rounding="nearest"), "ties_even"),
        (lambda f: f.check_codes([1.5]), "whole number"),
        (lambda f: f.check_codes([128]), "outside s8f4"),
        (lambda f: f.check_codes(np.array([2**64 - 1], np.uint64)), "outside s8f4"),
    ],
)
def test_bad_values(action, cause):
    with pytest.raises(InputError, match=cause):
        action(Format.parse("s8f4"))


@pytest.mark.parametrize("width", [9, 32, 63, 64, 100])
@pytest.mark.parametrize("signed", [False, True])
def test_a_spread_looks_between_the_edges(width, signed):
    codes = Range.of_bits(width, signed)
    sample = spread(codes, [100, 200], 400).tolist()
    assert sample == sorted(set(sample))
    assert len(sample) == 400
    assert {codes.lo, 99, 100, 199, 200, codes.hi} <= set(sample)
    assert sum(100 <= code < 200 for code in sample) > 20
