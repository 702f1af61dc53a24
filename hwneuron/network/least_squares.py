"""Fitting a layer's weights to the codes that really reach it, so as to make up for the errors that came before."""

import math
from typing import NamedTuple

import numpy as np

from hwneuron.fixed import Integers
from hwneuron.network.digits import round_weights
from hwneuron.network.student import Array, Pass
from hwneuron.network.wires import Wires

# Sharing makes a digit cheaper than its adder, which has a LUT for each bit of its input and about one more.
SHARED = 0.85
# How strongly a sum is held to the student's on every row, and each weight to the student's, whatever the rows say.
_ANCHOR, _DAMPING = 0.02, 1e-3
_DORMANT = 0.05
_ROUNDOFF = 1e-4  # covers that of a product in float32, which could leave the quadratic without a minimum


class Fit(NamedTuple):
    """A quadratic in the weights of some neurons, with their biases always at their best."""

    ideal: Array
    hessian: Array
    inverse: Array
    prices: Array  # of a digit of each
    biases: Array  # at the ideal weights
    coupling: Array  # how the best biases move with the weights

    def rounded(self, unit: float) -> tuple[Array, Array, float]:
        """The weights in whole units, the biases, and the cost."""
        weights, cost = round_weights(self.ideal / unit, self.hessian * unit**2, self.inverse / unit**2, self.prices)
        biases = self.biases - self.coupling @ (weights * unit - self.ideal)
        return weights.reshape(len(biases), -1).T, biases, cost

    def shift_for(self, step: float) -> int:
        """How many bits below a step the weights may need."""
        finest = np.sqrt(self.prices / self.hessian.diagonal()).min(initial=step)
        return min(max(math.ceil(math.log2(step / finest)), 0), 30)


class LeastSquares:
    """`found` begins at this layer. `residuals` is for the caller to keep up as it settles each neuron."""

    def __init__(self, weights: Array, found: Pass, wires: Wires, price: float) -> None:
        self._weights, self._found, self._wires, self._price = weights, found, wires, price
        self.by_sum, self.residuals = found.by_sum(0), found.residuals.astype(np.float64)
        self._steepest = float(abs(found.slopes[0]).max())
        self._varied = np.flatnonzero(np.ptp(wires.codes, axis=0))
        self._means = wires.codes.mean(axis=0)
        self.centred = (wires.codes - self._means)[:, self._varied].astype(np.float32)
        self._plain = (self.centred.T @ self.centred).astype(np.float64) / len(self.centred)

    def fit(self, neurons: list[int], absorbs: bool) -> Fit:
        """Least squares for these neurons' sums, as weights on the centred codes and a bias each."""
        rows, count = self.centred.shape
        slopes = self.by_sum[:, neurons]
        effects = np.square(slopes).mean(axis=0, dtype=np.float64) + 1e-12 * self._price
        # A neuron that is seldom awake looks as if its weights were free. Rounded coarsely, it would wake.
        effects += _DORMANT * np.square(self._found.by_signal[1][:, neurons]).mean(axis=0) * self._steepest**2
        design = np.empty((rows, len(neurons) * (count + 1)), np.float32)
        for index, slope in enumerate(slopes.T):
            np.multiply(self.centred, slope[:, None], out=design[:, index * count :][:, :count])
        design[:, len(neurons) * count :] = slopes
        hessian, free = (design.T @ design).astype(np.float64) / rows, len(neurons) * count
        anchor = _ANCHOR * self._plain + np.diag(_DAMPING * self._plain.diagonal())
        hessian[:free, :free] += np.kron(np.diag(effects), anchor)
        hessian[free:, free:] += np.diag(_ANCHOR * effects)
        hessian[np.diag_indices_from(hessian)] *= 1 + _ROUNDOFF
        inverse = np.linalg.inv(hessian)
        weights = self._weights[self._varied][:, neurons] * self._wires.scales[self._varied, None]
        ideal = np.concatenate([weights.T.ravel(), self._found.sums[0][:, neurons].mean(axis=0, dtype=np.float64)])
        if absorbs:
            ideal -= inverse @ (self.residuals.astype(np.float32) @ design) / rows
        coupling = np.linalg.solve(hessian[free:, free:], hessian[free:, :free])
        reduced = hessian[:free, :free] - hessian[:free, free:] @ coupling
        prices = np.tile(self._price * SHARED * (self._wires.widths()[self._varied] + 1), len(neurons))
        return Fit(ideal[:free], reduced, np.ascontiguousarray(inverse[:free, :free]), prices, ideal[free:], coupling)

    def integers(self, whole: Array, biases: Array, step: float, shift: int) -> tuple[Integers, list[int], int]:
        """Weights on all the inputs, biases for uncentred codes, and the shift, less the zeros common to all."""
        weights = np.zeros((len(self._means), whole.shape[1]), np.int64)
        weights[self._varied] = whole
        common = int(np.bitwise_or.reduce(weights, axis=None)) | 1 << shift
        zeros = (common & -common).bit_length() - 1
        weights, shift = weights >> zeros, shift - zeros
        # Less a half and rounded, a bias is floored, as the index will be. Bits far below a step only cost LUTs.
        grain, exact = 1 << max(shift - 2, 0), biases * 2**shift / step - self._means @ weights - 0.5
        return weights, [round(bias / grain) * grain for bias in exact.tolist()], shift
