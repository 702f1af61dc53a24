"""The streams that make up one module: its reference, its circuit, and its stored form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from hwneuron.errors import InputError
from hwneuron.fixed import Floats, Format
from hwneuron.stochastic.arithmetic import Delay, Integrator, Mixture, Product
from hwneuron.stochastic.coupled import Coupled, Member
from hwneuron.stochastic.stream import Span, Stream, in_order
from hwneuron.stochastic.thermal import check_temperature
from hwneuron.stochastic.units import Estimator, Fixed, Function, Port, Pulse, Tempered, Words
from hwneuron.stochastic.workshop import Wired, Workshop

_Unit = (
    Port | Fixed | Pulse | Function | Tempered | Estimator | Words
    | Delay | Product | Mixture | Integrator | Coupled | Member
)  # fmt: skip


class _Node(msgspec.Struct):
    unit: _Unit
    operands: list[int]
    span: Span | None


class _Document(msgspec.Struct):
    nodes: list[_Node]
    outputs: dict[str, int]


@dataclass(frozen=True)
class System:
    outputs: Mapping[str, Stream]

    @cached_property
    def graph(self) -> list[Stream]:
        return in_order(self.outputs.values())

    @cached_property
    def ports(self) -> dict[str, Port]:
        """In the order of their first use. Units that name the same port share it."""
        ports: dict[str, Port] = {}
        for port in (node.unit for node in self.graph if isinstance(node.unit, Port)):
            first = ports.setdefault(port.name, port)
            if first.format != port.format:
                raise InputError(f"port {port.name} is used as {first.format} and as {port.format}. Give one `input`.")
        return ports

    @cached_property
    def network(self) -> Stream | None:
        """The network of p-bits, if the outputs are all of its states and nothing else."""
        first = next(iter(self.outputs.values())).operands[:1]
        members = [stream.unit for stream in self.outputs.values() if stream.operands == first]
        size = len(first[0].unit.names) if first and isinstance(first[0].unit, Coupled) else -1
        return first[0] if size == len(self.outputs) and members == list(map(Member, range(size))) else None

    @cached_property
    def memory(self) -> int:
        """The clocks until every mean has settled."""
        clocks: dict[Stream, int] = {}
        for node in self.graph:
            clocks[node] = node.unit.memory + max((clocks[operand] for operand in node.operands), default=0)
        return max(clocks.values())

    def check(self, columns: Sequence[Floats], levels: bool) -> None:
        """Refuse a negative temperature and, where the values are `levels`, any that its port would change much."""
        for port, column in zip(self.ports.values(), columns, strict=True):
            number = Format.parse(port.format)
            if port.role == "temperature":
                check_temperature(column)
            if not levels:
                continue
            if port.role in ("level", "pulses"):
                low, high, remedy = port.low, port.high, ""
            else:
                low, high, remedy = number.min, number.max + number.step, f" Build with another format than {number}."
            stray = column[~((column >= low) & (column <= high))]
            if stray.size:
                raise InputError(
                    f"the level {stray[0]:g} for {port.name} is outside its range, {low:g} to {high:g}.{remedy}"
                )
            # A schedule may cool below one step, but one that never reaches it is in the wrong format.
            if port.role == "temperature" and 0 < column.max(initial=0) <= number.step / 2:
                raise InputError(f"a temperature of {column.max():g} rounds to zero.{remedy}")

    def expect(self, columns: Sequence[Floats], rows: int, settled: bool) -> list[Floats]:
        """Each output's mean, from each port's. `settled` takes each row as held for ever, and not as one clock."""
        given, means = dict(zip(self.ports, columns, strict=True)), dict[Stream, Floats]()
        for node in self.graph:
            unit = node.unit
            mean = (
                given[unit.name] if isinstance(unit, Port) else unit.expect([means[s] for s in node.operands], settled)
            )
            means[node] = np.broadcast_to(mean, (rows, *mean.shape[1:]))
        return [means[stream] for stream in self.outputs.values()]

    def wire(self, shop: Workshop) -> list[Wired]:
        wired: dict[Stream, Wired] = {}
        for node in self.graph:
            wired[node] = node.unit.wire(shop, [wired[operand] for operand in node.operands])
        return [wired[stream] for stream in self.outputs.values()]

    def to_json(self) -> bytes:
        index = {node: position for position, node in enumerate(self.graph)}
        nodes = [{"unit": n.unit, "operands": [index[s] for s in n.operands], "span": n.span} for n in self.graph]
        return msgspec.json.encode({"nodes": nodes, "outputs": {name: index[s] for name, s in self.outputs.items()}})

    @staticmethod
    def from_json(text: bytes) -> "System":
        """Raises ValueError unless the text is well formed."""
        document, streams = msgspec.json.decode(text, type=_Document), dict[int, Stream]()
        try:
            for position, node in enumerate(document.nodes):
                streams[position] = Stream(node.unit, tuple(streams[i] for i in node.operands), node.span)
            return System({name: streams[position] for name, position in document.outputs.items()})
        except KeyError as error:
            raise ValueError(f"node {error} is used before it is made") from None
