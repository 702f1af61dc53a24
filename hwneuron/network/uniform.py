"""Quantising with one width for all weights and one for all signals, each rounded to nearest."""

import math
from collections.abc import Sequence

import numpy as np

from hwneuron.approx.cores import Cores
from hwneuron.fixed import Floats, Format
from hwneuron.network.firing import Firing
from hwneuron.network.model import Layer, Network
from hwneuron.network.ports import covering
from hwneuron.network.quantised import IntegerLayer, Output
from hwneuron.network.signals import unsaturated
from hwneuron.network.stages import Sliced, Stage
from hwneuron.network.steps import step_stage
from hwneuron.network.student import is_step
from hwneuron.network.wires import Wires


def uniform_layers(
    layers: Sequence[Layer],
    formats: Sequence[Format],
    rows: Floats,
    output: Output,
    bits: tuple[int, int],
    saturate: bool,
    cores: Cores,
) -> list[IntegerLayer]:
    """`bits` is for the weights and for the signals. A signal's step suits its range on the rows."""
    wires, found = Wires.of_inputs(rows, formats), list[IntegerLayer]()
    for layer, wanted in zip(layers, Network(layers).signals(rows)[1:], strict=True):
        per_code, offsets = layer.weights * wires.scales[:, None], layer.biases + wires.offsets @ layer.weights
        unit = 2.0 ** math.ceil(math.log2((abs(per_code).max() or 1.0) / ((1 << (bits[0] - 1)) - 1)))
        weights, biases, stages = np.rint(per_code / unit).astype(np.int64), list[int](), list[Stage]()
        if layer is layers[-1] and output == "class":
            biases = [math.floor(offset / unit + 0.5 * (len(layer) > 1)) for offset in offsets]
            return [*found, IntegerLayer(weights, biases, [Sliced(scale=unit, shift=0)] * len(layer))]
        outputs = Wires.empty(len(rows), len(layer))
        for j, kind in enumerate(layer.activations):
            if is_step(kind):
                bias = round(offsets[j] / unit)
                totals, limits = wires.totals(weights[:, j], bias)
                stage, bias, totals, limits = step_stage(kind, wanted[:, j], np.ones(len(rows)), totals, limits, bias)
            else:
                low, high = (0, 1) if isinstance(kind, Firing) else (wanted[:, j].min(), wanted[:, j].max())
                number = covering(-1e-30 if kind.name == "linear" and low >= 0 else low, high, bits[1])
                choice = unsaturated(kind, number.step, bits[1] if saturate and not isinstance(kind, Firing) else None)
                shift = round(math.log2(choice.step / unit))
                weights[:, j] <<= max(-shift, 0)
                bias = math.floor((offsets[j] - choice.origin) / min(unit, choice.step))
                totals, limits = wires.totals(weights[:, j], bias)
                stage = choice.make(max(shift, 0), totals, limits)
            biases.append(bias)
            stages.append(stage)
            outputs.set(j, stage, *stage.apply(totals, limits, cores))
        found.append(IntegerLayer(weights, biases, stages))
        wires = outputs
    return found
