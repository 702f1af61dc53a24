"""How well the cost model ranks candidates, against Yosys, for each target.

For each problem it takes the table and a spread of the polynomial candidates that the search weighs
against each other, and synthesises them all. On ECP5 a carry cell counts as the two LUTs that it holds.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import combinations

import numpy as np

import hwneuron as hw
from hwneuron.approx.formats import pose
from hwneuron.approx.goal import UNDER_ONE_STEP, Goal
from hwneuron.approx.methods import METHODS
from hwneuron.approx.strategy import Strategy
from hwneuron.circuit import Circuit
from hwneuron.circuit.fabric import FABRICS
from hwneuron.eda.devices import choose_device
from hwneuron.eda.synthesis import synthesise
from hwneuron.hdl import Field, Interface
from hwneuron.hdl.verilog import to_verilog

PROBLEMS = [
    ("sigmoid", "s9f5"),
    ("tanh", "s11f8"),
    ("silu", "s10f6"),
    ("elu", "s11f8"),
    ("cos(x)", "s10f8"),
    ("log(2+x)", "u11f8"),
]
EACH_METHOD = 3


def luts(target: str, interface: Interface, circuit: Circuit) -> int:
    result = synthesise({"core.v": to_verilog(circuit, interface)}, interface, choose_device(target, None), False)
    return result.luts + 2 * result.carries * (target == "ecp5")


def assess(target: str) -> None:
    strategy = Strategy(FABRICS[target])
    ratios, regrets, ordered = [], [], []
    for source, number in PROBLEMS:
        problem = pose(hw.activation(source).shape, hw.Format.parse(number), None, clip=False)
        circuits = []
        for method in ("table", "pwl", "quadratic"):
            found = sorted(
                (c.circuit for c in METHODS[method].candidates(Goal(problem, UNDER_ONE_STEP), strategy)),
                key=strategy.luts,
            )
            circuits += found[:: max(len(found) // EACH_METHOD, 1)][:EACH_METHOD]
        interface = Interface("core", (Field("x", problem.input),), (Field("y", problem.output),))
        with ThreadPoolExecutor(2) as threads:
            actual = np.array(list(threads.map(partial(luts, target, interface), circuits)))
        estimated = np.array([strategy.luts(circuit) for circuit in circuits])
        ratios += list(estimated / actual)
        regrets.append(actual[estimated.argmin()] / actual.min() - 1)
        pairs = [(i, j) for i, j in combinations(range(len(actual)), 2) if actual[i] != actual[j]]
        ordered += [(estimated[i] - estimated[j]) * (actual[i] - actual[j]) > 0 for i, j in pairs]
        print(target, source, list(zip(estimated.round().tolist(), actual.tolist(), strict=True)), file=sys.stderr)
    error = np.median(abs(np.array(ratios) - 1))
    print(
        f"| {target} | {len(ratios)} | {np.mean(ordered):.0%} | {error:.0%} | {np.mean(regrets):.1%} | {max(regrets):.1%} |",
        flush=True,
    )


if __name__ == "__main__":
    print("| target | candidates | pairs in Yosys's order | median error | choice above the best, mean | worst |")
    print("| --- " * 6 + "|")
    for name in sys.argv[1:] or FABRICS:
        assess(name)
