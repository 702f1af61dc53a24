"""A particle swarm that evaluates all its particles at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwneuron.arguments import choice, finite, whole
from hwneuron.errors import InputError

Array = NDArray[Any]
UPDATES, NEIGHBOURHOODS = ("constriction", "inertia"), ("ring_then_global", "ring", "global")
# Clerc and Kennedy's coefficients, for a total pull of 4.1.
_PULL = 2.05
_CONSTRICTION = 2 / abs(2 - 2 * _PULL - math.sqrt(4 * _PULL**2 - 8 * _PULL))
_FIRST_INERTIA, _LAST_INERTIA, _INERTIA_PULL = 0.9, 0.4, 2.0
_RING_SHARE = 0.6
_FASTEST = 0.25  # of the way between the bounds, in one iteration


class Flight(NamedTuple):
    position: Array
    fitness: float
    history: Array  # the best fitness at the start, and after each iteration
    stopped: str  # "finished", "converged" or "interrupted"


@dataclass(frozen=True)
class Swarm:
    """It stops early once `patience` iterations in a row have gained no more than `tolerance` in all."""

    particles: int = 60
    iterations: int | None = None  # by default five for each dimension, from 1,000 to 20,000
    update: str = UPDATES[0]
    neighbourhood: str = NEIGHBOURHOODS[0]
    patience: int | None = None
    tolerance: float = 1e-7

    def __post_init__(self) -> None:
        vars(self).update(
            particles=whole("the number of particles", self.particles, 2, 1 << 14),
            iterations=None if self.iterations is None else whole("iterations", self.iterations, 0, 1 << 22),
            update=choice("update", self.update, UPDATES),
            neighbourhood=choice("neighbourhood", self.neighbourhood, NEIGHBOURHOODS),
            patience=None if self.patience is None else whole("the patience", self.patience, 1),
        )

    def iterations_for(self, dimensions: int) -> int:
        return min(max(5 * dimensions, 1000), 20_000) if self.iterations is None else self.iterations

    def minimise(
        self,
        fitness: Callable[[Array], Array],
        lower: ArrayLike,
        upper: ArrayLike,
        seed: int | np.random.Generator = 0,
        start: ArrayLike | None = None,
        progress: Callable[[Array, float], object] | None = None,
    ) -> Flight:
        """`fitness` takes a row for each particle, in the type of the bounds, and gives a number for each.

        With a `start`, the particles begin around it. `progress` gets the best position and its fitness after each
        iteration. Ctrl-C gives the best so far.
        """
        rng, dtype = np.random.default_rng(seed), np.result_type(np.asarray(lower), np.asarray(upper), np.float32)
        low, high = (
            bound.astype(dtype) for bound in np.broadcast_arrays(finite("bounds", lower), finite("bounds", upper))
        )
        if low.ndim != 1 or not (low <= high).all():
            raise InputError("the bounds are two lists with a number for each dimension, the lower ones first.")
        shape, span = (self.particles, len(low)), high - low
        positions = low + span * rng.random(shape, dtype)
        if start is not None:
            near = np.linspace(0, 0.3, self.particles, dtype=dtype)[:, None] ** 2
            positions = (positions * near + np.asarray(start, dtype) * (1 - near)).clip(low, high)
        velocities, fastest = np.zeros(shape, dtype), span * dtype.type(_FASTEST)
        bests, scores = positions.copy(), np.nan_to_num(np.array(fitness(positions), np.float64), nan=np.inf)
        own = np.arange(self.particles)
        ring = np.stack([own, np.roll(own, 1), np.roll(own, -1)], axis=1)
        leader, history, stopped = bests[scores.argmin()].copy(), [float(scores.min())], "finished"
        try:
            for done in np.linspace(0, 1, self.iterations_for(len(low)), endpoint=False).tolist():
                local = self.neighbourhood == "ring" or (self.neighbourhood != "global" and done < _RING_SHARE)
                guides = bests[ring[own, scores[ring].argmin(axis=1)]] if local else leader
                inertia, pull = _CONSTRICTION, _CONSTRICTION * _PULL
                if self.update == "inertia":
                    inertia, pull = _FIRST_INERTIA + (_LAST_INERTIA - _FIRST_INERTIA) * done, _INERTIA_PULL
                draws = rng.random((2, *shape), dtype)
                draws[0] *= bests - positions
                draws[1] *= guides - positions
                velocities = np.minimum(
                    np.maximum(inertia * velocities + pull * (draws[0] + draws[1]), -fastest), fastest
                )
                moved = np.minimum(np.maximum(positions + velocities, low), high)
                positions, velocities = moved, moved - positions  # a wall takes the speed that it stops

                found = fitness(positions)
                better = found < scores
                bests[better], scores[better] = positions[better], found[better]
                leader = bests[scores.argmin()].copy()
                history.append(float(scores.min()))
                if progress:
                    progress(leader, history[-1])
                if (
                    self.patience
                    and len(history) > self.patience
                    and history[-1 - self.patience] - history[-1] <= self.tolerance
                ):
                    stopped = "converged"
                    break
        except KeyboardInterrupt:
            stopped = "interrupted"
        return Flight(leader, history[-1], np.array(history), stopped)
