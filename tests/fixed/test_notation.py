import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwneuron import Format, InputError


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s16f12", (True, 16, 12)),
        (" U8F8 ", (False, 8, 8)),
        ("s8f-2", (True, 8, -2)),
        ("u4f9", (False, 4, 9)),
        ("ap_fixed<16,4>", (True, 16, 12)),
        ("ap_fixed< 8, -2 >", (True, 8, 10)),
        ("ap_ufixed<8,0>", (False, 8, 8)),
        ("fixdt(1,16,12)", (True, 16, 12)),
        ("fixdt(false, 8, -1)", (False, 8, -1)),
        ("sfix16_En12", (True, 16, 12)),
        ("ufix8_E2", (False, 8, -2)),
        ("sfix8", (True, 8, 0)),
        ("sfixed(3 downto -12)", (True, 16, 12)),
        ("ap_int<9>", (True, 9, 0)),
        ("ap_uint<8>", (False, 8, 0)),
        ("fixed<16,6>", (True, 16, 10)),
        ("ufixed<8, 3>", (False, 8, 5)),
        ("uint<3>", (False, 3, 0)),
        ("ac_int<9>", (True, 9, 0)),
        ("ac_int<9, false>", (False, 9, 0)),
        ("ac_fixed<16,6,true>", (True, 16, 10)),
        ("ac_fixed<8,-1,false>", (False, 8, 9)),
        ("sc_ufixed<8,2>", (False, 8, 6)),
        ("sc_biguint<80>", (False, 80, 0)),
        ("uint8", (False, 8, 0)),
        ("INT4", (True, 4, 0)),
        ("std::int16_t", (True, 16, 0)),
        (np.uint16, (False, 16, 0)),
        (np.dtype("int8"), (True, 8, 0)),
        ("unsigned(11 downto 0)", (False, 12, 0)),
        ("signed(8 downto 1)", (True, 8, 0)),
        ("ufixed(9 downto 2)", (False, 8, -2)),
    ],
)
def test_notations(text, expected):
    assert Format.parse(text) == Format(*expected)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("Q3.12", "s16f12.*s15f12"),
        ("q15", "s16f15.*s15f15"),
        ("UQ4.4", "u8f4"),
        ("ap_fixed<16,4,AP_RND,AP_SAT>", "write ap_fixed<16,4>"),
        ("fixed<16,6,RND,SAT>", "write fixed<16,6>"),
        ("ac_fixed<16,6,false,AC_RND>", "write ac_fixed<16,6,false>"),
        ("float32", "not a number format"),
        ("s0f0", "width must be 1"),
        ("sfixed(-12 downto 3)", "width must be 1"),
        ("s999999f0", "width must be 1"),
        ("s1 6f12", "not a number format"),
        ("s16", "not a number format"),
        ("", "not a number format"),
    ],
)
def test_refusals_say_what_to_write(text, advice):
    with pytest.raises(InputError, match=advice):
        Format.parse(text)


@given(st.text("sufixdtq0123456789<>(),.-_ E٣", max_size=14) | st.text(max_size=8))
def test_any_text_gives_a_format_or_an_input_error(text):
    try:
        number = Format.parse(text)
    except InputError:
        return
    assert Format.parse(str(number)) == number


def test_range_and_step():
    number = Format.parse("s16f12")
    assert (number.min, number.max, number.step) == (-8, 8 - 2**-12, 2**-12)
    assert Format.parse("s8f-2").max == 508
