"""Five p-bits whose likeliest states are the rows of a full adder. Clamp its inputs, or its outputs."""

from collections import Counter

import hwneuron as hw
from hwneuron import stochastic as sc

NAMES = ["a", "b", "carry_in", "sum", "carry_out"]
# The energy is (a + b + carry_in - sum - 2 carry_out) squared, which is least where the sum is right.
SIGNS = [1, 1, 1, -1, -2]
weights = [[-i * j * (row != column) for column, j in enumerate(SIGNS)] for row, i in enumerate(SIGNS)]

design = hw.build(sc.PBitNetwork(weights, rho=0.5, names=NAMES, clamps=True), name="adder")
design.save("rtl/adder")

for clamp in ({"a": 1, "b": -1, "carry_in": 1}, {"sum": -1, "carry_out": 1}):
    states = design.sample(10_000, clamp=clamp)
    print("clamped:", clamp)
    for state, count in Counter(map(tuple, (states > 0).astype(int).tolist())).most_common(4):
        print("  {} + {} + {} = {} carry {}".format(*state), f"in {count / len(states):.0%} of the sweeps")
