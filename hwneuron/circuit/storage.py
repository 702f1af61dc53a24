"""A circuit as JSON, one node a line. Ranges are not stored: loading works them out again."""

import dataclasses
import json
from typing import Any

import msgspec

from hwneuron.circuit.graph import Circuit, Node, derive_node
from hwneuron.circuit.ops import OPS, CircuitError, require


class _Document(msgspec.Struct):
    nodes: list[dict[str, Any]]
    outputs: dict[str, int]


class _Wiring(msgspec.Struct):
    op: str
    args: tuple[int, ...] = ()
    name: str = ""


def circuit_to_json(circuit: Circuit) -> str:
    lines = []
    for node in circuit.nodes:
        wiring = {"op": node.op.kind, "name": node.name, "args": node.args}
        attributes = {field.name: getattr(node.op, field.name) for field in dataclasses.fields(node.op)}
        lines.append(json.dumps({key: value for key, value in wiring.items() if value} | attributes))
    nodes = ",\n    ".join(lines)
    return f'{{\n  "nodes": [\n    {nodes}\n  ],\n  "outputs": {json.dumps(dict(circuit.outputs))}\n}}\n'


def circuit_from_json(text: str | bytes) -> Circuit:
    """Raises CircuitError unless the text is a well-formed circuit."""
    nodes: list[Node] = []
    try:
        document = msgspec.json.decode(text, type=_Document)
        for entry in document.nodes:
            wiring = msgspec.convert(entry, _Wiring)
            require(wiring.op in OPS, f"there is no operation {wiring.op!r}")
            nodes.append(derive_node(msgspec.convert(entry, OPS[wiring.op]), wiring.args, nodes, wiring.name))
    except (ValueError, RecursionError) as error:
        raise CircuitError(f"{error} (after {len(nodes)} good nodes)") from None
    return Circuit(tuple(nodes), document.outputs)
