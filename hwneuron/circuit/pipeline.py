"""Pipelining: cut a combinational circuit into stages of about equal delay, each ending in registers."""

from functools import cached_property

from hwneuron.circuit import ops
from hwneuron.circuit.builder import Builder, Value, select
from hwneuron.circuit.delay import delays, is_wiring
from hwneuron.circuit.fabric import Fabric
from hwneuron.circuit.graph import Circuit, Node
from hwneuron.circuit.passes import expand_sums, rewrite
from hwneuron.fixed import integer_array

# A table becomes block RAM only if a register follows it directly, so a long one is first cut into banks.
_BANK_BITS = 12


class Pipeliner:
    def __init__(self, circuit: Circuit, fabric: Fabric) -> None:
        ops.require(not circuit.registers, "only a combinational circuit can be pipelined")
        self._circuit = rewrite(expand_sums(circuit), _split_table)
        self._delays = delays(self._circuit, fabric)

    @property
    def most_stages(self) -> int:
        """Any more would only delay the output."""
        return self.stages_for(0.0)

    def stages_for(self, period: float) -> int:
        """How many stages keep each within this delay, or to one operation where that takes longer."""
        return max(self._schedule(period)) + 1

    def period(self, stages: int) -> float:
        """The least delay for which this many stages are enough."""
        short, enough = 0.0, sum(self._delays)
        for _ in range(30):
            middle = (short + enough) / 2
            short, enough = (short, middle) if self.stages_for(middle) <= stages else (middle, enough)
        return enough

    def circuit(self, stages: int) -> Circuit:
        """Its outputs come `stages` clocks later. After reset it acts as if its inputs had always been at rest."""
        nodes, schedule = self._circuit.nodes, self._schedule(self.period(stages))
        builder = Builder()
        made: dict[tuple[int, int], Value] = {}

        def at(position: int, stage: int) -> Value:
            node = nodes[position]
            if (position, stage) in made:
                return made[position, stage]
            if stage == schedule[position] or is_wiring(node):  # wiring is redone, so that no bit is stored twice
                value = builder.apply(node.op, *(at(arg, stage) for arg in node.args)).named(node.name)
            else:
                start = max(earlier for earlier in range(stage) if (position, earlier) in made)
                value = made[position, start]
                for later in range(start + 1, stage + 1):
                    value = value.delayed(self._at_rest[position]).named(f"{node.name or node.op.kind}_stage{later}")
                    made[position, later] = value
            made[position, stage] = value
            return value

        for position, node in enumerate(nodes):
            if isinstance(node.op, ops.Input):
                made[position, 0] = builder.input(node.name, node.range)
            elif not is_wiring(node):
                at(position, schedule[position])
        return builder.finish(**{name: at(position, stages) for name, position in self._circuit.outputs.items()})

    def _schedule(self, period: float) -> list[int]:
        """Each node's stage: the earliest in which it can finish."""
        finish: list[tuple[int, float]] = []
        for node, delay in zip(self._circuit.nodes, self._delays, strict=True):
            stage, start = max((finish[arg] for arg in node.args), default=(0, 0.0))
            finish.append((stage + 1, delay) if start and delay and start + delay > period else (stage, start + delay))
        return [stage for stage, _ in finish]

    @cached_property
    def _at_rest(self) -> list[int]:
        """Each node's value with every input as near zero as it can be."""
        values: list[int] = []
        for node in self._circuit.nodes:
            if isinstance(node.op, ops.Input):
                values.append(min(max(0, node.range.lo), node.range.hi))
            else:
                values.append(int(node.op.apply(*(integer_array([values[a]]).astype(object) for a in node.args))[0]))
        return values


def _split_table(node: Node, operands: list[Value]) -> Value | None:
    if not isinstance(node.op, ops.Table) or operands[0].range.hi >> _BANK_BITS == 0:
        return None
    (index,), size = operands, 1 << _BANK_BITS
    values = node.op.values[: index.range.hi + 1]
    values += values[-1:] * ((1 << index.range.width) - len(values))
    row = index.wrap(_BANK_BITS).named("row")
    words = [row.lookup(values[start : start + size]).named("bank") for start in range(0, len(values), size)]
    for bit in range(_BANK_BITS, index.range.width):
        words = [select(index.bit(bit), high, low) for low, high in zip(words[::2], words[1::2], strict=True)]
    return words[0].narrow(node.range)
