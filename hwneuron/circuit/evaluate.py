"""The emulator: a circuit's outputs, bit for bit, for arrays of inputs."""

from collections.abc import Mapping

import numpy as np

from hwneuron.circuit.graph import Circuit
from hwneuron.circuit.ops import Input, Register, require
from hwneuron.fixed import Integers
from hwneuron.fixed.integers import span_of, working_type

# Enough samples to hide Python's overhead, and few enough to stay in the processor's cache.
BLOCK = 1 << 14


class Emulator:
    """Runs a circuit from reset, one sample a clock. Registers keep their state between calls."""

    def __init__(self, circuit: Circuit) -> None:
        self._circuit = circuit
        self._state = {position: register.initial for position, register in circuit.registers.items()}
        self._types: list[type] = []
        last_reader = {}
        for position, node in enumerate(circuit.nodes):
            operands = [circuit.nodes[arg].range for arg in node.args]
            magnitudes = [node.range.magnitude, node.op.headroom(*operands), *(r.magnitude for r in operands)]
            self._types.append(working_type(max(magnitudes)))
            last_reader.update(dict.fromkeys(node.args, position))
        kept = {*circuit.outputs.values(), *(circuit.nodes[i].args[0] for i in circuit.registers)}
        self._spent: list[list[int]] = [[] for _ in circuit.nodes]
        for position, reader in last_reader.items():
            if position not in kept:
                self._spent[reader].append(position)

    def run(self, inputs: Mapping[str, Integers], clocks: int | None = None) -> dict[str, Integers]:
        """The outputs just before each rising edge. `clocks` is for a circuit with no input."""
        circuit = self._circuit
        require(set(inputs) == set(circuit.inputs), f"the inputs are {list(circuit.inputs)}")
        count = len(next(iter(inputs.values()))) if clocks is None else clocks
        for name, codes in inputs.items():
            limits = circuit.nodes[circuit.inputs[name]].range
            require(codes.shape == (count,), f"input {name} must be a flat array of {count} codes")
            require(count == 0 or limits.covers(span_of(codes)), f"input {name} leaves {limits}")
        results = {name: np.empty(count, circuit.nodes[i].range.dtype) for name, i in circuit.outputs.items()}
        block = 1 if circuit.has_feedback else BLOCK
        for start in range(0, count, block):
            part = slice(start, min(start + block, count))
            values = self._run_block({name: codes[part] for name, codes in inputs.items()}, part.stop - start)
            for name, position in circuit.outputs.items():
                results[name][part] = values[position]
        return results

    def _run_block(self, inputs: Mapping[str, Integers], count: int) -> dict[int, Integers]:
        nodes = self._circuit.nodes
        values: dict[int, Integers] = {}
        for position, (node, dtype) in enumerate(zip(nodes, self._types, strict=True)):
            if isinstance(node.op, Input):
                result = inputs[node.name]
            elif isinstance(node.op, Register):
                result = np.full(count, self._state[position], dtype)
                if count > 1:
                    result[1:] = np.broadcast_to(values[node.args[0]], count)[:-1]
            else:
                result = node.op.apply(*(values[arg].astype(dtype, copy=False) for arg in node.args))
            values[position] = result.astype(working_type(node.range.magnitude), copy=False)
            for spent in self._spent[position]:
                del values[spent]
        self._state = {position: int(values[nodes[position].args[0]][-1]) for position in self._state}
        return values


def evaluate(circuit: Circuit, inputs: Mapping[str, Integers], clocks: int | None = None) -> dict[str, Integers]:
    """Run a circuit once, from reset."""
    return Emulator(circuit).run(inputs, clocks)
