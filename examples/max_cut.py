"""The largest cut of the Petersen graph, which is 12 of its 15 edges, by cooling a network of p-bits."""

import numpy as np

import hwneuron as hw
from hwneuron import stochastic as sc

edges = [edge for i in range(5) for edge in ((i, (i + 1) % 5), (i, i + 5), (i + 5, (i + 2) % 5 + 5))]
weights = np.zeros((10, 10))
for i, j in edges:
    weights[i, j] = weights[j, i] = -1  # neighbours prefer opposite sides

design = hw.build(sc.PBitNetwork(weights, rho="input"), name="max_cut")
design.save("rtl/max_cut")

sides = design.sample(500, rho=np.linspace(1.5, 0, 500))[-1]
print(f"{sum(sides[i] != sides[j] for i, j in edges)} of {len(edges)} edges cut, by {np.flatnonzero(sides > 0)}")
