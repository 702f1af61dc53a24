"""Small sums of operands that share their bits, as gates and with no carry chain.

ABC finds that some bits of such a sum are constant or equal, and then aborts as `carries` describes. Each bit fits
a LUT as it is, so the chain gained nothing.
"""

from collections.abc import Sequence

from hwneuron.circuit import ops
from hwneuron.circuit.builder import Value, select
from hwneuron.circuit.graph import Circuit, Node
from hwneuron.circuit.passes import rewrite

# With the input of a gate after the sum, these fill one LUT.
_FEW_BITS = 3
# The bits that something depends on, each as a node's position and a place in its word.
_Support = frozenset[tuple[int, int]]


def small_sums_as_gates(circuit: Circuit) -> Circuit:
    supports = _Supports(circuit.nodes)
    small = {
        position
        for position, node in enumerate(circuit.nodes)
        if isinstance(node.op, ops.Add | ops.Subtract)
        and position in supports.few
        and supports.of_word(node.args[0]) & supports.of_word(node.args[1])
    }

    def rule(position: int, values: list[Value]) -> Value | None:
        node = circuit.nodes[position]
        return _ripple(node, *(values[arg] for arg in node.args)) if position in small else None

    return rewrite(circuit, rule) if small else circuit


def _ripple(node: Node, a: Value, b: Value) -> Value:
    name = node.name or node.op.kind
    differ = (a ^ b).named(f"{name}_differ")
    carries = [a.builder.constant(0)]
    for place in range(node.range.width - 1):
        passed, own = carries[-1], b.bit(place)
        choices = (passed, own) if isinstance(node.op, ops.Add) else (own, passed)
        carries.append(select(differ.bit(place), *choices))
    total = differ ^ a.builder.pack(carries).named(f"{name}_carries")
    return total.wrap(node.range.width, node.range.signed).narrow(node.range)


class _Supports:
    """Which bits each node depends on, where they are few. Any other node's bits count as sources themselves."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self._nodes = nodes
        self.few: dict[int, _Support] = {}
        for position, node in enumerate(nodes):
            if isinstance(node.op, ops.Add | ops.Subtract | ops.Select | ops.Bitwise):
                found = frozenset().union(*map(self.of_word, node.args))
                if len(found) <= _FEW_BITS:
                    self.few[position] = found

    def of_word(self, position: int) -> _Support:
        found: _Support = frozenset()
        for place in range(self._nodes[position].range.width):
            found |= self._of_bit(position, place)
            if len(found) > _FEW_BITS:
                break
        return found

    def _of_bit(self, position: int, place: int) -> _Support:
        node = self._nodes[position]
        if place < 0 or node.range.size == 1 or (place >= node.range.width and not node.range.signed):
            return frozenset()
        place = min(place, node.range.width - 1)
        match node.op:
            case ops.Wrap(low=low):
                return self._of_bit(node.args[0], place + low)
            case ops.Shift(amount=amount):
                return self._of_bit(node.args[0], place - amount)
            case ops.Narrow():
                return self._of_bit(node.args[0], place)
            case ops.Pack() if not isinstance(node.op, ops.Lut):
                return self._of_bit(node.args[place], 0)
        return self.few.get(position, frozenset({(position, place)}))
