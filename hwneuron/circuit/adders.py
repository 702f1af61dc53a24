"""Weighted sums as graphs of adders, with no multiplier and with common parts shared.

All is unsigned until one subtraction at the end, so no adder spends LUTs on sign bits or on inverting an operand.
Each adder also shifts both its operands up. That costs nothing, and keeps Yosys from merging a tree of adders into a
carry-save array, which takes nearly twice the LUTs.
"""

import heapq
import weakref
from itertools import count
from typing import NamedTuple

from hwneuron.circuit import ops
from hwneuron.circuit.builder import Builder, Value
from hwneuron.circuit.graph import Circuit, Node
from hwneuron.circuit.passes import rewrite
from hwneuron.circuit.sharing import Sharing, Term

# How many of the next smallest terms are tried as the partner of the smallest.
_PARTNERS = 6
_EXPANDED: dict[int, Circuit] = {}


class _Word(NamedTuple):
    """It stands for (value >> zeros) + offset. The low `zeros` bits of `value` are zero."""

    value: Value
    zeros: int = 0
    offset: int = 0

    @property
    def top(self) -> int:
        return self.value.range.hi >> self.zeros


def signed_digits(number: int) -> list[tuple[int, int]]:
    """The fewest (sign, power) pairs that sum to `number`, lowest power first."""
    digits = []
    for power in range(number.bit_length() + 1):
        if number >> power & 1:
            sign = 2 - (number >> power & 3)
            digits.append((sign, power))
            number -= sign << power
    return digits


def expand_sums(circuit: Circuit) -> Circuit:
    """The result is kept while the circuit lives: its size, its pipeline and its HDL all need it."""
    if not any(isinstance(node.op, ops.WeightedSum) for node in circuit.nodes):
        return circuit
    if id(circuit) not in _EXPANDED:
        _EXPANDED[id(circuit)] = _expand(circuit)
        weakref.finalize(circuit, _EXPANDED.pop, id(circuit))
    return _EXPANDED[id(circuit)]


def _expand(circuit: Circuit) -> Circuit:
    nodes, graphs = circuit.nodes, dict[int, _Graph]()
    for layer in _layers(circuit):
        graphs |= dict.fromkeys(layer, _Graph(nodes, layer))

    def rule(position: int, values: list[Value]) -> Value | None:
        node = nodes[position]
        if not isinstance(node.op, ops.WeightedSum):
            return None
        total = graphs[position].total(position, values) if position in graphs else _product(node, values[node.args[0]])
        # The digits of one weight cancel in part, which the range of their sum cannot know.
        return total.narrow(node.range)

    return rewrite(circuit, rule)


def _layers(circuit: Circuit) -> list[list[int]]:
    """The sums of several operands, by how many other sums lie before them."""
    depths: list[int] = []
    layers: dict[int, list[int]] = {}
    for position, node in enumerate(circuit.nodes):
        operands = () if isinstance(node.op, ops.Register) else node.args
        depths.append(max((depths[arg] for arg in operands), default=0) + isinstance(node.op, ops.WeightedSum))
        if isinstance(node.op, ops.WeightedSum) and len(node.args) > 1:
            layers.setdefault(depths[-1], []).append(position)
    return list(layers.values())


def _product(node: Node, operand: Value) -> Value:
    """One operand times a constant, by a balanced tree in two's complement."""
    assert isinstance(node.op, ops.WeightedSum)
    builder = operand.builder
    terms: dict[int, list[Value]] = {+1: [], -1: []}
    for sign, power in signed_digits(node.op.weights[0]):
        terms[sign].append(operand << power)
    if node.op.bias:
        terms[+1].append(builder.constant(node.op.bias))

    def total(values: list[Value]) -> Value:
        values = sorted(values, key=lambda value: value.range.width) or [builder.constant(0)]
        while len(values) > 1:
            values = [*values[2:], values[0] + values[1]]
        return values[0]

    return total(terms[+1]) - total(terms[-1])


class _Graph:
    """The adders of one layer of sums. A shared one is made when the first sum needs it."""

    def __init__(self, nodes: tuple[Node, ...], layer: list[int]) -> None:
        self._nodes, self._index = nodes, {position: index for index, position in enumerate(layer)}
        self._operands = sorted({arg for position in layer for arg in nodes[position].args})
        self._words: dict[tuple[int, int], _Word] = {}
        signal_of, sums, self._biases = {arg: i for i, arg in enumerate(self._operands)}, [], []
        for node in (nodes[position] for position in layer):
            assert isinstance(node.op, ops.WeightedSum)
            weights, bias = dict.fromkeys(node.args, 0), node.op.bias
            for arg, weight in zip(node.args, node.op.weights, strict=True):
                fixed = nodes[arg].range.size == 1
                weights[arg], bias = weights[arg] + weight * (not fixed), bias + weight * fixed * nodes[arg].range.lo
            self._biases.append(bias)
            sums.append(
                [Term(signal_of[a], power, sign) for a, w in weights.items() for sign, power in signed_digits(w)]
            )
        ranges = (nodes[arg].range for arg in self._operands)
        self._sharing = Sharing(sums, [r.hi + (r.signed << (r.width - 1)) for r in ranges])

    def total(self, position: int, values: list[Value]) -> Value:
        index, builder, name = self._index[position], values[0].builder, self._nodes[position].name or "sum"
        sides: dict[int, list[tuple[_Word, int]]] = {+1: [], -1: []}
        constant = self._biases[index]
        for signal, power, sign in self._sharing.sums[index]:
            word = self._word(signal, +1, values)
            sides[sign].append((word._replace(offset=0), power))
            constant += sign * word.offset << power
        if constant:
            low = (constant & -constant).bit_length() - 1
            sides[1 if constant > 0 else -1].append((_Word(builder.constant(abs(constant) >> low)), low))
        plus, minus = (_tree(builder, sides[sign], f"{name}_{side}") for sign, side in ((+1, "plus"), (-1, "minus")))
        ends = [power - word.zeros for word, power in (plus, minus) if word.top]
        base = min(ends, default=0) - (len(ends) > 1)
        plus_value, minus_value = (word.value << (power - word.zeros - base) for word, power in (plus, minus))
        return (plus_value - minus_value).named(f"{name}_difference" * bool(base)) << base

    def _word(self, signal: int, sign: int, values: list[Value]) -> _Word:
        """A signal as an unsigned word, or with a negative sign, its negative as one."""
        if (signal, sign) not in self._words:
            if sign < 0:
                word = self._word(signal, +1, values)
                ones = (1 << word.top.bit_length()) - 1
                word = _Word((word.value ^ ones << word.zeros).named("inverted"), word.zeros, -word.offset - ones)
            elif signal < len(self._operands):
                word = _unsigned(values[self._operands[signal]])
            else:
                terms = self._sharing.shared[signal - len(self._operands)]
                first, second = ((self._word(term.signal, term.sign, values), term.power) for term in terms)
                word = _add(first, second, "shared")[0]
            self._words[signal, sign] = word
        return self._words[signal, sign]


def _unsigned(value: Value) -> _Word:
    if not value.range.signed:
        return _Word(value)
    half, name = 1 << (value.range.width - 1), value.builder.nodes[value.position].name
    return _Word((value.wrap(value.range.width) ^ half).named(f"{name or 'term'}_unsigned"), 0, -half)


def _add(first: tuple[_Word, int], second: tuple[_Word, int], name: str) -> tuple[_Word, int]:
    """Each is a word, and the power of two that it counts in."""
    (a, a_power), (b, b_power) = first, second
    power, base = min(a_power, b_power), min(a_power - a.zeros, b_power - b.zeros) - 1
    adder = ops.ShiftedAdd(a_power - a.zeros - base, b_power - b.zeros - base)
    offset = (a.offset << (a_power - power)) + (b.offset << (b_power - power))
    return _Word(a.value.builder.apply(adder, a.value, b.value).named(name), power - base, offset), power


def _tree(builder: Builder, terms: list[tuple[_Word, int]], name: str) -> tuple[_Word, int]:
    """The smallest term first, each with the partner that leaves the fewest bits of the adder half used."""
    ticket = count()
    heap = [(word.top << power, next(ticket), word, power) for word, power in terms]
    heapq.heapify(heap)
    while len(heap) > 1:
        size, _, word, power = heapq.heappop(heap)
        partners = [heapq.heappop(heap) for _ in range(min(_PARTNERS, len(heap)))]
        partners.sort(key=lambda other: 2 * (other[0].bit_length() - size.bit_length()) + abs(other[3] - power))
        word, power = _add((word, power), partners[0][2:], name)
        for entry in (*partners[1:], (word.top << power, next(ticket), word, power)):
            heapq.heappush(heap, entry)
    return heap[0][2:] if heap else (_Word(builder.constant(0)), 0)
