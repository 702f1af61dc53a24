"""An estimate of the 4-input LUTs that synthesis gives a circuit, to rank candidates without running it."""

from collections import Counter

import numpy as np

from hwneuron.circuit import ops
from hwneuron.circuit.graph import Circuit, Node
from hwneuron.circuit.passes import expand_sums
from hwneuron.fixed import Integers

_LUT_INPUTS = 4
# Fitted to Yosys on tables of smooth functions: what a leaf and a join of `table_luts` cost.
_LEAF, _JOIN = 0.8, 0.7


def estimate_luts(circuit: Circuit) -> float:
    circuit = expand_sums(circuit)
    nodes = circuit.nodes
    readers = Counter(arg for node in nodes for arg in node.args)
    zeros, needed = _low_zeros(circuit), _needed_bits(circuit)

    def merged_adder(choice: Node) -> bool:
        """`bit ? sum + row : sum` fits in the adder's own LUTs."""
        _, taken, other = choice.args
        return isinstance(nodes[taken].op, ops.Add) and other in nodes[taken].args and readers[taken] == 1

    total = 0.0
    for position, node in enumerate(nodes):
        bits = needed[position]
        operands = [nodes[arg] for arg in node.args]
        constants = sum(isinstance(operand.op, ops.Constant) for operand in operands)
        widest = max((operand.range.width for operand in operands), default=0)
        match node.op:
            case ops.Add() | ops.Subtract():
                total += max(bits - max(zeros[arg] for arg in node.args), 0)
            case ops.Multiply():
                total += 2 * operands[0].range.width * operands[1].range.width
            case ops.Less():
                total += 1 if widest <= _LUT_INPUTS else widest / 2 if constants else widest
            case ops.Equal():
                total += -(-(widest * (2 - constants) - 1) // 3)
            case ops.Bitwise() if not constants:
                total += max(bits - max(zeros[arg] for arg in node.args), 0)
            case ops.Select() if constants < 2 and not merged_adder(node):
                # A constant branch takes one input of a LUT that its neighbour may need anyway.
                total += max(bits - zeros[position], 0) * (0.5 if constants else 1)
            case ops.Clamp():
                total += bits + widest
            case ops.Table():
                total += table_luts(node.op.array[: operands[0].range.hi + 1], bits)
    return total


def table_luts(values: Integers, bits: int) -> float:
    """Split each output bit into functions of the low inputs, and count the distinct ones."""
    inputs = max((len(values) - 1).bit_length(), 1)
    padded = np.pad(values, (0, (1 << inputs) - len(values)), mode="edge")
    planes = np.array([(padded >> bit) & 1 for bit in range(bits)], dtype=np.uint8).reshape(-1)
    total = 0.0
    for level in range(min(inputs, _LUT_INPUTS), inputs + 1):
        blocks = planes.reshape(-1, 1 << level)
        blocks = blocks ^ blocks[:, :1]  # an inverted function is free
        if level > _LUT_INPUTS:
            half = blocks.shape[1] // 2
            blocks, weight = blocks[(blocks[:, :half] != blocks[:, half:]).any(axis=1)], _JOIN
        else:
            index = np.arange(1 << level)
            depends = sum((blocks != blocks[:, index ^ (1 << i)]).any(axis=1) for i in range(level))
            blocks, weight = blocks[depends > 1], _LEAF if inputs > _LUT_INPUTS else 1
        total += weight * len(set(map(bytes, np.packbits(blocks, axis=1))))
    return total


def _low_zeros(circuit: Circuit) -> list[int]:
    """For each node, how many low bits are always zero."""
    zeros: list[int] = []
    for node in circuit.nodes:
        match node.op:
            case ops.Constant(value=value):
                count = (value & -value).bit_length() - 1 if value else ops.MAX_WIDTH
            case ops.Shift(amount=amount):
                count = zeros[node.args[0]] + amount
            case ops.Wrap(low=low):
                count = zeros[node.args[0]] - low
            case ops.Add() | ops.Subtract() | ops.Or() | ops.Xor() | ops.Narrow() | ops.Select():
                count = min(zeros[arg] for arg in node.args[-2:])
            case _:
                count = 0
        zeros.append(max(count, 0))
    return zeros


def _needed_bits(circuit: Circuit) -> list[int]:
    """For each node, how many low bits can reach an output."""
    needed = [0] * len(circuit.nodes)
    for position in (*circuit.outputs.values(), *(circuit.nodes[i].args[0] for i in circuit.registers)):
        needed[position] = ops.MAX_WIDTH
    for position, node in reversed(list(enumerate(circuit.nodes))):
        bits = needed[position] = min(needed[position], node.range.width)
        match node.op:
            case ops.Shift(amount=amount):
                bits -= amount
            case ops.Wrap(low=low):
                bits += low
            case ops.Less() | ops.Equal() | ops.Clamp() | ops.Table():
                bits = ops.MAX_WIDTH
            case ops.Register():
                continue
        for arg in node.args:
            needed[arg] = max(needed[arg], bits)
    return needed
