"""Passes from circuit to circuit. Each keeps what the circuit computes."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce

from hwneuron.circuit import ops
from hwneuron.circuit.builder import Builder, Value
from hwneuron.circuit.graph import Circuit, Node

# From a node's position and the values of all before it, to its replacement, or None to keep the node.
Rule = Callable[[int, list[Value]], Value | None]


def inline(
    circuit: Circuit, builder: Builder, inputs: Mapping[str, Value], rule: Rule | None = None, prefix: str = ""
) -> dict[str, Value]:
    """Build a circuit into another, and give its outputs. `prefix` goes before the name of each wire."""
    values: list[Value] = []
    loops = []
    for position, node in enumerate(circuit.nodes):
        if isinstance(node.op, ops.Input):
            values.append(inputs[node.name])
            ops.require(node.range.covers(values[-1].range), f"input {node.name} takes only {node.range}")
            continue
        if isinstance(node.op, ops.Register) and node.args[0] >= position:
            value = builder.register(node.range, node.op.initial)
            loops.append((value, node.args[0]))
        else:
            replacement = rule(position, values) if rule else None
            value = builder.apply(node.op, *(values[arg] for arg in node.args)) if replacement is None else replacement
        values.append(value.named(node.name and prefix + node.name))
    for register, source in loops:
        builder.feed(register, values[source])
    return {name: values[position] for name, position in circuit.outputs.items()}


def rewrite(circuit: Circuit, rule: Rule) -> Circuit:
    builder = Builder()
    inputs = {name: builder.input(name, circuit.nodes[position].range) for name, position in circuit.inputs.items()}
    return builder.finish(**inline(circuit, builder, inputs, rule))


def replace_each(circuit: Circuit, kind: type[ops.Op], make: Callable[[Node, list[Value]], Value | None]) -> Circuit:
    """Replace the operations of one kind with what `make` builds from each and its operands."""

    def rule(position: int, values: list[Value]) -> Value | None:
        node = circuit.nodes[position]
        return make(node, [values[arg] for arg in node.args]) if isinstance(node.op, kind) else None

    return rewrite(circuit, rule)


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
    """Turn each weighted sum into shifts and a balanced tree of adders."""
    return replace_each(circuit, ops.WeightedSum, _adder_tree)


def _adder_tree(node: Node, operands: list[Value]) -> Value:
    assert isinstance(node.op, ops.WeightedSum)
    builder = operands[0].builder
    terms: dict[int, list[Value]] = {+1: [], -1: []}
    for weight, operand in zip(node.op.weights, operands, strict=True):
        for sign, power in signed_digits(weight):
            terms[sign].append(operand << power)
    if node.op.bias:
        terms[+1].append(builder.constant(node.op.bias))

    def total(values: list[Value]) -> Value:
        values = sorted(values, key=lambda value: value.range.width) or [builder.constant(0)]
        while len(values) > 1:
            values = [*values[2:], values[0] + values[1]]
        return values[0]

    # The digits of one weight cancel in part, which the range of their sum cannot know.
    return (total(terms[+1]) - total(terms[-1])).narrow(node.range)


def expand_matrices(circuit: Circuit) -> Circuit:
    """Turn each matrix over GF(2) into the exclusive or of its diagonals: shifted slices of the operand."""
    return replace_each(circuit, ops.XorMatrix, _diagonals)


def _diagonals(node: Node, operands: list[Value]) -> Value:
    assert isinstance(node.op, ops.XorMatrix)
    masks: dict[int, int] = {}
    for bit, column in enumerate(node.op.columns):
        for row in range(column.bit_length()):
            masks[row - bit] = masks.get(row - bit, 0) | (column >> row & 1) << bit
    terms = []
    for shift, mask in sorted(masks.items()):
        if mask:
            low = (mask & -mask).bit_length() - 1
            part = operands[0].wrap(mask.bit_length() - low, low=low)
            unbroken = mask.bit_count() == mask.bit_length() - low
            terms.append((part if unbroken else part & mask >> low) << (low + shift))
    return reduce(operator.xor, terms).narrow(node.range)
