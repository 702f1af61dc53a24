"""One linear neuron, fitted by least squares, is linear regression."""

import numpy as np

import hwneuron as hw

rng = np.random.default_rng(0)
x = rng.uniform([0, -50], [10, 50], (500, 2))
y = 1.5 * x[:, 0] - 0.04 * x[:, 1] + 3 + rng.normal(0, 0.2, len(x))
*weights, bias = np.linalg.lstsq(np.column_stack([x, np.ones(len(x))]), y)[0]

design = hw.build(hw.Neuron(weights, bias), data=x, label=y, max_error=0.1, name="regression")
design.save("rtl/regression")
print(design)
