"""A module's random numbers, kept apart from each other and from those of every other module and instance."""

import hashlib
import math
import random
from collections import Counter
from dataclasses import replace

from hwneuron.circuit import Builder, Circuit, Value, gf2, ops
from hwneuron.circuit.loops import linear_feedback
from hwneuron.errors import InputError
from hwneuron.fixed import Range
from hwneuron.stochastic.generator import LFSR

SOURCES = ("lfsr", "sobol")
MAX_BITS = 32
# For each number of bits a clock, the register's width and leap. Both periods are prime.
_GENERATORS = {16: (31, 17), MAX_BITS: (61, 33)}
# With a shorter counter, Sobol dimensions would begin to coincide.
_COUNTER_BITS = 16
# Places round the period, in 2**-64 of it. Multiples of an irrational share stay far apart however many there are,
# and avoid the power-of-two distances at which streams obey the tap relation among themselves.
_WHOLE = 1 << 64
_PER_UNIT, _PER_INSTANCE = (math.isqrt(5 * _WHOLE**2) - _WHOLE) // 2, math.isqrt(2 * _WHOLE**2) - _WHOLE


class Noise:
    def __init__(self, builder: Builder, seed: int, module: str) -> None:
        self._builder = builder
        self._key = f"{seed} {module}"
        self._counter: Value | None = None
        self.generators: list[LFSR] = []
        self.dimensions = 0

    def constant(self, purpose: str, bits: int) -> int:
        """Random bits, fixed by the seed, the module's name and the purpose."""
        return int.from_bytes(hashlib.shake_256(f"{self._key} {purpose}".encode()).digest(bits // 8 + 1)) % (1 << bits)

    def placed(self, generator: LFSR) -> LFSR:
        """The generator, moved on to a stretch of its sequence that nothing else uses."""
        place = self.constant("start", 64) + len(self.generators) * _PER_UNIT
        return self.claimed(generator.jump(_steps(place, generator.width)))

    def claimed(self, generator: LFSR) -> LFSR:
        """The generator, or the first after it that is not in use: a short period leaves little room."""
        for _ in range(min(generator.period, len(self.generators) + 1)):
            if generator not in self.generators:
                self.generators.append(generator)
                return generator
            generator = generator.jump(1)
        raise InputError(f"a {generator.width}-bit LFSR has only {generator.period} different streams. Make it wider.")

    def uniform(self, bits: int, source: str = "lfsr") -> Value:
        """A new word of this many bits on every clock, independent of all others."""
        if source == "sobol":
            return self._sobol(bits)
        width, leap = next(shape for most, shape in _GENERATORS.items() if bits <= most)
        name = f"lfsr{len(self.generators)}"
        state = self.placed(LFSR(width, leap=leap)).register(self._builder, name)
        return (state >> (width - bits)).named(f"{name}_noise")

    def notes(self) -> list[str]:
        counts = Counter(map(str, self.generators)) + Counter({"Sobol dimension": self.dimensions})
        return [f"{count} x {source}" if count > 1 else source for source, count in counts.items()]

    def _sobol(self, bits: int) -> Value:
        """The next dimension of one sequence. Only different dimensions multiply."""
        width = max(bits, _COUNTER_BITS)
        if self._counter is None or self._counter.range.width < width:
            self._counter = self._builder.register(Range.of_bits(width, False)).named("sobol_index")
            self._builder.feed(self._counter, (self._counter + 1).wrap(width))
        width, name = self._counter.range.width, f"sobol{self.dimensions}"
        directions = tuple(column >> (MAX_BITS - bits) for column in _directions(self.dimensions, width))
        self.dimensions += 1
        point = self._counter.through(gf2.product(directions, _reordering(self.constant("order", 64), width)))
        return (point ^ self.constant(name, bits)).named(name)


def for_instance(circuit: Circuit, instance: int) -> Circuit:
    """The same circuit with random numbers of its own. Instance 0 is the circuit itself."""
    if instance == 0:
        return circuit
    nodes, orders = list(circuit.nodes), dict[object, gf2.Matrix]()
    linear = {position: found for position in circuit.registers if (found := linear_feedback(circuit, position))}
    for position, node in enumerate(circuit.nodes):
        if position in linear:
            matrix, register = linear[position].matrix, circuit.registers[position]
            start = gf2.advance(matrix, register.initial, _steps(instance * _PER_INSTANCE, len(matrix)))
            nodes[position] = replace(node, op=replace(register, initial=start))
        elif isinstance(node.op, ops.XorMatrix) and node.args[0] not in linear:
            if node.args not in orders:
                orders[node.args] = _instance_order(node.op.columns, instance)
            nodes[position] = replace(node, op=ops.XorMatrix(gf2.product(node.op.columns, orders[node.args])))
    return Circuit(tuple(nodes), circuit.outputs)


def _steps(place: int, width: int) -> int:
    return place % _WHOLE * ((1 << width) - 1) // _WHOLE


def _reordering(seed: int, width: int) -> gf2.Matrix:
    """Shuffles the index, but keeps each aligned run of 2**k points together, and so keeps their evenness.

    Two modules that use the same dimension then meet as independent streams do, on average.
    """
    draws = random.Random(seed)
    return tuple(1 << bit | draws.getrandbits(bit) for bit in range(width))


def _instance_order(first: gf2.Matrix, instance: int) -> gf2.Matrix:
    """A reordering that also puts the instance's number into the first dimension's top bit, so all part early."""
    order = _reordering(instance, len(first))
    # The index's lowest bit moves a point's top bit and no other.
    wrong = gf2.rows(gf2.product(first, order))[-1] ^ gf2.rows(first)[-1] ^ 2 * instance
    return tuple(column ^ (wrong >> bit & 1) for bit, column in enumerate(order))


def _directions(dimension: int, count: int) -> list[int]:
    from scipy.stats import qmc

    # SciPy gives the direction numbers no public name. Walking its sequence to find them takes minutes at 32 bits.
    return [int(word) for word in qmc.Sobol(dimension + 1, scramble=False, bits=MAX_BITS)._sv[dimension, :count]]
