from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwneuron.circuit import Builder, evaluate, ops
from hwneuron.fixed import Range

ranges = st.lists(st.integers(-40, 40), min_size=2, max_size=2).map(lambda ends: Range(*sorted(ends)))
small = st.integers(-9, 9)
operations = st.one_of(
    st.sampled_from([ops.Add(), ops.Subtract(), ops.Multiply(), ops.Less(), ops.Equal()]),
    st.sampled_from([ops.And(), ops.Or(), ops.Xor()]),
    st.builds(ops.Shift, small),
    st.builds(ops.WeightedSum, st.tuples(small, small), small),
    ranges.map(lambda limits: ops.Clamp(*limits)),
    st.builds(ops.Wrap, st.integers(1, 8), st.booleans(), st.integers(0, 7)),
)


@given(operations, ranges, ranges)
def test_each_range_is_sufficient_and_minimal(op, a, b):
    operands = (a, b)[: op.arity]
    results = op.apply(*np.array(list(product(*(r.values() for r in operands)))).T)
    assert op.bounds(*operands) == (results.min(), results.max())


@given(ranges)
def test_width_is_sufficient_and_minimal(limits):
    assert Range.of_bits(limits.width, limits.signed).covers(limits)
    assert limits.width == 1 or not Range.of_bits(limits.width - 1, limits.signed).covers(limits)


@pytest.mark.parametrize(
    ("limits", "values", "weights", "expected", "width"),
    [
        (Range.of_bits(8, True), [-128], [-128], 16384, 16),
        (Range.of_bits(25, False), [16777217], [1], 16777217, 25),
        (Range.of_bits(32, True), [2**31 - 1] * 3, [2**31 - 1] * 3, 13835058042397261827, 65),
    ],
)
def test_products_that_other_tools_get_wrong(limits, values, weights, expected, width):
    builder = Builder()
    terms = [builder.input(f"x{i}", limits) for i in range(len(values))]
    total = builder.weighted_sum(terms, weights)
    circuit = builder.finish(y=total, z=sum(x * w for x, w in zip(terms, weights, strict=True)))
    outputs = evaluate(circuit, {f"x{i}": np.array([value]) for i, value in enumerate(values)})
    assert (outputs["y"].tolist(), outputs["z"].tolist(), total.range.width) == ([expected], [expected], width)


def test_a_table_cannot_be_read_past_its_end():
    with pytest.raises(ops.CircuitError, match="outside a table"):
        Builder().input("x", Range(0, 4)).lookup([1, 2, 3, 4])


def test_a_false_narrowing_is_caught():
    builder = Builder()
    circuit = builder.finish(y=builder.input("x", Range(0, 9)).narrow(Range(0, 3)))
    with pytest.raises(ops.CircuitError, match="leaves"):
        evaluate(circuit, {"x": np.array([4])})


def test_a_register_must_hold_what_it_is_fed():
    builder = Builder()
    count = builder.register(Range(0, 7))
    builder.feed(count, count + 1)
    with pytest.raises(ops.CircuitError, match="cannot hold"):
        builder.finish(y=count)
