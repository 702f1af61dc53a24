"""How close a quantised network is to its float model, on rows that it was not fitted to."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hwneuron.approx.cores import Cores
from hwneuron.circuit import Value
from hwneuron.circuit.strips import TableRunner
from hwneuron.fixed import Floats, Integers
from hwneuron.network.model import Network, softmax_of
from hwneuron.network.quantised import Output, Quantised, Wiring
from hwneuron.network.rows import Rows
from hwneuron.network.student import is_step

DEFAULT_AGREEMENT, DEFAULT_SHARE_OF_SPAN = 0.99, 0.01
SCORE_MISSES, STEP_FLIPS = 0.001, 0.01  # the shares of rows that may pass the error, and on which a step may flip
# A design must pass by this many standard errors, so that the best of many tried is not merely the luckiest.
_CONFIDENCE = 1.65
# However many rows there are, it uses only this share of the misses allowed, so that a user's own smaller test agrees.
_CLASS_SHARE, _SCORE_SHARE = 0.85, 0.4
# Probes cannot show the whole tail of the error on real rows.
_PROBE_MARGIN = 1.25
# One class may lose this many times the share allowed, if it has this many rows to judge by.
_ONE_CLASS, _FEWEST_OF_A_CLASS = 20, 20
_ROWS_AT_ONCE = 1 << 13


class Finding(NamedTuple):
    rows: int
    kind: str
    missed: int  # rows with another class, or an error past the limit
    excess: float  # at most 1 where the target is met with confidence
    flips: int = 0  # rows on which a step neuron took the other side; they are not among those missed
    bound: float | None = None  # the error that 99.9% of the rows stay within
    worst: float | None = None
    rms: float | None = None

    def described(self) -> dict[str, Any]:
        figures = {name: value for name, value in self._asdict().items() if value is not None and name != "excess"}
        return figures | ({"agreement": 1 - self.missed / self.rows} if self.bound is None else {})


def reference_for(network: Network, output: Output) -> Network:
    return network.ranking if output == "class" else network


def wanted_outputs(network: Network, output: Output, scores: Floats) -> Floats | Integers:
    return (
        network.class_of(scores) if output == "class" else softmax_of(scores) if output == "probabilities" else scores
    )


def _steps(network: Network, output: Output) -> list[tuple[int, int]]:
    """The layer and the number of each step neuron whose flips are counted apart."""
    layers = enumerate(network.layers if output != "class" else ())
    return [
        (n, j)
        for n, layer in layers
        if not layer.quantiser
        for j, kind in enumerate(layer.activations)
        if is_step(kind)
    ]


class Emulation:
    """A quantised network, ready to run on the rows of any judge."""

    def __init__(self, network: Network, quantised: Quantised, cores: Cores) -> None:
        live, steps = quantised.live()[1:], _steps(network, quantised.output)
        watched = {index: (layer, j) for index, (layer, j) in enumerate(steps) if j in live[layer]}

        def watch(wiring: Wiring) -> list[Value]:
            return [value for value, _ in wiring.outputs] + [wiring.codes[layer][j] for layer, j in watched.values()]

        circuit, wiring = quantised.circuit(replace(cores, tabled=True), watch)
        self._runner, self._units = TableRunner(circuit, quantised.inputs), [2.0**-frac for _, frac in wiring.outputs]
        self._stages = {index: quantised.layers[layer].stages[j] for index, (layer, j) in watched.items()}

    def __call__(self, rows: Floats) -> tuple[Floats, dict[int, Floats]]:
        """The outputs, and those of the step neurons that are in use."""
        outputs, steps = np.hsplit(self._runner.codes(rows).astype(np.float64), [len(self._units)])
        pairs = zip(self._stages.items(), steps.T, strict=True)
        return outputs * self._units, {index: codes * stage.scale + stage.offset for (index, stage), codes in pairs}


@dataclass
class Judge:
    network: Network
    output: Output
    rows: Rows

    def __post_init__(self) -> None:
        self.network = reference_for(self.network, self.output)

    def __call__(self, emulation: Emulation, limit: float) -> Finding:
        """`limit` is the agreement, or the error."""
        found, steps = emulation(self.rows.values)
        count, kind = len(found), self.rows.kind
        if self.output == "class":
            wrong = found[:, 0] != self.wanted
            # A design that never gave a rare class could still agree on nearly every row.
            sizes, lost = np.bincount(self.wanted), np.bincount(self.wanted, wrong)
            worst = (lost / np.maximum(sizes, 1))[sizes >= _FEWEST_OF_A_CLASS].max(initial=0)
            excess = max(self._excess(wrong, 1 - limit), worst / np.clip(_ONE_CLASS * (1 - limit), 0.1, 0.5))
            return Finding(count, kind, int(wrong.sum()), float(excess))
        flipped = np.zeros(count, bool)
        for index, column in steps.items():
            flipped |= column != self._float[1][:, index]
        gaps = abs(found - self.wanted)[~flipped] if not flipped.all() else np.array([[math.inf]])
        errors = np.sort(gaps.max(axis=1))
        allowed = len(errors) * SCORE_MISSES
        sure = errors[-1 - int(allowed * _SCORE_SHARE)] * (_PROBE_MARGIN if kind == "synthetic" else 1)
        excess = max(sure / limit if limit else math.inf if sure else 0.0, self._excess(flipped, STEP_FLIPS))
        figures = errors[-1 - int(allowed)], errors[-1], np.sqrt(np.square(gaps).mean())
        return Finding(
            count, kind, int((errors > limit).sum()), float(excess), int(flipped.sum()), *map(float, figures)
        )

    @property
    def wanted(self) -> Floats | Integers:
        return self._float[0]

    @cached_property
    def _float(self) -> tuple[Floats | Integers, Floats]:
        outputs, steps, places = [], [], _steps(self.network, self.output)
        for start in range(0, len(self.rows.values), _ROWS_AT_ONCE):
            signals = self.network.signals(self.rows.values[start : start + _ROWS_AT_ONCE])
            outputs.append(wanted_outputs(self.network, self.output, signals[-1]))
            steps.append(np.array([signals[layer + 1][:, j] for layer, j in places]).reshape(-1, len(signals[0])).T)
        return np.concatenate(outputs), np.concatenate(steps)

    def _excess(self, wrong: Integers, allowed: float) -> float:
        """Probes of one real row tend to fail together, and so count as less evidence."""
        share, groups = float(wrong.mean()), self.rows.groups
        spread = (wrong - share) if groups is None else np.bincount(groups, wrong - share)
        upper = max(share + _CONFIDENCE * math.sqrt(np.square(spread).sum()) / len(wrong), share / _CLASS_SHARE)
        return upper / allowed if allowed else 1 + upper * len(wrong) if upper else 0.0
