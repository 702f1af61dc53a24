"""Seeded random circuits, each with its outputs worked out in plain Python integers."""

import operator
import random
from dataclasses import dataclass

from hwneuron.circuit import Builder, Circuit, select
from hwneuron.fixed import Format, Range, integer_array
from hwneuron.hdl import Field, Interface, Vectors

WIDTHS = [1, 2, 3, 5, 8, 13, 29, 30, 31, 32, 33, 53, 62, 63, 64, 65, 90]
NAMES = ["input", "wire", "signal", "12", "a", "A", "a.b", "a/b", "self_a", "a_logic", "é", "x0", "dut", ""]
BINARY = [operator.add, operator.sub, operator.mul, operator.and_, operator.or_, operator.xor]


@dataclass
class Case:
    circuit: Circuit
    interface: Interface
    vectors: Vectors

    @property
    def inputs(self):
        return {field.name: self.vectors.codes[field.name] for field in self.interface.inputs}


def wrapped(value, width, signed):
    value %= 2**width
    return value - 2**width if signed and value >= 2 ** (width - 1) else value


def random_case(seed, size=40, clocks=48):
    """Every third seed has registers, and every sixth a loop."""
    rng = random.Random(seed)
    builder = Builder()

    def anything_in(limits):
        return rng.choice([limits.lo, limits.hi, rng.randint(*limits), rng.randint(*limits)])

    def any_range():
        return Range.of_bits(rng.choice(WIDTHS), rng.random() < 0.6)

    inputs = [Field(f"x{i}", Format.holding(any_range(), 0)) for i in range(3)]
    pool = [
        (builder.input(f.name, f.format.codes), [anything_in(f.format.codes) for _ in range(clocks)]) for f in inputs
    ]
    codes = {f.name: integer_array(trace) for f, (_, trace) in zip(inputs, pool, strict=True)}

    def operand():
        if rng.random() < 0.25:
            number = anything_in(any_range())
            return builder.constant(number), [number] * clocks
        return rng.choice(pool)

    def grow():
        (a, xs), (b, ys) = operand(), operand()
        pairs = list(zip(xs, ys, strict=True))
        match rng.randrange(-2, 9 + (seed % 3 == 0) + (seed % 6 == 0)):
            case -2 | -1 as kind:
                bits = [
                    (v.bit(0), [x % 2 for x in trace]) for v, trace in (operand() for _ in range(rng.randint(1, 4)))
                ]
                words = [sum(trace[t] * 2**i for i, (_, trace) in enumerate(bits)) for t in range(clocks)]
                pins, truth = [bit for bit, _ in bits], rng.getrandbits(16)
                if kind == -1:
                    return builder.pack(pins), words
                return builder.lut(pins, truth), [truth // 2**word % 2 for word in words]
            case 0 | 1:
                function = rng.choice(BINARY)
                return function(a, b), [function(x, y) for x, y in pairs]
            case 2:
                n = rng.choice(WIDTHS[:9])
                return rng.choice([(a << n, [x * 2**n for x in xs]), (a >> n, [x // 2**n for x in xs])])
            case 3:
                width, signed, low = rng.choice(WIDTHS), rng.random() < 0.5, rng.choice([0, 0, 1, 7, 64])
                return a.wrap(width, signed, low), [wrapped(x // 2**low, width, signed) for x in xs]
            case 4:
                less, equal = [int(x < y) for x, y in pairs], [int(x == y) for x, y in pairs]
                return rng.choice([(a.less(b), less), (a.equals(b), equal)])
            case 5:
                c, zs = rng.choice(pool)
                return select(c.bit(0), a, b), [x if z % 2 else y for z, (x, y) in zip(zs, pairs, strict=True)]
            case 6:
                lo, hi = sorted(rng.randint(a.range.lo - 3, a.range.hi + 3) for _ in range(2))
                return a.clamp(Range(lo, hi)), [sorted((lo, x, hi))[1] for x in xs]
            case 7:
                limits, bits = any_range(), rng.randint(1, 5)
                table = [anything_in(limits) for _ in range(2**bits + 3)]
                return (a.wrap(bits) + 2).lookup(table), [table[x % 2**bits + 2] for x in xs]
            case 8:
                v, w, bias = (anything_in(Range.of_bits(rng.choice([2, 7, 35]), True)) for _ in range(3))
                return builder.weighted_sum([a, b], [v, w], bias), [v * x + w * y + bias for x, y in pairs]
            case 9:
                initial = rng.randint(*a.range)
                return a.delayed(initial), [initial, *xs[:-1]]
        limits = any_range()
        trace = [rng.randint(*limits)]
        total = builder.register(limits, trace[0])
        builder.feed(total, (total + a).wrap(limits.width, limits.signed))
        for x in xs[:-1]:
            trace.append(wrapped(trace[-1] + x, limits.width, limits.signed))
        return total, trace

    while len(pool) < size:
        value, trace = grow()
        if value.range.width < 200:
            pool.append((value.named(rng.choice(NAMES)), trace))

    shown = {f"y{i}": entry for i, entry in enumerate(pool[2:])}
    circuit = builder.finish(**{name: value for name, (value, _) in shown.items()})
    outputs = tuple(Field(name, Format.holding(value.range, 0)) for name, (value, _) in shown.items())
    controls = ("clk", "rst") if circuit.registers else ()
    codes |= {name: integer_array(trace) for name, (_, trace) in shown.items()}
    return Case(circuit, Interface("dut", tuple(inputs), outputs, *controls), Vectors(codes))
