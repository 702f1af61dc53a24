"""Passes from circuit to circuit. Each keeps what the circuit computes."""

from collections.abc import Callable

from hwneuron.circuit import ops
from hwneuron.circuit.builder import Builder, Value
from hwneuron.circuit.graph import Circuit, Node


def rewrite(circuit: Circuit, rule: Callable[[Node, list[Value]], Value | None]) -> Circuit:
    """Build the circuit again. `rule` gives a node's replacement, or None to keep the node."""
    builder = Builder()
    values: list[Value] = []
    loops = []
    for position, node in enumerate(circuit.nodes):
        if isinstance(node.op, ops.Input):
            value = builder.input(node.name, node.range)
        elif isinstance(node.op, ops.Register) and node.args[0] >= position:
            value = builder.register(node.range, node.op.initial)
            loops.append((value, node.args[0]))
        else:
            operands = [values[arg] for arg in node.args]
            replacement = rule(node, operands)
            value = builder.apply(node.op, *operands) if replacement is None else replacement
        values.append(value.named(node.name))
    for register, source in loops:
        builder.feed(register, values[source])
    return builder.finish(**{name: values[position] for name, position in circuit.outputs.items()})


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
    return rewrite(circuit, _adder_tree)


def _adder_tree(node: Node, operands: list[Value]) -> Value | None:
    if not isinstance(node.op, ops.WeightedSum):
        return None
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
