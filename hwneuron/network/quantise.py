"""From a float network to one in integers that meets a target on rows it was not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from hwneuron.approx.cores import Cores
from hwneuron.approx.strategy import EFFORTS, Strategy
from hwneuron.errors import InputError, TargetError
from hwneuron.fixed import Floats, Format
from hwneuron.network import rows
from hwneuron.network.examples import draw_examples, finite_scores, working_layers
from hwneuron.network.judging import (
    DEFAULT_AGREEMENT,
    DEFAULT_SHARE_OF_SPAN,
    SCORE_MISSES,
    Emulation,
    Finding,
    Judge,
    reference_for,
    wanted_outputs,
)
from hwneuron.network.model import Layer, Network
from hwneuron.network.ports import Ends, InputFormats, covering, resolving
from hwneuron.network.quantised import IntegerLayer, Output, Quantised
from hwneuron.network.rounding import Rounding
from hwneuron.network.search import BUDGETS, Search, Trial
from hwneuron.network.stages import Cored
from hwneuron.network.student import Student
from hwneuron.network.trained import trained_inputs, trained_layers
from hwneuron.network.uniform import uniform_layers

MAX_BITS = 24
_POOL, _EXAMPLES, _SPAN_ROWS = 40_000, 12_000, 100_000
_FLOAT_INPUT_BITS = 16


@dataclass(frozen=True)
class Wish:
    output: Output
    limit: float | None  # the agreement, or the error; None for the default
    data: Floats | None = None
    ranges: Floats | None = None  # each input's least and greatest value
    input: Format | None = None
    result: Format | None = None
    bits: tuple[int, int] | None = None  # for the weights and the signals, by hand
    method: str = "auto"  # for the activation cores
    effort: str = "normal"


class Outcome(NamedTuple):
    quantised: Quantised
    cores: Cores
    student: Student  # the float network that was rounded
    method: str
    limit: float | None  # None where the widths were given, and no target
    findings: list[Finding]
    evidence: rows.Evidence


def quantise(network: Network, wish: Wish, strategy: Strategy) -> Outcome:
    # Several threads would gain little on matrices this small, and could change the last digit of a sum.
    with threadpool_limits(1):
        return _Job(network, wish, strategy).run()


class _Job:
    def __init__(self, network: Network, wish: Wish, strategy: Strategy) -> None:
        self._network, self._wish, self._strategy = network, wish, strategy
        self._rng = np.random.default_rng(abs(strategy.seed))
        self._layers = working_layers(reference_for(network, wish.output), wish.output)
        self._trained = any(layer.quantiser for layer in network.layers) and wish.bits is None
        self._formats = [wish.input] * network.sizes[0] if wish.input else None
        if self._trained and not self._formats:
            self._formats = trained_inputs(network.layers[0])
        agreement = DEFAULT_AGREEMENT if wish.limit is None else wish.limit
        self._miss = 1 - agreement if wish.output == "class" else SCORE_MISSES
        self._evidence = self._gather()
        self._judges = [Judge(network, wish.output, judged) for judged in self._evidence.judging]
        self._limit = agreement if wish.output == "class" or wish.limit is not None else self._default_error()
        # The search uses cores that are quick to find. Only its winner gets the smallest.
        self._cores = Cores(replace(strategy, effort=EFFORTS["low"]), "pwl" if wish.method == "auto" else wish.method)

    def run(self) -> Outcome:
        student, binding = Student.of(self._layers), self._wish.limit is not None
        if self._trained:
            method, found = "trained", self._as_trained()
        elif self._wish.bits:
            method, found = "uniform", self._uniform(self._wish.bits, saturate=True)
        elif self._network.is_stochastic:
            # One neuron may make up for another's error in the mean, but would not in a single draw.
            method, binding, found = "uniform", True, self._narrowest_uniform()
        else:
            method, binding, (found, student, *_) = "search", True, self._search(student)
        limit = self._limit if binding else None
        for cores in (self._best_cores(found), self._cores):
            findings = self._findings(found, cores)
            if not binding or all(finding.excess <= 1 for finding in findings):
                return Outcome(found, cores, student, method, limit, findings, self._evidence)
        raise TargetError(self._shortfall(max(findings, key=lambda finding: finding.excess)))

    def _best_cores(self, found: Quantised) -> Cores:
        """They share the work of two searches, however many they are."""
        stages = (stage for layer in found.layers for stage in layer.stages if isinstance(stage, Cored))
        count = len({(stage.source, stage.result) for stage in stages}) + 3 * (found.output == "probabilities")
        effort, share = self._strategy.effort, max(count // 2, 1)
        effort = replace(effort, layouts=-(-effort.layouts // share), work=effort.work // share)
        return Cores(replace(self._strategy, effort=effort), self._wish.method)

    def _gather(self) -> rows.Evidence:
        wish = self._wish
        if wish.data is not None:
            return rows.from_data(wish.data, wish.ranges, _POOL, self._miss, wish.output != "class", self._rng)
        if wish.ranges is not None:
            return rows.from_ranges(wish.ranges, _POOL, self._miss, self._rng)
        if self._formats:
            return rows.from_formats(self._formats, _POOL, self._miss, self._rng)
        raise InputError(
            f"the widths depend on the inputs. Give sample rows of the model's {self._network.sizes[0]} features with "
            "--data, or their ranges with --range LO:HI."
        )

    def _default_error(self) -> float:
        sample = self._evidence.judging[0].values[:_SPAN_ROWS] if self._wish.data is None else self._wish.data
        outputs = wanted_outputs(self._network, self._wish.output, finite_scores(self._network, sample))
        # Outputs far apart, such as a pressure and a temperature, have a span that says nothing about any of them.
        span = min(np.ptp(outputs), 2 * np.ptp(outputs, axis=0).max())
        return DEFAULT_SHARE_OF_SPAN * float(span or abs(outputs).max() or 1.0)

    def _whole(self, formats: Sequence[Format], layers: Sequence[IntegerLayer]) -> Quantised:
        bits = 0
        if self._wish.output == "probabilities":  # the softmax's own roundings take about half of the error
            bits = int(np.clip(np.ceil(2.5 - np.log2(self._limit or 1e-9)), 4, 20))
        return Quantised(formats, layers, self._wish.output, bits, self._wish.result)

    def _findings(self, quantised: Quantised, cores: Cores) -> list[Finding]:
        emulation = Emulation(self._network, quantised, cores)
        return [judge(emulation, self._limit) for judge in self._judges]

    def _excess(self, quantised: Quantised) -> float:
        return max(finding.excess for finding in self._findings(quantised, self._cores))

    def _as_trained(self) -> Quantised:
        formats = self._formats or [resolving(low, high, _FLOAT_INPUT_BITS) for low, high in self._evidence.limits.T]
        return self._whole(formats, trained_layers(self._layers, formats, self._wish.output, self._cores))

    def _uniform(self, bits: tuple[int, int], saturate: bool) -> Quantised:
        data, limits = self._wish.data, self._evidence.limits
        fitting = self._evidence.fitting[:_EXAMPLES]
        if saturate and data is not None and self._wish.ranges is None:
            limits, fitting = np.array([data.min(axis=0), data.max(axis=0)]), data[:_EXAMPLES]
        formats = self._formats or [(covering if saturate else resolving)(low, high, bits[1]) for low, high in limits.T]
        plain = [Layer(layer.weights, layer.biases, list(layer.activations)) for layer in self._layers]
        return self._whole(
            formats, uniform_layers(plain, formats, fitting, self._wish.output, bits, saturate, self._cores)
        )

    def _narrowest_uniform(self) -> Quantised:
        for bits in range(8, 17):
            found = self._uniform((bits + 1, bits), saturate=False)
            if self._excess(found) <= 1:
                break
        return found

    def _search(self, teacher: Student) -> Trial:
        wish, evidence = self._wish, self._evidence
        examples, tolerance = draw_examples(
            self._layers, wish.output, evidence.fitting, self._miss or 1e-5, _EXAMPLES, self._rng
        )
        ends: Ends = "held" if wish.ranges is not None else "free" if wish.output == "class" else "near"
        formats = self._formats or InputFormats(examples.rows, evidence.limits, ends)
        rounding = Rounding(examples, formats, wish.output, self._cores)
        search = Search(teacher, rounding, self._whole, self._excess, BUDGETS[wish.effort], abs(self._strategy.seed))
        return search.run(tolerance or self._limit / 6 or 1e-9)

    def _shortfall(self, finding: Finding) -> str:
        wish = self._wish
        if wish.output == "class":
            asked, reached = (
                f"an agreement of {self._limit:g}, and keeps most of each class,",
                f"{1 - finding.missed / finding.rows:.6g}",
            )
        else:
            asked, reached = f"an error of {self._limit:.4g}", f"{finding.bound:.4g}"
            reached += f", with a step flipped on {finding.flips:,}" * bool(finding.flips)
            asked += " (1% of the outputs' span on these inputs)" * (wish.limit is None)
        fixed = {"--in": wish.input, "--out": wish.result, "--weight-bits and --signal-bits": wish.bits}
        remedies = ["Ask for less", *(f"widen {option}" for option, value in fixed.items() if value)]
        remedies += ["give real rows with --data"] * (wish.data is None and wish.limit is None)
        remedies += ["give more rows"] * (finding.kind == "synthetic")
        return (
            f"found no design that meets {asked} with confidence: on {finding.rows:,} {finding.kind} rows the best "
            f"reached {reached}. {', or '.join(remedies)}."
        )
