import operator

import numpy as np
import pytest

from hwneuron.circuit import Builder, evaluate, ops, select
from hwneuron.circuit.gates import small_sums_as_gates
from hwneuron.fixed import Range


def adders(circuit):
    return sum(isinstance(node.op, ops.Add | ops.Subtract) for node in circuit.nodes)


@pytest.mark.parametrize("function", [operator.add, operator.sub])
@pytest.mark.parametrize("limits", [Range(0, 7), Range(-4, 3), Range(-1, 2), Range(3, 5)])
@pytest.mark.parametrize("shift", [-1, 1, 3])
def test_a_sum_of_copies_of_a_short_word_is_the_same_in_gates(function, limits, shift):
    builder = Builder()
    x, gate = builder.input("x", limits), builder.input("gate", Range(0, 1))
    circuit = small_sums_as_gates(builder.finish(y=function(select(gate, x, 0), x << shift)))
    xs, gates = np.repeat(limits.values(), 2), np.tile([0, 1], limits.size)
    assert adders(circuit) == 0
    expected = function(xs * gates, np.floor(xs * 2.0**shift))
    assert evaluate(circuit, {"x": xs, "gate": gates})["y"].tolist() == expected.tolist()


def test_wider_sums_and_those_of_unrelated_bits_keep_their_carry_chains():
    builder = Builder()
    x = builder.input("x", Range(0, 31))
    circuit = builder.finish(wide=x + (x >> 1), apart=x.wrap(2) + (x >> 3), counted=x.wrap(3) + 1)
    assert adders(small_sums_as_gates(circuit)) == 3
