"""Finding the sums that several outputs of a constant matrix have in common.

A term is an unsigned signal, shifted, with a sign. Two terms that occur together at the same distance in several places
are added once, and become a new signal. Each round counts every pair at once, then takes the best patterns in turn.
"""

from typing import NamedTuple

import numpy as np

from hwneuron.fixed import Integers

# Pairs are sought only among this many neighbouring signals, which keeps the work linear in their number.
_NEIGHBOURS = 64
# Patterns this close to a round's best are taken in the same round.
_NEAR_BEST = 0.75
_MOST_PAIRS = 1 << 22


class Term(NamedTuple):
    signal: int
    power: int
    sign: int


class Sharing:
    """`sums` in terms of the given signals, whose largest values are `tops`, and of the `shared` ones after them.

    A shared signal is the sum of two terms. A negative term there stands for the signal's complement.
    """

    def __init__(self, sums: list[list[Term]], tops: list[int]) -> None:
        self.shared: list[tuple[Term, Term]] = []
        self.sums = [list[Term]() for _ in sums]
        self._tops = list(tops)
        self._inverters = [top.bit_length() for top in tops]  # the LUTs that each complement would still cost
        used = sorted({term.signal for terms in sums for term in terms})
        pairs = sum(len(terms) ** 2 // 2 for terms in sums)
        count = max(-(-len(used) // _NEIGHBOURS), int((pairs / _MOST_PAIRS) ** 0.5) + 1)
        part_of = {signal: rank * count // len(used) for rank, signal in enumerate(used)}
        parts: dict[int, list[tuple[int, ...]]] = {}
        for index, terms in enumerate(sums):
            for term in terms:
                parts.setdefault(part_of[term.signal], []).append((index, *term))
        for part in parts.values():
            for index, *found in self._reduce(np.array(part, np.int64)).tolist():
                self.sums[index].append(Term(*found))

    def _reduce(self, terms: Integers) -> Integers:
        """Rows of a sum's number and a term, until no pattern pays."""
        ceiling = np.inf
        while ceiling >= 1:
            terms = terms[np.lexsort((terms[:, 1], terms[:, 2], terms[:, 0]))]
            first, second, starts, counts = self._patterns(terms)
            low, high = terms[first[starts]], terms[second[starts]]
            savings, inverters = self._savings(low, high), np.array(self._inverters)
            inverters = np.minimum(inverters[low[:, 1]], inverters[high[:, 1]]) * (low[:, 3] != high[:, 3])
            gains = (counts - 1) * savings - inverters
            least = _NEAR_BEST * min(gains.max(initial=0), ceiling)
            free, made = [True] * len(terms), list[list[int]]()
            good = np.flatnonzero(gains >= max(least, 0.5))
            for pattern in good[np.argsort(-gains[good], kind="stable")].tolist():
                places = slice(starts[pattern], starts[pattern] + counts[pattern])
                pairs = _disjoint(first[places].tolist(), second[places].tolist(), free)
                if (len(pairs) - 1) * savings[pattern] - inverters[pattern] >= max(least, 0.5):
                    made += self._take(terms, pairs, free)
            terms = np.concatenate([terms[free], np.array(made, np.int64).reshape(-1, 4)])
            # Occurrences that overlap each other promise more than they give, so a barren round lowers the bar.
            ceiling = ceiling if made else least
        return terms

    def _patterns(self, terms: Integers) -> tuple[Integers, Integers, Integers, Integers]:
        """Every pair that overlaps, sorted by pattern; and where each pattern that recurs starts, with its count."""
        owner, signal, power, sign = terms.T
        place = owner << 20 | power
        reach = np.searchsorted(place, place + self._widths()[signal]) - np.arange(1, len(terms) + 1)
        first = np.repeat(np.arange(len(terms)), reach)
        second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(reach) - reach, reach)
        keys = (signal[first] << 22 | signal[second]) << 16 | (power[second] - power[first]) << 1
        keys |= sign[first] != sign[second]
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        counts = np.diff(starts, append=len(keys))
        return first[order], second[order], starts[counts > 1], counts[counts > 1]

    def _savings(self, low: Integers, high: Integers) -> Integers:
        """What each further use saves: the bits in which the two overlap, less a little for the others."""
        widths = self._widths()
        above, width = widths[low[:, 1]] - (high[:, 2] - low[:, 2]), widths[high[:, 1]]
        return np.minimum(above, width) - 0.25 * abs(above - width)

    def _widths(self) -> Integers:
        return np.array([top.bit_length() for top in self._tops])

    def _take(self, terms: Integers, pairs: list[tuple[int, int]], free: list[bool]) -> list[list[int]]:
        (_, a, start, sign), (_, b, power, other) = (terms[index].tolist() for index in pairs[0])
        signs = [1, 1]
        if sign != other:
            negated = int(self._inverters[b] <= self._inverters[a])
            signs[negated], self._inverters[(a, b)[negated]] = -1, 0
        parts = Term(a, 0, signs[0]), Term(b, power - start, signs[1])
        reach = (self._tops[t.signal] if t.sign > 0 else (1 << self._tops[t.signal].bit_length()) - 1 for t in parts)
        self.shared.append(parts)
        self._tops.append(sum(top << term.power for top, term in zip(reach, parts, strict=True)))
        self._inverters.append(self._tops[-1].bit_length())
        made = []
        for first, second in pairs:
            free[first] = free[second] = False
            owner, _, start, sign = terms[first].tolist()
            made.append([owner, len(self._tops) - 1, start, sign * signs[0]])
        return made


def _disjoint(firsts: list[int], seconds: list[int], free: list[bool]) -> list[tuple[int, int]]:
    pairs, taken = [], set[int]()
    for pair in zip(firsts, seconds, strict=True):
        if free[pair[0]] and free[pair[1]] and taken.isdisjoint(pair):
            pairs.append(pair)
            taken.update(pair)
    return pairs
