"""From a student to integers, one layer at a time, at a price for each LUT.

Each neuron is fitted to the codes that really reach it, and makes up for the errors of all that came before.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hwneuron.fixed import Format, Integers
from hwneuron.network.digits import round_weights
from hwneuron.network.distil import digit_counts
from hwneuron.network.firing import Firing
from hwneuron.network.ports import InputFormats
from hwneuron.network.quantised import IntegerLayer, Output, Quantised
from hwneuron.network.signals import SCALES, Choice, Need, saturating, unsaturated
from hwneuron.network.stages import Cores, Sliced, Stage
from hwneuron.network.steps import step_stage
from hwneuron.network.student import Array, Examples, Pass, Student, is_step
from hwneuron.network.wires import Wires

# Sharing makes a digit cheaper than its adder, which has a LUT for each bit of its input and about one more.
_SHARED = 0.85
_CORE_LUTS_PER_BIT, _FINEST_CORE = 25, 18
_JOINT_WEIGHTS = 768
_MANY_INPUTS = 200  # beyond this, trying several scales takes long and gains little
# How strongly a sum is held to the student's on every row, and each weight to the student's, whatever the rows say.
_ANCHOR, _DAMPING = 0.02, 1e-3
_DORMANT = 0.05
_ROUNDOFF = 1e-4  # covers that of a product in float32, which could leave the quadratic without a minimum


class _Fit(NamedTuple):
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


@dataclass
class Rounding:
    examples: Examples
    formats: InputFormats | Sequence[Format]
    output: Output
    cores: Cores

    def quantise(self, student: Student, price: float) -> tuple[list[Format], list[IntegerLayer]]:
        found = student.run(self.examples)
        formats = self.formats
        if isinstance(formats, InputFormats):
            effects = np.square(found.by_sum(0) @ student.weights[0].T.astype(np.float32)).mean(axis=0)
            digits = digit_counts(student, found, price)[0].sum(axis=1)
            formats = formats.cheapest(effects, price * _SHARED * np.maximum(digits, 0.5))
        wires, layers = Wires.of_inputs(self.examples.rows, formats), []
        for number in range(len(student.weights)):
            found = student.run(self.examples._replace(rows=wires.values()), number)
            layer = _Layer(self, student, number, found, wires, price)
            layers.append(layer.round_class() if layer.last and self.output == "class" else layer.round_neurons())
            wires = layer.outputs
        if isinstance(self.formats, InputFormats):
            used = Quantised(formats, layers, self.output).live()[0]
            formats = [number if i in used else self.formats.idle(i) for i, number in enumerate(formats)]
        return list(formats), layers


class _Layer:
    def __init__(self, job: Rounding, student: Student, number: int, found: Pass, wires: Wires, price: float) -> None:
        self._job, self._found, self._wires, self._price = job, found, wires, price
        self._weights, self._kinds = student.weights[number], student.activations[number]
        self.last = number == len(student.weights) - 1
        self._by_sum, self._residuals = found.by_sum(0), found.residuals.astype(np.float64)
        self._fan_outs = (
            np.ones(len(self._kinds)) if self.last else _SHARED * digit_counts(student, found, price)[1].sum(axis=1)
        )
        self._steepest = float(abs(found.slopes[0]).max())
        self._varied = np.flatnonzero(np.ptp(wires.codes, axis=0))
        self._means = wires.codes.mean(axis=0)
        self._centred = (wires.codes - self._means)[:, self._varied].astype(np.float32)
        self._plain = (self._centred.T @ self._centred).astype(np.float64) / len(self._centred)
        self.outputs = Wires.empty(len(wires.codes), len(self._kinds))

    def round_neurons(self) -> IntegerLayer:
        found, size = self._found, len(self._kinds)
        integers, offsets, stages = np.zeros(self._weights.shape, np.int64), [0] * size, [Stage(scale=1)] * size
        for j in np.argsort(-np.square(self._by_sum).mean(axis=0), kind="stable").tolist():
            kind, by_signal = self._kinds[j], found.by_signal[1][:, j].astype(np.float64)
            weights = by_signal**2 + _ANCHOR * np.square(by_signal).mean()
            fit = self._fit([j], absorbs=not is_step(kind))
            if np.square(by_signal * np.ptp(found.signals[1][:, j])).max() < self._price:  # as good as constant
                fit = fit._replace(ideal=0 * fit.ideal, biases=found.sums[0][:, [j]].mean(axis=0))
            sums = self._centred @ fit.ideal + fit.biases
            need = Need(kind, sums, found.slopes[0][:, j], weights, self._price, max(self._fan_outs[j], 1))
            trials = []
            for choice in self._choices(need, fit):
                shift = fit.shift_for(choice.step)
                whole, biases, cost = fit.rounded(choice.step / 2**shift)
                trials.append((cost + choice.cost, shift, whole, biases, choice))
            _, shift, whole, biases, choice = min(trials, key=lambda trial: trial[0])
            column, (bias,), shift = self._integers(whole, biases - choice.origin, choice.step, shift)
            totals, limits = self._wires.totals(column[:, 0], bias)
            if is_step(kind):
                stage, bias, totals, limits = step_stage(kind, found.signals[1][:, j], weights, totals, limits, bias)
            else:
                stage = choice.make(shift, totals, limits)
            integers[:, j], offsets[j], stages[j] = column[:, 0], bias, stage
            self.outputs.set(j, stage, *stage.apply(totals, limits, self._job.cores))
            self._residuals += by_signal * (self.outputs.values(j) - found.signals[1][:, j])
        return IntegerLayer(integers, offsets, stages)

    def round_class(self) -> IntegerLayer:
        """The scores share one unit, and are rounded together, since only their differences matter."""
        size, effect = len(self._kinds), float(np.square(self._by_sum).sum(axis=1).mean())
        # A comparison ignores the bits below this step.
        step = math.sqrt(12 * self._price * size / effect) if size > 1 else math.sqrt(3 * self._price / effect)
        blocks = np.array_split(np.arange(size), min(-(-size * max(len(self._varied), 1) // _JOINT_WEIGHTS), size))
        parts, shift = list[tuple[Array, Array]](), 0
        for block in blocks:
            fit = self._fit(block.tolist(), absorbs=True)
            if not parts:
                shift, scales = fit.shift_for(step), step * 2.0 ** (np.arange(4 * SCALES) / (4 * SCALES) - 0.5)
                step = min(
                    scales[:: 1 if len(fit.ideal) < _MANY_INPUTS else 4], key=lambda s: fit.rounded(s / 2**shift)[2]
                )
            whole, biases, _ = fit.rounded(step / 2**shift)
            moved = self._centred @ (whole * step / 2**shift) + biases - self._found.sums[0][:, block]
            self._residuals += (self._by_sum[:, block] * moved).sum(axis=1)
            parts.append((whole, biases))
        whole, biases = np.hstack([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
        # A tie goes to the lower class, so the higher ones get a start of up to half a step.
        head_start = np.linspace(0, step / 2, size) if size > 1 else 0
        weights, offsets, shift = self._integers(whole, biases + head_start, step, shift)
        return IntegerLayer(weights, offsets, [Sliced(scale=step, shift=shift)] * size)

    def _choices(self, need: Need, fit: _Fit) -> list[Choice]:
        scales = 2.0 ** (np.arange(SCALES if len(self._varied) < _MANY_INPUTS else 1) / SCALES)
        if is_step(need.kind):
            largest = float(abs(fit.ideal).max(initial=0)) or 1.0
            return [Choice(largest * scale, 0.0, 0.0, Stage) for scale in scales]  # type: ignore[arg-type]
        if self._job.output == "class" and not isinstance(need.kind, Firing) and (narrow := saturating(need)):
            return sorted(narrow, key=lambda choice: choice.cost)[: len(scales)]
        step = 2.0 ** round(math.log2(need.balanced_step()))
        if need.kind.name not in ("relu", "linear"):
            # A core rounds its input too, and may be a whole step off. Wide ones are slow to find: keep them few.
            frac = 1 - round(math.log2(replace(need, fan_out=need.fan_out + _CORE_LUTS_PER_BIT).balanced_step()))
            size = math.frexp(abs(need.kind(need.sums)).max())[1] // 2 * 2
            return [
                unsaturated(
                    need.kind, 2.0 ** -(frac if frac < 10 else min(frac // 2 * 2, max(_FINEST_CORE - size, 10)))
                )
            ]
        return [unsaturated(need.kind, step * scale) for scale in (scales[:1] if self.last else scales / 2**0.375)]

    def _fit(self, neurons: list[int], absorbs: bool) -> _Fit:
        """Least squares for these neurons' sums, as weights on the centred codes and a bias each."""
        rows, count = self._centred.shape
        slopes = self._by_sum[:, neurons]
        effects = np.square(slopes).mean(axis=0, dtype=np.float64) + 1e-12 * self._price
        # A neuron that is seldom awake looks as if its weights were free. Rounded coarsely, it would wake.
        effects += _DORMANT * np.square(self._found.by_signal[1][:, neurons]).mean(axis=0) * self._steepest**2
        design = np.empty((rows, len(neurons) * (count + 1)), np.float32)
        for index, slope in enumerate(slopes.T):
            np.multiply(self._centred, slope[:, None], out=design[:, index * count :][:, :count])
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
            ideal -= inverse @ (self._residuals.astype(np.float32) @ design) / rows
        coupling = np.linalg.solve(hessian[free:, free:], hessian[free:, :free])
        reduced = hessian[:free, :free] - hessian[:free, free:] @ coupling
        prices = np.tile(self._price * _SHARED * (self._wires.widths()[self._varied] + 1), len(neurons))
        return _Fit(ideal[:free], reduced, np.ascontiguousarray(inverse[:free, :free]), prices, ideal[free:], coupling)

    def _integers(self, whole: Array, biases: Array, step: float, shift: int) -> tuple[Integers, list[int], int]:
        """Weights on all the inputs, biases for uncentred codes, and the shift, less the zeros common to all."""
        weights = np.zeros((len(self._means), whole.shape[1]), np.int64)
        weights[self._varied] = whole
        common = int(np.bitwise_or.reduce(weights, axis=None)) | 1 << shift
        zeros = (common & -common).bit_length() - 1
        weights, shift = weights >> zeros, shift - zeros
        # The sum is whole, so its floor is half a unit kinder. Bits of a bias far below the step would only cost LUTs.
        grain, exact = 1 << max(shift - 2, 0), biases * 2**shift / step - self._means @ weights - 0.5
        return weights, [round(bias / grain) * grain for bias in exact.tolist()], shift
