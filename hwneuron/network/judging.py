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


@dataclass
class Judge:
    network: Network
    output: Output
    rows: Rows

    def __post_init__(self) -> None:
        self.network = reference_for(self.network, self.output)

    def __call__(self, quantised: Quantised, cores: Cores, limit: float) -> Finding:
        """`limit` is the agreement, or the error."""
        found, flipped = self.outputs(quantised, cores)
        count, kind = len(found), self.rows.kind
        if self.output == "class":
            wrong = found[:, 0] != self.wanted
            # A design that never gave a rare class could still agree on nearly every row.
            sizes, lost = np.bincount(self.wanted), np.bincount(self.wanted, wrong)
            worst = (lost / np.maximum(sizes, 1))[sizes >= _FEWEST_OF_A_CLASS].max(initial=0)
            excess = max(self._excess(wrong, 1 - limit), worst / np.clip(_ONE_CLASS * (1 - limit), 0.1, 0.5))
            return Finding(count, kind, int(wrong.sum()), float(excess))
        errors = abs(found - self.wanted).max(axis=1)[~flipped]
        errors = np.sort(errors if errors.size else [math.inf])
        allowed = len(errors) * SCORE_MISSES
        sure = errors[-1 - int(allowed * _SCORE_SHARE)] * (_PROBE_MARGIN if kind == "synthetic" else 1)
        excess = max(sure / limit if limit else math.inf if sure else 0.0, self._excess(flipped, STEP_FLIPS))
        figures = errors[-1 - int(allowed)], errors[-1], np.sqrt(np.square(found - self.wanted).mean())
        return Finding(
            count, kind, int((errors > limit).sum()), float(excess), int(flipped.sum()), *map(float, figures)
        )

    def outputs(self, quantised: Quantised, cores: Cores) -> tuple[Floats, Integers]:
        """The outputs, and the rows on which a step neuron differs from the float model's."""
        live = quantised.live()[1:]
        steps = [(index, layer, j) for index, (layer, j) in enumerate(self._steps) if j in live[layer]]

        def watch(wiring: Wiring) -> list[Value]:
            return [value for value, _ in wiring.outputs] + [wiring.codes[layer][j] for _, layer, j in steps]

        circuit, wiring = quantised.circuit(replace(cores, tabled=True), watch)
        codes = TableRunner(circuit, quantised.inputs).codes(self.rows.values).astype(np.float64)
        flipped = np.zeros(len(codes), bool)
        for column, (index, layer, j) in zip(codes.T[len(wiring.outputs) :], steps, strict=True):
            stage = quantised.layers[layer].stages[j]
            flipped |= column * stage.scale + stage.offset != self._float[1][:, index]
        return codes[:, : len(wiring.outputs)] * [2.0**-frac for _, frac in wiring.outputs], flipped

    @property
    def wanted(self) -> Floats | Integers:
        return self._float[0]

    @cached_property
    def _steps(self) -> list[tuple[int, int]]:
        layers = enumerate(self.network.layers if self.output != "class" else ())
        return [
            (n, j)
            for n, layer in layers
            if not layer.quantiser
            for j, kind in enumerate(layer.activations)
            if is_step(kind)
        ]

    @cached_property
    def _float(self) -> tuple[Floats | Integers, Floats]:
        outputs, steps = [], []
        for start in range(0, len(self.rows.values), _ROWS_AT_ONCE):
            signals = self.network.signals(self.rows.values[start : start + _ROWS_AT_ONCE])
            outputs.append(wanted_outputs(self.network, self.output, signals[-1]))
            steps.append(
                np.array([signals[layer + 1][:, j] for layer, j in self._steps]).reshape(-1, len(signals[0])).T
            )
        return np.concatenate(outputs), np.concatenate(steps)

    def _excess(self, wrong: Integers, allowed: float) -> float:
        """Probes of one real row tend to fail together, and so count as less evidence."""
        share, groups = float(wrong.mean()), self.rows.groups
        spread = (wrong - share) if groups is None else np.bincount(groups, wrong - share)
        upper = max(share + _CONFIDENCE * math.sqrt(np.square(spread).sum()) / len(wrong), share / _CLASS_SHARE)
        return upper / allowed if allowed else 1 + upper * len(wrong) if upper else 0.0
