"""The search for the smallest network that meets its target.

One number steers it: the price of a LUT, in squared error. Each trial quantises at a price and is judged, and the next
price is the one that would have just met the target.
"""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwneuron.circuit import estimate_luts
from hwneuron.fixed import Format
from hwneuron.network.distil import distil
from hwneuron.network.quantised import IntegerLayer, Quantised
from hwneuron.network.rounding import Rounding
from hwneuron.network.student import Examples, Student, is_step

_LOG = logging.getLogger(__name__)
_MOST_TRIALS = 14  # while none has passed


class Budget(NamedTuple):
    """Counted in steps and never in seconds, so that results repeat."""

    students: int  # how many are trained
    steps: int  # in each spell of training
    roundings: int  # of each student


BUDGETS = {"low": Budget(2, 40, 2), "normal": Budget(5, 120, 4), "high": Budget(16, 300, 8)}


class Trial(NamedTuple):
    quantised: Quantised
    student: Student
    excess: float
    luts: float


@dataclass
class Search:
    rounding: Rounding
    assemble: Callable[[Sequence[Format], Sequence[IntegerLayer]], Quantised]
    excess_of: Callable[[Quantised], float]  # at most 1 for a design that passes
    budget: Budget
    seed: int

    def __post_init__(self) -> None:
        self.trials: list[Trial] = []

    def best(self) -> Trial:
        """The smallest that passed, or else the closest."""
        return min(self.trials, key=lambda trial: (max(trial.excess, 1), trial.luts))

    def run(self, teacher: Student, tolerance: float) -> Trial:
        """`tolerance` is about the RMS error that the target allows."""
        count = sum(weights.size for weights in teacher.weights)
        price = tolerance**2 / (3 * count)
        trainable = not any(is_step(kind) for kinds in teacher.activations for kind in kinds)
        if self.rounding.output == "class" and trainable:
            self._with_students(teacher, price)
        if not self._passed():
            self._with_roundings(teacher, price, self.budget.roundings + 1, insist=True)
        return self.best()

    def _passed(self) -> bool:
        return any(trial.excess <= 1 for trial in self.trials)

    def _with_students(self, teacher: Student, price: float) -> None:
        """What training removes never comes back, so each student starts from one that passed at a lower price."""
        starts, failed, rng = {0.0: teacher}, math.inf, np.random.default_rng(self.seed)
        for _ in range(self.budget.students):
            # Each sees its own half of the examples, so that no two fall into the same hollow.
            rows = rng.permutation(len(self.rounding.examples.rows))[::2]
            examples = Examples(*(values[rows] for values in self.rounding.examples))
            student = distil(
                starts[max(known for known in starts if known < price)], examples, price, self.budget.steps
            )
            suited = self._with_roundings(student, price, self.budget.roundings)
            if suited > price:
                starts[price] = student
            else:
                failed = min(failed, price)
            price = min(
                max(math.sqrt(suited * price), suited / 2, price / 6), (failed if failed > price else price) * 0.9
            )

    def _with_roundings(self, student: Student, price: float, count: int, insist: bool = False) -> float:
        """Gives the price at which this student would just pass."""
        passed, failed = 0.0, math.inf
        for number in range(_MOST_TRIALS):
            excess = self._trial(student, price)
            passed, failed = (max(passed, price), failed) if excess <= 1 else (passed, min(failed, price))
            # The error grows about as the square root of the price.
            price *= min(max(0.97 / max(excess, 1e-9), 1 / 16), 6) ** 2
            if passed and failed < math.inf and not passed < price < failed:
                price = math.sqrt(passed * failed) * (1 + 0.01 * number)
            if number + 1 >= count and (passed or not insist):
                break
        return price

    def _trial(self, student: Student, price: float) -> float:
        quantised = self.assemble(*self.rounding.quantise(student, price))
        excess = self.excess_of(quantised)
        self.trials.append(
            Trial(quantised, student, excess, _rough_luts(quantised, self.rounding) if excess <= 1 else math.inf)
        )
        _LOG.info(
            "price %.3g: %.2f of the limit, %s, about %.0f LUTs",
            price,
            excess,
            [len(n) for n in quantised.live()],
            self.trials[-1].luts,
        )
        return excess


def _rough_luts(quantised: Quantised, rounding: Rounding) -> float:
    circuit, wiring = quantised.circuit(rounding.cores, lambda wiring: [value for value, _ in wiring.outputs])
    if sum(np.count_nonzero(layer.weights) for layer in quantised.layers) < 1500:
        return estimate_luts(circuit, rounding.cores.strategy.fabric)
    # Finding the shared adders of a large network takes longer than it is worth here.
    widths = [{i: number.width for i, number in enumerate(quantised.inputs)}]
    widths += [{j: code.range.width for j, code in codes.items()} for codes in wiring.codes]
    total = 0.0
    for layer, sizes, neurons in zip(quantised.layers, widths, wiring.codes, strict=False):
        total += layer.digits()[list(sizes)][:, list(neurons)].sum(axis=1) @ (np.array(list(sizes.values())) + 1)
    return total
