"""Evolving a network: the swarm flies, the PEs are simplified by their slopes, and what is left is polished."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from hwneuron.fixed import Floats, Integers
from hwneuron.network import Network
from hwneuron.swarm.genome import Fitness, Genome
from hwneuron.swarm.optimiser import Array, Flight, Swarm
from hwneuron.swarm.slopes import Fates, Sloped, Thresholds, plain, simplified
from hwneuron.swarm.task import Task

LUT_PRICE = 1e-4  # in mean squared error, at a cost of 1
_HELD_OUT, _FEWEST_TO_HOLD_OUT = 0.2, 30
_MOST_ROWS = 4096  # that one flight sees
_MODERATE = 1.0  # whatever the rows allow, no slope above this is "near zero", and none below it "large"
_ALLOWED_LOSS = 0.005
_FITTED_LOSS = 0.02  # the polish wins most of this back
_STEEP_POSITION = 0.6  # a slope of 4
_POLISH_SHARE, _SNAPSHOTS = 0.5, 200


class Evolved(NamedTuple):
    before: Network
    after: Network
    layers: list[Sloped]  # of `before`, on raw features
    thresholds: Thresholds
    flights: list[Flight]
    slopes: Floats  # of the best flight's PEs, at evenly spaced iterations
    held_out: dict[str, float] | None  # the rows, and the score on them before and after the simplifications
    interrupted: bool


@dataclass(frozen=True)
class Evolution:
    task: Task
    swarm: Swarm
    iterations: int  # of one flight
    cost: float
    restarts: int
    prune_below: float | None
    step_above: float | None
    progress: Callable[[float], object]  # gets the best fitness after each iteration

    @property
    def all_iterations(self) -> int:
        return self.iterations * self.restarts + int(self.iterations * _POLISH_SHARE * 1.5)

    def run(self, hidden: Sequence[int], start: Network | None, seed: int) -> Evolved:
        with threadpool_limits(1):  # so that results do not depend on the number of cores
            return self._run(hidden, start, np.random.default_rng(seed))

    def _run(self, hidden: Sequence[int], start: Network | None, rng: np.random.Generator) -> Evolved:
        task = self.task
        fitted, held = task.split(_HELD_OUT * (len(task.rows) >= _FEWEST_TO_HOLD_OUT), rng)
        genome = Genome([task.rows.shape[1], *hidden, task.targets.shape[1]])
        origin = None if start is None else genome.encoded(task.standardised(start))
        reach = np.maximum(np.ones(len(genome), np.float32), 0 if origin is None else abs(origin))

        flights, trails = list[Flight](), list[list[Array]]()
        while len(flights) < self.restarts and not any(flight.stopped == "interrupted" for flight in flights):
            trails.append([])
            flights.append(self._fly(self.iterations, genome, fitted, (-reach, reach), origin, rng, trails[-1]))
        best = min(range(len(flights)), key=lambda index: flights[index].fitness)
        position, interrupted = flights[best].position, flights[-1].stopped == "interrupted"
        layers = task.raw_layers(genome.decoded(position))
        thresholds = self._thresholds(layers, fitted, held)
        fates = thresholds.fates(layers)
        before, after = task.network(plain(layers, task.regression)), self._network(layers, fates)
        scores = (
            {"rows": len(held), "before": task.score(before, held), "after": task.score(after, held)}
            if len(held)
            else None
        )

        if not interrupted and self.iterations:
            polish = self._polish(genome, position, reach, np.concatenate(fates), rng)
            polished = self._network(task.raw_layers(genome.decoded(polish.position)), fates)
            after = polished if task.score(polished) >= task.score(after) - _ALLOWED_LOSS else after
            interrupted = polish.stopped == "interrupted"
        slopes = genome.slopes(np.array([*trails[best], position]))
        return Evolved(before, after, layers, thresholds, flights, slopes, scores, interrupted)

    def _polish(self, genome: Genome, position: Array, reach: Array, fates: Array, rng: np.random.Generator) -> Flight:
        """On all the rows, with the PEs that were removed held at zero.

        The steps are first left soft, which keeps their boundaries far from the rows. Then they turn steep, and keep
        their weights while the rest adapts.
        """
        rows, iterations = rng.permutation(len(self.task.rows)), int(self.iterations * _POLISH_SHARE)
        lower, upper, slopes = -reach, reach.copy(), genome.slope_places()[: len(fates)]
        lower[slopes[fates == "pruned"]] = upper[slopes[fates == "pruned"]] = 0
        soft = self._fly(iterations, genome, rows, (lower, upper), position, rng, [])
        if soft.stopped == "interrupted" or "step" not in fates:
            return soft
        for start, slope in zip(np.r_[0, slopes + 1][:-1][fates == "step"], slopes[fates == "step"], strict=True):
            lower[start : slope - 1] = upper[start : slope - 1] = soft.position[start : slope - 1]
            lower[slope] = upper[slope] = np.copysign(
                max(abs(soft.position[slope]), _STEEP_POSITION), soft.position[slope]
            )
        return self._fly(iterations // 2, genome, rows, (lower, upper), soft.position, rng, [])

    def _fly(
        self,
        iterations: int,
        genome: Genome,
        rows: Integers,
        bounds: tuple[Array, Array],
        start: Array | None,
        rng: np.random.Generator,
        trail: list[Array],
    ) -> Flight:
        task, rows, iteration = self.task, rows[:_MOST_ROWS], iter(range(iterations))

        def note(position: Array, fitness: float) -> None:
            if next(iteration) % (iterations // _SNAPSHOTS + 1) == 0:
                trail.append(position)
            self.progress(fitness)

        fitness = Fitness(genome, task.rows[rows], task.targets[rows], task.regression, self.cost * LUT_PRICE)
        return replace(self.swarm, iterations=iterations).minimise(fitness, *bounds, rng, start, note)

    def _network(self, layers: Sequence[Sloped], fates: Fates) -> Network:
        return self.task.network(simplified(layers, fates, self.task.regression))

    def _thresholds(self, layers: Sequence[Sloped], fitted: Integers, held: Integers) -> Thresholds:
        """Those given, or else the boldest that keep the score: first for pruning, and then for steps."""
        task, sizes = self.task, np.unique(abs(np.concatenate([layer.slopes for layer in layers[:-1]]))).tolist()
        chosen = Thresholds(self.prune_below or 0.0, np.inf if self.step_above is None else self.step_above)
        allowed = [
            (fitted[:_MOST_ROWS], _ALLOWED_LOSS if task.regression or not self.iterations else _FITTED_LOSS),
            (held, _ALLOWED_LOSS * task.regression),
        ][: 1 + bool(len(held))]
        floors = [
            (rows, task.score(self._network(layers, chosen.fates(layers)), rows) - loss) for rows, loss in allowed
        ]

        def boldest(options: list[Thresholds]) -> Thresholds:
            networks = ((option, self._network(layers, option.fates(layers))) for option in options)
            return next(
                (option for option, net in networks if all(task.score(net, r) >= floor for r, floor in floors)), chosen
            )

        if self.prune_below is None:
            chosen = boldest([chosen._replace(prune=size) for size in sizes[::-1] if size <= _MODERATE])
        if self.step_above is None:
            chosen = boldest([chosen._replace(step=size) for size in sizes if size >= _MODERATE])
        return chosen
