"""Any function of x: here a Python one, pipelined in two stages and then placed on an iCE40."""

import numpy as np

import hwneuron as hw


def bump(x):
    return np.exp(-(x**2))


design = hw.build(bump, input="s9f6", output="u8f8", stages=2)
result = design.synth()
print(f"{design.details}: {result.luts} LUTs, {result.logic_cells} logic cells, {result.fmax_mhz} MHz")
