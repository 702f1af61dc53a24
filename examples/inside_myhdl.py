"""A two-input neuron in your own MyHDL, with a generated core as its activation."""

from myhdl import Signal, always_comb, block, intbv

import hwneuron as hw

activation = hw.build("sigmoid", input="s8f4", output="u8f8", method="pwl")


@block
def neuron(a, b, y):
    total = Signal(intbv(0, min=-128, max=128))

    @always_comb
    def weigh():
        total.next = 3 * a - b

    return weigh, activation.block(x=total, y=y)


a, b = (Signal(intbv(0, min=-32, max=32)) for _ in range(2))
neuron(a, b, Signal(intbv(0)[8:])).convert(testbench=False)
print("wrote neuron.v")
