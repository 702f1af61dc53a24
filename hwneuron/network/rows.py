"""The rows that a network is fitted to and judged on: real ones, probes around them, or draws from ranges."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwneuron.fixed import Floats, Format, Integers
from hwneuron.fixed.sampling import scatter

_HELD_OUT = 0.4
# Real rows alone judge a design if, at its limit, this many of those held out would miss it.
_ENOUGH_MISSES = 12
_NOISE, _BLEND, _WIDER = 0.2, 0.5, 0.25
_AT_ENDS = 0.25  # of the rows fitted
_MOST_VALUES = 1 << 24  # in one set of rows
_GRID_ROWS, _GRID_BITS = 30, 4


class Rows(NamedTuple):
    values: Floats
    kind: str  # "real", "synthetic" or "uniform"
    groups: Integers | None = None  # for probes, the real row behind each


@dataclass(frozen=True)
class Evidence:
    fitting: Floats
    judging: Sequence[Rows]  # a design must pass on each; the first is the one reported
    limits: Floats  # each input's least and greatest value
    real: Floats | None = None  # the real rows that were held out


def from_ranges(limits: Floats, count: int, miss: float, rng: np.random.Generator) -> Evidence:
    def draw(rows: int) -> Floats:
        return rng.uniform(limits[0], limits[1], (_capped(rows, limits), limits.shape[1]))

    # Flags, pixels and clipped features often lie at the very ends, where uniform draws never do.
    fitting = draw(count)
    at_end = (
        rng.random(fitting.shape, np.float32)
        < (rng.random((len(fitting), 1)) < _AT_ENDS) * rng.random((len(fitting), 1)) ** 0.25
    )
    fitting = np.where(at_end, np.where(fitting < limits.mean(axis=0), limits[0], limits[1]), fitting)
    return Evidence(fitting, [Rows(draw(_judged(miss)), "uniform")], limits)


def from_formats(formats: Sequence[Format], count: int, miss: float, rng: np.random.Generator) -> Evidence:
    limits = np.array([[number.min, number.max] for number in formats]).T

    def draw(rows: int) -> Floats:
        return np.column_stack(
            [number.to_real(scatter(number.codes, _capped(rows, limits), rng)) for number in formats]
        )

    return Evidence(draw(count), [Rows(draw(_judged(miss)), "uniform")], limits)


def from_data(
    data: Floats, stated: Floats | None, count: int, miss: float, tails: bool, rng: np.random.Generator
) -> Evidence:
    """`miss` is the share of rows that may miss the limit. `stated` is the inputs' ranges, where they are known.

    With `tails`, the limits reach as far as each input's tail might.
    """
    order, count = rng.permutation(len(data)), _capped(count, data)
    cut = min(int(len(data) * _HELD_OUT), _capped(4 * _judged(miss), data))
    held_out, fitting = np.sort(order[:cut]), data[order[cut:][:count]]
    probes, real = _Probes(data, stated, tails, rng), data[held_out]
    # Even many rows may be near copies of a few. Probes keep a design from leaning on that.
    judging = [Rows(real, "real")] * (cut * miss >= _ENOUGH_MISSES)
    sources = (real,) if judging else (real, fitting)
    judging += [probes.around(anchors, _capped(_judged(miss), data)) for anchors in sources if len(anchors)]
    pool = np.concatenate([fitting, probes.around(fitting, count).values])
    return Evidence(rng.permutation(pool), judging, probes.limits, real)


def _judged(miss: float) -> int:
    return min(max(math.ceil(100 / max(miss, 1e-6)), 20_000), 200_000)


def _capped(rows: int, table: Floats) -> int:
    return min(rows, max(_MOST_VALUES // table.shape[1], 4000))


class _Probes:
    """Rows like the real ones: blends of two, with noise, and now and then a value that the sample never showed."""

    def __init__(self, data: Floats, stated: Floats | None, tails: bool, rng: np.random.Generator) -> None:
        self._rng, self._spread = rng, data.std(axis=0)
        self._seen = np.array([data.min(axis=0), data.max(axis=0)])
        # A column that is nearly always at its least, as a rare count is, shows little of its range or its step.
        shown = np.count_nonzero(data != self._seen[0], axis=0)
        self._grids = _grids(data[: 1 << 16], shown)
        beyond = _tails(data, self._seen) * tails
        self.limits = _widened(self._seen, shown, self._grids, beyond) if stated is None else stated
        self._likely = _widened(self._seen, shown, self._grids, 0 * beyond) if stated is None else stated
        self._surprise = 1 / (len(data) + 1)  # the chance that a fresh value passes the largest of so many

    def around(self, anchors: Floats, count: int) -> Rows:
        rng = self._rng
        groups = rng.integers(len(anchors), size=count)
        rows = anchors[groups]
        share = rng.uniform(0, _BLEND, (count, 1)) * (rng.random((count, 1)) < 0.5)
        rows += share * (anchors[rng.integers(len(anchors), size=count)] - rows)
        rows += rng.standard_normal(rows.shape, np.float32) * (_NOISE * self._spread)
        rows = rows.clip(*self._seen)
        wild_rows, wild_columns = np.nonzero(rng.random(rows.shape, np.float32) < self._surprise)
        wild = rng.uniform(self.limits[0, wild_columns], self.limits[1, wild_columns])
        usual = wild.clip(*self._likely[:, wild_columns])
        rows[wild_rows, wild_columns] = usual + (wild - usual) * rng.random(len(wild)) ** 3
        for column, step in enumerate(self._grids):
            if step:
                rows[:, column] = np.rint(rows[:, column] / step) * step
        return Rows(rows, "synthetic", groups)


def _widened(seen: Floats, shown: Integers, grids: Floats, beyond: Floats) -> Floats:
    """A sample understates ranges. Where many inputs share one, as pixels do, all are taken to."""
    (low, high), varied = seen, shown > 0
    alike = varied & (low == low.min()) & (high >= high.max() - 0.05 * (high.max() - low.min()))
    if alike.sum() >= max(4, varied.sum() / 2):
        return np.array([np.full_like(low, low.min()), np.full_like(high, high.max())])
    typical = np.median((high - low)[varied]) if varied.any() else 1
    counts = np.maximum(shown, 1)
    margin = np.where(
        varied,
        (high - low) * np.maximum(_WIDER * (300 / counts) ** 0.25, 4 / counts),
        np.maximum(abs(high), 2 * typical),
    )
    binary = (low == 0) & (high == 1) & (grids == 1)
    below, above = np.maximum(margin, beyond)
    return np.array([np.where(low >= 0, np.maximum(low - below, 0), low - below), np.where(binary, 1, high + above)])


def _tails(data: Floats, seen: Floats) -> Floats:
    """How far past each end one value in 10**5 might lie: twice the outer tenth, extended as an exponential."""
    outer = abs(seen - np.quantile(data[: 1 << 14], [0.1, 0.9], axis=0))
    return 2 * outer * max(math.log(1e5 / len(data)), 1) / max(math.log(len(data) / 10), 1)


def _grids(data: Floats, shown: Integers) -> Floats:
    """The step of each input that takes only round values, and otherwise 0."""
    if np.isin(data, (0, 1)).all():
        return np.ones(data.shape[1])
    steps = np.zeros(data.shape[1])
    for bits in range(_GRID_BITS, -1, -1):
        steps[~(data * 2**bits % 1).any(axis=0)] = 2.0**-bits
    sure = shown >= _GRID_ROWS
    return np.where(sure, steps, steps.min() if sure.any() else 0)
